import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { header, placed, useScratch } from './spec-helpers.ts';

const scratch = useScratch();

afterEach(() => vi.restoreAllMocks());

test('an empty object is the default cluster', async () => {
  expect(await loadSpec({ config: {} })).toStrictEqual({
    warnings: [],
    rehearsal: false,
    spec: {
      apiVersion: 'slipway/v1',
      kind: 'Cluster',
      name: 'slipway',
      kubernetes: '1.34',
      provider: 'auto',
      conventions: 'slipway',
      kernelAccess: false,
      controlPlane: { count: 1, labels: {}, taints: [], mounts: [], ports: [], resources: {}, kubeadmPatches: [] },
      pools: [],
      networking: {
        apiServer: { address: '127.0.0.1', port: 0, extraNames: [] },
        nodeSubnet: '10.213.0.0/22',
        podSubnet: '10.244.0.0/16',
        serviceSubnet: '10.96.0.0/16',
        dnsDomain: 'cluster.local',
        cni: 'slipway',
        kubeProxy: 'iptables',
        ipFamily: 'ipv4',
        loadBalancer: 'slipway',
      },
      featureGates: {},
      flags: { apiServer: {}, controllerManager: {}, scheduler: {}, etcd: {}, kubelet: {}, kubeProxy: {} },
      kubeadmPatches: [],
      containerdPatches: [],
      manifests: [],
    },
  });
});

test('short forms become the full ones', async () => {
  const file = await scratch.write(`${header}kubernetes: v1.34.3
networking: { podSubnet: 10.1.2.3/9, serviceSubnet: 10.208.0.0/12 }
flags: { apiServer: { --v: 4, profiling: false, goaway-chance: 0.010 } }
pools:
  - labels: { version: 1.10, zone: no, id: 007, on: True, node-role.kubernetes.io/worker: }
    taints: ["a=b:NoSchedule", "c:NoExecute", { key: d, value: 1, effect: NoExecute }]
    ports: [{ nodePort: 80 }]
    mounts: [{ hostPath: ., nodePath: /data/ }, { hostPath: "~/", nodePath: /home }]
`);
  const { spec } = await loadSpec({ file }, { checkHost: false });
  expect(spec.kubernetes).toBe('1.34.3');
  expect(spec.networking).toMatchObject({ podSubnet: '10.0.0.0/9', nodeSubnet: '172.29.0.0/22' });
  expect(spec.flags.apiServer).toEqual({ v: '4', profiling: 'false', 'goaway-chance': '0.010' });
  expect(spec.pools).toMatchObject([
    {
      name: 'worker',
      count: 1,
      labels: { version: '1.10', zone: 'no', id: '007', on: 'True', 'node-role.kubernetes.io/worker': '' },
      taints: [
        { key: 'a', value: 'b', effect: 'NoSchedule' },
        { key: 'c', effect: 'NoExecute' },
        { key: 'd', value: '1', effect: 'NoExecute' },
      ],
      ports: [{ nodePort: 80, hostPort: 0, address: '127.0.0.1', protocol: 'TCP' }],
      mounts: [
        { hostPath: scratch.path('.'), nodePath: '/data', readOnly: false },
        { hostPath: resolve(homedir()), nodePath: '/home', readOnly: false },
      ],
    },
  ]);
});

test('patches and inline manifests are read by the rules of Kubernetes', async () => {
  const file = await scratch.write(`${header}kubeadmPatches:
  - { kind: KubeletConfiguration, failSwapOn: no, evictionHard: null }
  - "kind: KubeletConfiguration\\nfailSwapOn: no"
manifests: [{ apiVersion: v1, kind: Pod, metadata: { name: a }, mode: 0644, ratio: 0.50 }]
`);
  const { spec } = await loadSpec({ file });
  expect(spec.kubeadmPatches).toEqual([
    { kind: 'KubeletConfiguration', failSwapOn: false, evictionHard: null },
    { kind: 'KubeletConfiguration', failSwapOn: false },
  ]);
  expect(spec.manifests).toMatchObject([{ mode: 0o644, ratio: 0.5 }]);
});

test('every problem is placed, and checks across fields run beside wrong fields', async () => {
  const file = await scratch.write(`${header}nmae: demo
controlPlane:
  count: two
  ports:
    - { hostPort: 80 }
    - { nodePort: 80, hostPort: 80 }
    - { nodePort: 81, hostPort: 80 }
networking:
  podSubnet: 10.96.0.0/12
flags:
  kubeProxy: { --cluster-cidr: 10.0.0.0/8 }
`);
  const { spec, problems } = await inspectConfig({ file });
  expect(spec).toBeUndefined();
  expect(placed(problems)).toEqual([
    '3:1 unknown-field nmae',
    '5:10 wrong-type controlPlane.count',
    '7:7 missing-field controlPlane.ports[0].nodePort',
    '9:33 duplicate-port controlPlane.ports[2].hostPort',
    '11:14 overlapping-subnets networking.podSubnet',
    '13:32 derived-setting flags.kubeProxy.--cluster-cidr',
  ]);
  expect(problems[3]?.message).toContain('controlPlane.ports[1]');
  expect(problems.every((problem) => problem.file === file)).toBe(true);
  await expect(loadSpec({ file })).rejects.toMatchObject({ code: 'invalid-config', exitCode: 3, problems });
});

test('a file must say what it is', async () => {
  const { problems } = await inspectConfig({ file: await scratch.write('name: demo\n') });
  expect(placed(problems)).toEqual(['1:1 missing-field apiVersion', '1:1 missing-field kind']);
});

test('standard input is read, with paths from the working directory', async () => {
  const stdin = Readable.from([Buffer.from(`${header}manifests: [app.yaml]\n`)]);
  vi.spyOn(process, 'stdin', 'get').mockReturnValue(stdin as unknown as typeof process.stdin);
  const { spec } = await loadSpec({ file: '-' }, { checkHost: false });
  expect(spec.manifests).toEqual([join(process.cwd(), 'app.yaml')]);
});

test('host paths and manifest files are checked unless that is turned off', async () => {
  const broken = await scratch.write('apiVersion: v1\nkind: Pod\nmetadata: {}\n', 'broken.yaml');
  const file = await scratch.write(`${header}controlPlane:
  mounts: [{ hostPath: absent, nodePath: /a }]
manifests: [absent.yaml, broken.yaml, .]
`);
  const { problems } = await inspectConfig({ file });
  expect(placed(problems)).toEqual([
    '4:24 host-path-not-found controlPlane.mounts[0].hostPath',
    '5:13 file-not-found manifests[0]',
    '5:26 invalid-manifest manifests[1]',
    '5:39 not-a-file manifests[2]',
  ]);
  expect(problems[2]?.message).toContain(`${broken}:3:1`);
  expect((await inspectConfig({ file }, { checkHost: false })).problems).toEqual([]);
});

describe('overrides', () => {
  test('win over the config and leave the object alone', async () => {
    const config = { name: 'Not valid', pools: [{ name: 'a' }, { name: 'b' }] };
    const before = structuredClone(config);
    const overrides = { name: 'demo', kubernetes: 'v1.30', controlPlanes: 3, workers: 4, provider: undefined };
    const { spec } = await loadSpec({ config }, { overrides });
    expect(spec).toMatchObject({ name: 'demo', kubernetes: '1.30', controlPlane: { count: 3 } });
    expect(spec.pools.map(({ count }) => count)).toEqual([4, 1]);
    expect(config).toEqual(before);
  });

  test.each([
    [2, [{ name: 'worker', count: 2 }]],
    [0, []],
  ])('%d workers without a pool', async (workers, pools) => {
    expect((await loadSpec({ config: {} }, { overrides: { workers } })).spec.pools).toMatchObject(pools);
  });

  test('are validated, with no place in the file', async () => {
    const file = await scratch.write(`${header}name: demo\ncontrolPlane: { count: 3 }\n`);
    const overrides = { name: 'A', provider: 'embeded', controlPlanes: 6, workers: Number.NaN };
    const { problems } = await inspectConfig({ file }, { overrides });
    expect(placed(problems)).toEqual([
      'null:null invalid-name name',
      'null:null invalid-value provider',
      'null:null invalid-count controlPlane.count',
      'null:null wrong-type pools[0].count',
    ]);
    expect(problems.some(({ file }) => file !== undefined)).toBe(false);
  });
});

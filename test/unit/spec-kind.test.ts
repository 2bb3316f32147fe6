import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { containerdConfig, mirrorFiles } from '../../src/assets/containerd.ts';
import { clusterConfiguration } from '../../src/assets/kubeadm.ts';
import { kubeletFlags } from '../../src/assets/kubelet.ts';
import { toYaml } from '../../src/base/yaml.ts';
import { versionOfNodeImage } from '../../src/spec/formats/kind-image.ts';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { nodesOf } from '../../src/spec/nodes.ts';
import { corpus, corpusFiles } from '../support/kind-corpus.ts';
import { inputsFor } from './asset-helpers.ts';
import { placed, useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const offline = { checkHost: false };
const kind = (fields) => ({ kind: 'Cluster', apiVersion: 'kind.x-k8s.io/v1alpha4', ...fields });
const specOf = async (fields, overrides) => (await loadSpec({ config: kind(fields) }, { ...offline, overrides })).spec;
const problemsOf = async (fields) => (await inspectConfig({ config: kind(fields) }, offline)).problems;
const patches = (...list) => ({
  kubeadmConfigPatches: list.map((patch) => (typeof patch === 'string' ? patch : toYaml(patch))),
});
const kubelet = (document, kubeletExtraArgs) => ({ kind: document, nodeRegistration: { kubeletExtraArgs } });
const worker = (fields) => ({ nodes: [{}, { role: 'worker', ...fields }] });
const cri = 'plugins."io.containerd.grpc.v1.cri"';

test('every field arrives', async () => {
  const file = await scratch.write(`kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
name: k8s-1.30
featureGates: { SidecarContainers: yes }
runtimeConfig: { api/alpha: false, api/beta: "true" }
networking:
  ipFamily: dual
  apiServerAddress: 0.0.0.0
  apiServerPort: -1
  podSubnet: fd00:1::/56,10.1.0.0/16
  serviceSubnet: fd00:2::/112,10.2.0.0/16
  disableDefaultCNI: true
  kubeProxyMode: ipvs
  dnsSearch: []
containerdConfigPatches: [a = 1]
containerdConfigPatchesJSON6902: ['[{"op": "remove", "path": "/a"}]']
nodes:
  - image: kindest/node:v1.30.3
    labels: { version: 1.10 }
    extraMounts: [{ hostPath: data, containerPath: /d, readOnly: true, selinuxRelabel: true, propagation: HostToContainer }]
    extraPortMappings: [{ containerPort: 53, hostPort: -1, listenAddress: "0:0::1", protocol: sctp }]
`);
  const { spec, warnings } = await loadSpec({ file }, offline);
  expect(warnings).toEqual([]);
  expect(spec).toMatchObject({
    name: 'k8s-1.30',
    kubernetes: '1.30.3',
    conventions: 'slipway',
    featureGates: { SidecarContainers: true },
    flags: { apiServer: { 'runtime-config': 'api/alpha=false,api/beta=true' } },
    networking: {
      ipFamily: 'dual',
      apiServer: { address: '0.0.0.0', port: 0 },
      podSubnet: 'fd00:1::/56,10.1.0.0/16',
      serviceSubnet: 'fd00:2::/112,10.2.0.0/16',
      cni: 'none',
      kubeProxy: 'ipvs',
      dnsSearch: [],
    },
    containerdPatches: ['a = 1', { jsonPatch: [{ op: 'remove', path: '/a' }] }],
    controlPlane: {
      labels: { version: '1.10' },
      mounts: [
        {
          hostPath: join(process.cwd(), 'data'),
          nodePath: '/d',
          readOnly: true,
          selinuxRelabel: true,
          propagation: 'HostToNode',
        },
      ],
      ports: [{ nodePort: 53, hostPort: 0, address: '::1', protocol: 'SCTP' }],
    },
  });
});

test('problems point into the kind file', async () => {
  const file = await scratch.write(`kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- role: worker
  extraPortMappings:
  - { hostPort: 80 }
  - { containerPort: 1, hostPort: 80, listenAddress: 127.0.0.1 }
- role: control-plane
  extraMount: []
- role: worker
  extraMounts: [{ hostPath: /absent/folder, containerPath: /a }, { hostPath: ., containerPath: b }]
  extraPortMappings: [{ containerPort: 1, hostPort: 80, listenAddress: 127.0.0.1 }]
networking: { apiServerAddress: localhost }
`);
  const { problems } = await inspectConfig({ file });
  expect(placed(problems)).toEqual([
    '6:5 missing-field nodes[0].extraPortMappings[0].containerPort',
    '9:3 unknown-field nodes[1].extraMount',
    '11:29 host-path-not-found nodes[2].extraMounts[0].hostPath',
    '11:96 invalid-path nodes[2].extraMounts[1].containerPath',
    '12:53 duplicate-port nodes[2].extraPortMappings[0].hostPort',
    '13:33 invalid-address networking.apiServerAddress',
  ]);
  expect(problems[4].message).toContain('nodes[0].extraPortMappings[1]');
});

test.each([
  [{ name: 'a'.repeat(70) }, 'error invalid-name name', 'the limit is 49'],
  [{ name: 'a'.repeat(41), nodes: [{}, {}, {}] }, 'error invalid-name name', 'the limit is 40'],
  [{ name: 'a..b' }, 'error invalid-name name', '"a-b"'],
  [{ kind: undefined }, 'error missing-field kind', 'Cluster'],
  [{ apiVersion: 'kind.sigs.k8s.io/v1alpha3' }, 'error unsupported-format ', 'v1alpha4'],
  [{ nodes: [{ role: 'worker' }] }, 'error invalid-count nodes', 'control-plane'],
  [{ nodes: [{}, {}] }, 'warning even-count nodes', 'no more failures'],
  [{ nodes: Array(7).fill({}) }, 'error invalid-count nodes', '7 control planes'],
  [worker({ role: 'wroker' }), 'error invalid-value nodes[1].role', '"worker"?'],
  [worker({ image: 'example.com/node:1' }), 'error unsupported-image nodes[1].image', '"example.com/node:1"'],
  [worker({ image: 'kindest/node:v1.23.17' }), 'error unsupported-version nodes[1].image', '1.29 or a later'],
  [
    { nodes: [{ image: 'kindest/node:v1.30.0' }, { role: 'worker', image: 'kindest/node:v1.31.0' }] },
    'error mixed-versions nodes[1].image',
    '1.30.0',
  ],
  [
    { featureGates: { GRPCContainerProbe: true } },
    'error unknown-feature-gate featureGates.GRPCContainerProbe',
    '1.34',
  ],
  [
    { networking: { podSubnet: '10.96.0.0/12' } },
    'error overlapping-subnets networking.podSubnet',
    '10.96.0.0/16 overlaps podSubnet 10.96.0.0/12',
  ],
  [{ networking: { ipFamily: 'v6', podSubnet: 'fd00::/56' } }, 'error invalid-value networking.ipFamily', 'ipv6'],
  [
    worker({ extraPortMappings: [{ containerPort: 1 }, { containerPort: 2 }] }),
    'warning open-port nodes[1].extraPortMappings[0]',
    '0.0.0.0',
  ],
  [patches({ kind: 'KubeletConfig' }), 'warning patch-matches-nothing kubeadmConfigPatches[0].kind', 'Did you mean'],
  [patches('maxPods: 1'), 'warning patch-matches-nothing kubeadmConfigPatches[0]', 'kind:'],
  [
    patches({ kind: 'KubeletConfiguration', apiVersion: 'kubeadm.k8s.io/v1beta3' }),
    'warning patch-matches-nothing kubeadmConfigPatches[0]',
    'no version',
  ],
  [patches('kind: a\nb: c: d'), 'error invalid-patch kubeadmConfigPatches[0]', 'line 2'],
  [patches('- a'), 'error invalid-patch kubeadmConfigPatches[0]', 'a map'],
  [
    patches({ kind: 'KubeletConfiguration', cgroupDriver: 'systemd' }),
    'warning no-effect kubeadmConfigPatches[0].cgroupDriver',
    'cgroupfs',
  ],
  [
    patches({ kind: 'ClusterConfiguration', schedulerExtraArgs: {} }),
    'warning no-effect kubeadmConfigPatches[0].schedulerExtraArgs',
    'no effect',
  ],
  [
    patches({ kind: 'ClusterConfiguration', networking: { podSubnet: 'x' } }),
    'error invalid-subnet kubeadmConfigPatches[0].networking.podSubnet',
    'range',
  ],
  [
    worker(patches({ kind: 'KubeletConfiguration' })),
    'warning no-effect nodes[1].kubeadmConfigPatches[0]',
    'as in kind',
  ],
  [
    { nodes: [patches({ kind: 'JoinConfiguration' })] },
    'warning no-effect nodes[0].kubeadmConfigPatches[0]',
    'InitConfiguration',
  ],
  [
    { kubeadmConfigPatchesJSON6902: [{ kind: 'ClusterConfiguration', patch: '- {op: remove, path: /a}' }] },
    'error invalid-patch kubeadmConfigPatchesJSON6902[0]',
    '"/a"',
  ],
  [{ containerdConfigPatches: ['version = 3'] }, 'warning patch-matches-nothing containerdConfigPatches[0]', 'skipped'],
  [
    { containerdConfigPatches: [`${cri}.containerd.runtimes.a.options.SystemdCgroup = true`] },
    'warning no-effect containerdConfigPatches[0]',
    'cgroupfs',
  ],
  [
    { containerdConfigPatchesJSON6902: ['- {op: remove, path: /a}'] },
    'error invalid-patch containerdConfigPatchesJSON6902[0]',
    '"/a"',
  ],
])('%j gives %s', async (fields, expected, words) => {
  const problems = await problemsOf(fields);
  expect(problems.map(({ severity, code, path }) => `${severity} ${code} ${path}`)).toEqual([expected]);
  expect(problems[0].message).toContain(words);
});

test.each([
  ['kindest/node:v1.34.3', '1.34.3'],
  [`docker.io/kindest/node:v1.30.0@sha256:${'0'.repeat(64)}`, '1.30.0'],
  ['mirror.test:5000/hub/kindest/node:v1.29.4', '1.29.4'],
  ['unkindest/node:v1.34.3', undefined],
  ['kindest/node:latest', undefined],
])('the image %s is version %s', (image, version) => expect(versionOfNodeImage(image)).toBe(version));

test('too many nodes are refused', async () => {
  const nodes = [{}, ...Array(5000).fill({ role: 'worker', labels: { a: 'b' } })];
  expect(await problemsOf({ nodes })).toMatchObject([{ code: 'too-many-nodes', path: 'nodes' }]);
});

test('overrides win over images and the name, and a default name does not', async () => {
  const overrides = { kubernetes: '1.33', defaultName: 'kind' };
  expect(await specOf(worker({ image: 'mine' }), overrides)).toMatchObject({ kubernetes: '1.33', name: 'kind' });
  expect((await specOf({ name: 'own' }, overrides)).name).toBe('own');
  expect((await specOf({ name: 'own' }, { ...overrides, name: 'given' })).name).toBe('given');
});

test('an IPv6 cluster listens on that family', async () => {
  const spec = await specOf({
    networking: { ipFamily: 'ipv6' },
    nodes: [{ extraPortMappings: [{ containerPort: 80 }] }],
  });
  expect([spec.networking.apiServer.address, spec.controlPlane.ports[0].address]).toEqual(['::1', '::']);
});

test('the address on which the API is published is in its certificate', async () => {
  const inputs = await inputsFor(kind({ networking: { apiServerAddress: '192.168.1.5' } }));
  expect(clusterConfiguration(inputs).apiServer.certSANs).toContain('192.168.1.5');
});

test('labels that the kubelet refuses are set through the API', async () => {
  const join = (labels) => patches(kubelet('JoinConfiguration', { 'node-labels': labels }));
  const nodes = [
    {},
    { role: 'worker', labels: { 'node-role.kubernetes.io/worker': '' } },
    { role: 'worker', ...join('k8s.io/b=2') },
  ];
  const inputs = await inputsFor(kind({ nodes, ...join('node-role.kubernetes.io/a=,tier=web') }));
  const seen = inputs.topology.nodes.map((node) => [
    node.group.labels,
    kubeletFlags(inputs, node).filter((flag) => flag.includes('labels')),
  ]);
  expect(seen).toEqual([
    [{}, []],
    [{ 'node-role.kubernetes.io/worker': '', 'node-role.kubernetes.io/a': '' }, ['--node-labels=tier=web']],
    [{ 'k8s.io/b': '2' }, ['--node-labels=']],
  ]);
});

test.each([
  ['v1beta2', { v: '4' }],
  ['v1beta3', { v: 4 }],
  ['v1beta4', [{ name: 'v', value: '4' }]],
])("the first control plane's patch for %s is converted, and counts for the cluster", async (version, extraArgs) => {
  const patch = { kind: 'ClusterConfiguration', apiVersion: `kubeadm.k8s.io/${version}`, scheduler: { extraArgs } };
  const inputs = await inputsFor(kind({ nodes: [{ role: 'worker' }, patches(patch), {}, {}] }));
  expect(clusterConfiguration(inputs).scheduler.extraArgs).toEqual([{ name: 'v', value: '4' }]);
});

test('what the patches say of the network moves into its fields', async () => {
  const cluster = {
    kind: 'ClusterConfiguration',
    controlPlaneEndpoint: 'api.test:6443',
    networking: { dnsDomain: 'a.test' },
  };
  const { networking } = await specOf({
    ...patches(toYaml(cluster, { kind: 'KubeProxyConfiguration', mode: 'nftables' })),
    kubeadmConfigPatchesJSON6902: [
      { kind: 'ClusterConfiguration', patch: '- {op: replace, path: /networking/podSubnet, value: 10.1.0.0/16}' },
    ],
  });
  expect(networking).toMatchObject({
    dnsDomain: 'a.test',
    kubeProxy: 'nftables',
    podSubnet: '10.1.0.0/16',
    apiServer: { extraNames: ['api.test'] },
  });
});

test('registry.mirrors work beside config_path', async () => {
  const inputs = await inputsFor(
    kind({
      containerdConfigPatches: [
        `${cri}.registry.config_path = "/mine"`,
        `${cri}.registry.mirrors.a.endpoint = ["http://b"]`,
      ],
    }),
  );
  expect(await containerdConfig.make(inputs)).toMatch(/config_path = "\/mine:/);
  expect(mirrorFiles(inputs.spec)).toMatchObject([{ content: expect.stringContaining('http://b') }]);
});

describe('for any list of nodes', () => {
  const word = fc.constantFrom('a', 'b', 'no', 'constructor');
  const node = fc.record({
    labels: fc.dictionary(word, word, { maxKeys: 2, noNullPrototype: true }),
    paths: fc.uniqueArray(word, { maxLength: 2 }),
    ports: fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 2 }),
    levels: fc.array(fc.constantFrom('1', '2'), { maxLength: 2 }),
  });
  const written = ({ labels, paths, ports, levels }, index) => ({
    role: index === 0 ? 'control-plane' : 'worker',
    labels,
    extraMounts: paths.map((path) => ({ hostPath: '/tmp', containerPath: `/${path}` })),
    extraPortMappings: ports.map((containerPort) => ({ containerPort })),
    ...patches(...levels.map((v) => kubelet(index === 0 ? 'InitConfiguration' : 'JoinConfiguration', { v }))),
  });
  const nodes = fc.array(node, { minLength: 1, maxLength: 4 });
  const settings = { seed: 1, numRuns: 100 };

  test('each node gets just what it was given, and the spec reads back as itself', async () => {
    const property = fc.asyncProperty(nodes, async (list) => {
      const spec = await specOf({ nodes: list.map(written) });
      const given = nodesOf(spec).map(({ group }) => ({
        labels: group.labels,
        paths: group.mounts.map(({ nodePath }) => nodePath.slice(1)).sort(),
        ports: group.ports.map(({ nodePort }) => nodePort),
        levels: group.kubeadmPatches.map((patch) => patch.nodeRegistration.kubeletExtraArgs.v),
      }));
      expect(given).toEqual(list.map((item) => ({ ...item, paths: item.paths.toSorted() })));
      expect((await loadSpec({ config: spec }, offline)).spec).toEqual(spec);
    });
    await fc.assert(property, settings);
  });

  test('any value in any field gives a spec or problems', async () => {
    const slotsIn = (parent) =>
      Object.entries(parent).flatMap(([key, item]) => [
        [parent, key],
        ...(item && typeof item === 'object' ? slotsIn(item) : []),
      ]);
    const property = fc.asyncProperty(nodes, fc.nat(), fc.jsonValue({ maxDepth: 2 }), async (list, pick, value) => {
      const config = structuredClone(
        kind({ nodes: list.map(written), networking: { ipFamily: 'dual', podSubnet: '' } }),
      );
      const slots = slotsIn(config);
      const [parent, key] = slots[pick % slots.length];
      parent[key] = value;
      const { spec, problems } = await inspectConfig({ config }, offline);
      expect(spec === undefined).toBe(problems.some(({ severity }) => severity === 'error'));
    });
    await fc.assert(property, settings);
  });
});

test.skipIf(corpusFiles.length === 0)('every file of the corpus converts to a config that means the same', async () => {
  const asConvert = { checkHost: false, checkVersion: false };
  for (const name of corpusFiles) {
    const { spec } = await loadSpec({ file: join(corpus, name) }, asConvert);
    expect((await loadSpec({ file: await scratch.write(toYaml(spec)) }, asConvert)).spec, name).toEqual(spec);
  }
});

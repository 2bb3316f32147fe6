import { expect, test } from 'vitest';
import { clusterConfiguration, nodeConfiguration } from '../../src/assets/kubeadm.ts';
import { inspectConfig } from '../../src/spec/load.ts';
import { inputsFor } from './asset-helpers.ts';

const patch = (kind, ...jsonPatch) => ({ kind, jsonPatch });
const cluster = (...jsonPatch) => patch('ClusterConfiguration', ...jsonPatch);
const add = (path, value) => ({ op: 'add', path, value });
const flagsIn = (args) => args.map(({ name, value }) => `${name}=${value}`);
const patched = async (...kubeadmPatches) =>
  clusterConfiguration(await inputsFor({ kubeadmPatches }), { founder: true });

test('flags may be addressed as a map or as a list, in one patch', async () => {
  const { apiServer } = await patched(
    cluster(
      add('/apiServer/extraArgs/a', 1),
      add('/apiServer/extraArgs/-', { name: 'b', value: '2' }),
      add('/apiServer/extraArgs/-', { name: 'b', value: '3' }),
      { op: 'replace', path: '/apiServer/extraArgs/runtime-config', value: 'api/all=true' },
      { op: 'remove', path: '/apiServer/extraArgs/kubelet-certificate-authority' },
    ),
  );
  expect(flagsIn(apiServer.extraArgs).sort()).toEqual([
    'a=1',
    'b=2',
    'b=3',
    'runtime-config=api/all=true',
    'shutdown-watch-termination-grace-period=1s',
  ]);
});

test('it sees what earlier patches did, and leaves alone what slipway adds', async () => {
  const volume = { name: 'mine', hostPath: '/a', mountPath: '/a' };
  const { apiServer, scheduler, etcd } = await patched(
    { kind: 'ClusterConfiguration', scheduler: { extraArgs: { old: 'x' } } },
    cluster(
      { op: 'move', from: '/scheduler/extraArgs/old', path: '/scheduler/extraArgs/new' },
      add('/scheduler/extraVolumes/-', volume),
      add('/apiServer/certSANs/-', 'my-hostname'),
      add('/etcd', { local: { dataDir: '/tmp/etcd' } }),
    ),
  );
  expect(flagsIn(scheduler.extraArgs).filter((flag) => flag.endsWith('=x'))).toEqual(['new=x']);
  expect(scheduler.extraVolumes.map(({ name }) => name)).toEqual(['serving-certificate', 'mine']);
  expect(apiServer.certSANs).toEqual(expect.arrayContaining(['localhost', 'my-hostname']));
  expect(etcd.local).toEqual({ ...(await patched()).etcd.local, dataDir: '/tmp/etcd' });
});

test("a node's patch follows its group's and the cluster's", async () => {
  const flags = '/nodeRegistration/kubeletExtraArgs';
  const join = (...operations) => [patch('JoinConfiguration', ...operations)];
  const inputs = await inputsFor({
    kubeadmPatches: join(add(`${flags}/v`, '1')),
    pools: [
      {
        count: 2,
        kubeadmPatches: join({ op: 'replace', path: `${flags}/v`, value: '2' }),
        nodes: [
          {
            kubeadmPatches: join({ op: 'test', path: `${flags}/v`, value: '2' }, { op: 'remove', path: `${flags}/v` }),
          },
        ],
      },
    ],
  });
  const levels = inputs.topology.nodes.map((node) =>
    flagsIn(nodeConfiguration(inputs, node).nodeRegistration.kubeletExtraArgs).filter((flag) => flag.startsWith('v=')),
  );
  expect(levels).toEqual([[], [], ['v=2']]);
});

test.each([
  [cluster(add('/apiServr/x', 1)), 'Operation 1 of the JSON patch, add "/apiServr/x", fails'],
  [cluster(add('/a', 1), { op: 'test', path: '/a', value: 2 }), 'Operation 2'],
  [cluster({ op: 'add', path: '/a' }), 'not one of RFC 6902'],
  [cluster({ op: 'replace', path: '', value: 1 }), 'fails'],
  [cluster({ op: 'copy', from: '/controlPlaneEndpoint', path: '/apiServer/certSANs/-' }), 'not known until'],
  [cluster(add('/apiServer/extraArgs/a', [1])), 'is a list or a map'],
  [cluster(add('/networking/podSubnet', '10.1.0.0/16')), 'networking.podSubnet'],
  [cluster(...Array.from({ length: 40 }, (_, n) => ({ op: 'copy', from: '/etcd', path: `/etcd/${n}` }))), 'too large'],
  [{ kind: 'ClusterConfiguration', jsonPatch: {} }, 'a list of operations'],
  [{ ...cluster(), apiServer: {} }, 'two patches'],
])('patch %# is refused up front', async (written, words) => {
  const { problems } = await inspectConfig({ config: { kubeadmPatches: [written] } });
  expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining(words) }]);
});

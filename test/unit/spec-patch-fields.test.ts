import { expect, test } from 'vitest';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { nodeRangeSize } from '../../src/spec/pod-ranges.ts';
import { withoutSecrets } from '../../src/spec/redact.ts';

async function problemsOf(config) {
  return (await inspectConfig({ config })).problems.map(({ severity, code, path }) => `${severity} ${code} ${path}`);
}

test('a patch may not name other images', async () => {
  expect(
    await problemsOf({ kubeadmPatches: [{ kind: 'ClusterConfiguration', imageRepository: 'registry.test' }] }),
  ).toEqual(['error derived-setting kubeadmPatches[0].imageRepository']);
});

test('a field of a node patch that is not read gets a warning', async () => {
  const nodeRegistration = { name: 'other', kubeletExtraArgs: { v: '2' } };
  const patch = { kind: 'InitConfiguration', nodeRegistration, skipPhases: ['addon/kube-proxy'] };
  expect(await problemsOf({ kubeadmPatches: [patch, { kind: 'InitConfiguration', skipPhases: ['etcd'] }] })).toEqual([
    'warning no-effect kubeadmPatches[0].nodeRegistration.name',
    'warning no-effect kubeadmPatches[1].skipPhases',
  ]);
});

test.each([
  ['abc', 'error invalid-range-size flags.controllerManager'],
  [33, 'error invalid-range-size flags.controllerManager'],
  [16, 'error subnet-too-small networking.podSubnet'],
])('node-cidr-mask-size %s is refused for two nodes', async (size, problem) => {
  const config = { pools: [{ count: 1 }], flags: { controllerManager: { 'node-cidr-mask-size': size } } };
  expect(await problemsOf(config)).toEqual([problem]);
});

test("a patch's size of pod range wins over a flag's", async () => {
  const extraArgs = [{ name: 'node-cidr-mask-size', value: '26' }];
  const config = {
    flags: { controllerManager: { 'node-cidr-mask-size': 25 } },
    kubeadmPatches: [{ kind: 'ClusterConfiguration', controllerManager: { extraArgs } }],
  };
  expect(nodeRangeSize((await loadSpec({ config })).spec).prefix).toBe(26);
});

test('tokens and quoted credentials in patches are secrets', async () => {
  const config = {
    containerdPatches: ["[registry]\n'password' = 'hunter2'"],
    controlPlane: { kubeadmPatches: [{ kind: 'InitConfiguration', bootstrapTokens: [{ token: 'hunter2' }] }] },
  };
  const { spec, leftOut } = withoutSecrets((await loadSpec({ config })).spec);
  expect(JSON.stringify(spec)).not.toContain('hunter2');
  expect(leftOut).toEqual(['containerdPatches[0]', 'controlPlane.kubeadmPatches[0]']);
});

test('a provider may be a key with its settings', async () => {
  expect((await loadSpec({ config: { provider: { embedded: {} } } })).spec.provider).toBe('embedded');
});

test.each([
  ['/usr/local/bin', true],
  ['/etc/kubernetes/pki', true],
  ['/opt', true],
  ['/etc/kubernetes/policies', false],
  ['/etc/containerd/certs.d', false],
  ['/optional', false],
])('a mount at %s is refused only if slipway would write through it', async (nodePath, isRefused) => {
  const problems = await problemsOf({ controlPlane: { mounts: [{ hostPath: '.', nodePath }] } });
  expect(problems).toEqual(isRefused ? ['error reserved-path controlPlane.mounts[0].nodePath'] : []);
});

test('a patch that cannot be merged is a problem of the config', async () => {
  const config = {
    kubeadmPatches: [{ kind: 'ClusterConfiguration', apiServer: { certSANs: 'one' } }],
    containerdPatches: ['version = 3'],
  };
  expect(await problemsOf(config)).toEqual([
    'error invalid-patch kubeadmPatches[0]',
    'error containerd-patch-version containerdPatches[0]',
  ]);
});

import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { newUser } from '../support/user.ts';
import { useScratch } from '../unit/spec-helpers.ts';

const user = newUser();
const scratch = useScratch();

const installConfig = `
apiVersion: v1
baseDomain: example.com
metadata: { name: shop }
controlPlane:
  replicas: 1
  platform: { aws: { type: m6i.xlarge } }
compute:
  - { name: worker, replicas: 1 }
networking:
  clusterNetwork: [{ cidr: 10.132.0.0/14, hostPrefix: 22 }]
  machineNetwork: [{ cidr: 10.0.0.0/16 }]
platform:
  aws: { region: eu-west-1 }
pullSecret: '{"auths": ...}'
`;

test('an install-config for AWS is rehearsed here, apart from its folder', async () => {
  await scratch.write(installConfig, 'install-config.yaml');
  const name = ['--name', 'shop-rehearsal'];
  await user.run(['create', 'cluster', '--dir', scratch.path(''), '--provider', 'embedded']);
  try {
    expect(await user.json(['check', ...name])).toMatchObject({ passed: true });
    const get = async (...what) => JSON.parse(await user.run(['kubectl', ...name, '--', 'get', ...what, '-o', 'json']));
    const { items } = await get('nodes');
    expect(items.map(({ metadata }) => metadata.name)).toEqual([
      'shop-rehearsal-control-plane',
      'shop-rehearsal-worker',
    ]);
    expect(items.map(({ spec }) => spec.podCIDR).sort()).toEqual(['10.132.0.0/22', '10.132.4.0/22']);
    expect((await get('service', 'kubernetes')).spec.clusterIP).toBe('172.30.0.1');
    expect(readdirSync(scratch.path(''))).toEqual(['install-config.yaml']);
  } finally {
    await user.run(['delete', 'cluster', ...name]);
  }
});

test("a Hub's API model is rehearsed with its flags in effect", async () => {
  const model = fileURLToPath(new URL('../../examples/azure-stack-hub.json', import.meta.url));
  const set = [
    'masterProfile.count=1,agentPoolProfiles[0].count=1',
    'agentPoolProfiles[0].kubernetesConfig.kubeletConfig.--max-pods=20',
    'orchestratorProfile.kubernetesConfig.controllerManagerConfig.--pod-eviction-timeout=5m',
  ];
  const name = ['--name', 'plant-rehearsal'];
  await user.run(['create', 'cluster', '-f', model, '--provider', 'embedded', '--set', set.join()]);
  try {
    const get = async (...what) => JSON.parse(await user.run(['kubectl', ...name, '--', 'get', ...what, '-o', 'json']));
    const { items } = await get('nodes');
    expect(items.map(({ metadata, status }) => [metadata.labels.agentpool, status.capacity.pods])).toEqual([
      [undefined, '60'],
      ['line', '20'],
    ]);
    const manager = await get('-n', 'kube-system', 'pod', 'kube-controller-manager-plant-rehearsal-control-plane');
    expect(manager.spec.containers[0].command).toContain('--node-monitor-grace-period=2m');
  } finally {
    await user.run(['delete', 'cluster', ...name]);
  }
});

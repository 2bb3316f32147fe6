import { readdirSync } from 'node:fs';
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

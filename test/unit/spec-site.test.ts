import { expect, test } from 'vitest';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { nodesOf } from '../../src/spec/nodes.ts';
import { header, useScratch } from './spec-helpers.ts';

const scratch = useScratch();

const api = (apiServer: object, more = {}) => ({ networking: { apiServer, ...more } });
const one = { provider: 'ssh', controlPlane: { hosts: ['a'] } };
const three = { provider: 'ssh', controlPlane: { hosts: ['a', 'b', 'admin@192.0.2.13:22'] } };
const vip = api({ virtualAddress: '192.0.2.100' });

test('hosts give the counts and names, and paths become absolute', async () => {
  const file = await scratch.write(`${header}
provider: { ssh: { identityFile: key, jump: "me@gate:2222" } }
controlPlane: { hosts: ["root@[2001:db8::1]:2222"] }
pools: [{ hosts: [w1, { ssh: w2, name: gpu, address: "192.0.2.2,2001:DB8:0::2" }] }]`);
  const { spec, warnings } = await loadSpec({ file });
  expect(warnings).toEqual([]);
  expect(spec.provider).toEqual({ ssh: { identityFile: scratch.path('key'), jump: 'me@gate:2222' } });
  expect(nodesOf(spec).map(({ name }) => name)).toEqual(['slipway-control-plane', 'slipway-worker', 'gpu']);
  expect(spec.pools[0]?.hosts?.[1]?.address).toBe('192.0.2.2,2001:db8::2');
  expect(await loadSpec({ config: spec })).toEqual({ spec, warnings: [], rehearsal: false });
  expect((await loadSpec({ file }, { overrides: { provider: 'ssh' } })).spec).toEqual(spec);
});

test.each([
  [three, 'error missing-endpoint networking.apiServer'],
  [{ provider: 'none' }, 'error missing-endpoint networking.apiServer'],
  [{ provider: 'ssh' }, 'error missing-field controlPlane.hosts'],
  [{ controlPlane: { hosts: ['a'] } }, 'error needs-ssh controlPlane.hosts'],
  [{ ...one, pools: [{ hosts: ['-oProxyCommand=x'] }] }, 'error invalid-host pools[0].hosts[0]'],
  [{ ...one, pools: [{ hosts: ['me@-x'] }] }, 'error invalid-host pools[0].hosts[0]'],
  [{ ...one, pools: [{ hosts: ['root@A:22'] }] }, 'error duplicate-host pools[0].hosts[0]'],
  [
    { ...one, pools: [{ hosts: [{ ssh: 'b', name: 'slipway-control-plane' }] }] },
    'error duplicate-host pools[0].hosts[0].name',
  ],
  [{ ...one, pools: [{ count: 2, hosts: ['b'] }] }, 'error invalid-count pools[0].count'],
  [{ ...one, controlPlane: { hosts: [] } }, 'error invalid-count controlPlane.hosts'],
  [{ conventions: 'kind', controlPlane: { count: 2 } }, 'warning even-count controlPlane.count'],
  [{ ...one, ...vip, controlPlane: { hosts: ['a', 'b'] } }, 'warning even-count controlPlane.count'],
  [
    { ...three, ...api({ endpoint: 'api:443', virtualAddress: '192.0.2.9' }) },
    'error invalid-endpoint networking.apiServer.endpoint',
  ],
  [{ ...three, ...api({ endpoint: 'https://api' }) }, 'error invalid-endpoint networking.apiServer.endpoint'],
  [
    { ...three, ...api({ virtualAddress: '192.0.2.13' }) },
    'error invalid-endpoint networking.apiServer.virtualAddress',
  ],
  [
    { ...three, ...api({ virtualAddress: '10.96.0.9' }) },
    'error overlapping-subnets networking.apiServer.virtualAddress',
  ],
  [
    { ...one, ...api({}, { machineSubnets: ['10.0.0.0/9'] }) },
    'error overlapping-subnets networking.machineSubnets[0]',
  ],
  [{ ...one, registry: true }, 'error local-only registry'],
  [{ ...one, kernelAccess: true }, 'warning no-effect kernelAccess'],
  [{ ...one, bundleUrl: '/bundle.tar' }, 'warning no-effect bundleUrl'],
  [{ provider: { aws: { region: 'eu-west-1' } }, bundleUrl: '/bundle.tar' }, 'warning no-effect bundleUrl'],
  [vip, 'warning no-effect networking.apiServer.virtualAddress'],
  [{ bundleUrl: 'ftp://me:hunter2@files/bundle.tar' }, 'error invalid-url bundleUrl'],
  [{ proxy: { http: 'me:hunter2@proxy' } }, 'error invalid-proxy proxy.http'],
  [{ pullSecret: '{"auths":{"hunter2":{}}}' }, 'error invalid-pull-secret pullSecret'],
  [{ trustBundle: 'hunter2' }, 'error invalid-certificate trustBundle'],
  [{ sshKeys: ['ssh-ed25519 AAAAhunter2'] }, 'error invalid-ssh-key sshKeys[0]'],
  [
    { mirrors: [{ source: 'quay.io/a', mirrors: ['m.example/x/a', 'm.example/b'] }] },
    'warning mirror-ignored mirrors[0].mirrors[1]',
  ],
])('%j gives %s', async (config, expected) => {
  const { problems } = await inspectConfig({ config });
  expect(problems.map(({ severity, code, path }) => `${severity} ${code} ${path}`)).toEqual([expected]);
  expect(JSON.stringify(problems)).not.toContain('hunter2');
});

test('a rehearsal has the same nodes, and nothing of the real site', async () => {
  const config = {
    ...three,
    ...vip,
    name: 'lab',
    kubernetes: '1.33',
    pools: [{ hosts: ['c', 'd'], labels: { a: 'b' } }],
  };
  const { spec, warnings, rehearsal } = await loadSpec({ config }, { overrides: { provider: 'podman' } });
  const local = {
    name: 'lab-rehearsal',
    provider: 'podman',
    controlPlane: { count: 3 },
    pools: [{ count: 2, labels: { a: 'b' } }],
  };
  expect(rehearsal).toBe(true);
  expect(spec).toEqual((await loadSpec({ config: { ...local, kubernetes: '1.33' } })).spec);
  expect(warnings.map(({ path }) => path)).toEqual([
    'provider',
    'networking.apiServer.virtualAddress',
    'controlPlane.hosts',
    'pools[0].hosts',
  ]);
});

test("a rehearsal's name fits, stays apart from others, and gives way to --name", async () => {
  const nameOf = async (name: string, overrides = {}) =>
    (await loadSpec({ config: { ...three, name } }, { overrides: { provider: 'embedded', ...overrides } })).spec.name;
  const [first, second] = [await nameOf(`${'a'.repeat(48)}1`), await nameOf(`${'a'.repeat(48)}2`)];
  expect(first).toMatch(/^a{25}-\w{4}-rehearsal$/);
  expect(second).not.toBe(first);
  expect(await nameOf('lab', { name: 'mine' })).toBe('mine');
});

test('one local provider in place of another is no rehearsal', async () => {
  const loaded = await loadSpec({ config: { provider: 'docker' } }, { overrides: { provider: 'embedded' } });
  expect(loaded).toMatchObject({ rehearsal: false, spec: { name: 'slipway' } });
});

test('a default version gives way to the config', async () => {
  const overrides = { defaultKubernetes: '1.30.3' };
  expect((await loadSpec({ config: {} }, { overrides })).spec.kubernetes).toBe('1.30.3');
  expect((await loadSpec({ config: { kubernetes: '1.33' } }, { overrides })).spec.kubernetes).toBe('1.33');
});

import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { asAskedOf, refusalsOf } from '../../src/operations/apply/refusals.ts';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { asStored } from '../../src/spec/stored.ts';
import { header, placed, useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const version = '1.33.4';

/** The problems of a file that is to change a cluster made from `made`. */
async function problemsOf(made, text) {
  const stored = asStored((await loadSpec({ config: { kubernetes: '1.33', provider: 'embedded', ...made } })).spec);
  const findExisting = async () => ({
    defaults: { defaultKubernetes: stored.kubernetes },
    refusals: (config) => refusalsOf(stored, asAskedOf(stored, config, version), version),
  });
  const file = await scratch.write(header + (typeof text === 'string' ? text : stringify(text)));
  const { problems } = await inspectConfig({ file }, { findExisting });
  return problems.filter(({ severity }) => severity === 'error');
}

const pathsOf = async (made, wanted) => (await problemsOf(made, wanted)).map(({ code, path }) => `${code} ${path}`);

test('every fixed field is named, at its place in the file', async () => {
  const text =
    'pools: [{ count: 2 }]\nnetworking:\n  podSubnet: 10.9.0.0/16\n  apiServer: { port: 7443 }\nregistry: true\n';
  expect(placed(await problemsOf({}, text))).toEqual([
    '5:14 fixed-field networking.podSubnet',
    '6:22 fixed-field networking.apiServer.port',
    '7:11 fixed-field registry',
  ]);
});

test.each([undefined, '1.33', version])('the version %s is no change', async (kubernetes) => {
  expect(await pathsOf({}, { kubernetes, pools: [{ count: 1 }] })).toEqual([]);
});

test.each(['1.34', '1.33.1'])('the version %s is left to upgrade', async (kubernetes) => {
  expect(await problemsOf({}, { kubernetes })).toMatchObject([
    { code: 'needs-upgrade', message: expect.stringContaining(`upgrade --to ${kubernetes}`) },
  ]);
});

test('a range that the create chose is no change', async () => {
  expect(await pathsOf({ networking: { nodeSubnet: '10.213.4.0/22' } }, { pools: [] })).toEqual([]);
});

test.each([
  [{ controllerManager: { 'node-cidr-mask-size': 25 } }, 'flags.controllerManager'],
  [{ etcd: { 'data-dir': '/var/lib/other' } }, 'flags.etcd.data-dir'],
])('the flags %j are for new clusters only', async (flags, path) => {
  expect(await pathsOf({}, { flags })).toEqual([`fixed-field ${path}`]);
});

test('new nodes must fit beside those that leave', async () => {
  const networking = { podSubnet: '10.244.0.0/22' };
  const [made, wanted] = ['a', 'b'].map((name) => ({ networking, pools: [{ name, count: 2 }] }));
  expect(await pathsOf(made, wanted)).toEqual(['subnet-too-small pools']);
});

const hosts = (controlPlane, pools = {}, apiServer = {}) => ({
  provider: 'ssh',
  controlPlane: { hosts: controlPlane },
  pools: Object.entries(pools).map(([name, list]) => ({ name, hosts: list })),
  networking: { apiServer },
});
const withIngress = (address) => ({ ...hosts(['one']), networking: { ingress: { virtualAddresses: [address] } } });
const virtual = { virtualAddress: '192.0.2.200' };

test.each([
  ['gain an endpoint', hosts(['one']), hosts(['one', 'two', 'three'], {}, virtual), []],
  ['gain an ingress address', hosts(['one']), withIngress('192.0.2.201'), []],
  ['change it', withIngress('192.0.2.201'), withIngress('192.0.2.202'), []],
  ['lose the ingress address', withIngress('192.0.2.201'), hosts(['one']), []],
  [
    'lose the endpoint',
    hosts(['one'], {}, virtual),
    hosts(['one']),
    ['fixed-field networking.apiServer.virtualAddress'],
  ],
  ['move the API without one', hosts(['one']), hosts(['two']), ['missing-endpoint controlPlane.hosts']],
  ['move it with one', hosts(['one'], {}, virtual), hosts(['two'], {}, virtual), []],
  ['change pools', hosts(['one'], { a: ['x'] }), hosts(['one'], { b: ['x'] }), ['fixed-field pools[0].hosts[0]']],
  ['be renamed', hosts(['one']), hosts([{ ssh: 'one', name: 'other' }]), ['fixed-field controlPlane.hosts[0].name']],
  [
    'hand on a name',
    hosts(['one'], { a: [{ ssh: 'x', name: 'n' }] }),
    hosts(['one'], { a: [{ ssh: 'y', name: 'n' }] }),
    ['fixed-field pools[0].hosts[0]'],
  ],
])('hosts that are to %s', async (_, made, wanted, expected) => {
  expect(await pathsOf(made, wanted)).toEqual(expected);
});

test('machines that boot by themselves take no change of their settings', async () => {
  const made = { provider: 'none', networking: { apiServer: { endpoint: 'api.example.com' } } };
  expect(await problemsOf(made, { ...made, flags: { kubelet: { v: 2 } } })).toMatchObject([
    { path: 'flags', message: expect.stringContaining('boot by themselves') },
  ]);
});

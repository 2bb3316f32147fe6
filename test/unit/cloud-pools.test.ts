import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { renewPoolToken } from '../../src/agent/approver/pool-token.ts';
import { nodeSettings } from '../../src/assets/boot/admission.ts';
import { nodeConfiguration } from '../../src/assets/kubeadm.ts';
import { topologyOf } from '../../src/assets/topology.ts';
import { joinTokenSecret, newJoinToken, tokenLasting } from '../../src/kube/join-token.ts';
import { changesIn, planCourse } from '../../src/operations/apply/planner.ts';
import { asAskedOf, refusalsOf } from '../../src/operations/apply/refusals.ts';
import { withHostsNamed } from '../../src/operations/apply/specs.ts';
import { AddressBook } from '../../src/providers/cloud/addresses.ts';
import { machineOrigin } from '../../src/spec/providers.ts';
import { asStored } from '../../src/spec/stored.ts';
import { holds, parseSubnet } from '../../src/spec/subnet.ts';
import { fakeApi } from './api-helpers.ts';
import { inputsFor } from './asset-helpers.ts';

vi.mock('../../src/base/resources.ts', () => ({ readResource: async () => '' }));

const inCloud = (pools, azure = {}) =>
  inputsFor({ name: 'c', provider: { azure: { location: 'here', dnsPrefix: 'pools', ...azure } }, pools });
const set = (name, count, more = {}) => ({ name, count, machine: { set: 'scaleSet' }, ...more });
const instances = (...names) => names.map((name) => ({ name, running: !name.endsWith('-off') }));

async function plan(
  before,
  after,
  pools,
  { joined = pools.flatMap((pool) => pool.instances.map(({ name }) => name)), resizes = 'all' } = {},
) {
  const [stored, wanted] = await Promise.all([inCloud(before), inCloud(after)]);
  const names = stored.topology.nodes.map(({ name }) => name);
  const observed = {
    machines: new Map(names.map((name) => [name, 'running'])),
    nodes: new Map([...names, ...joined].map((name) => [name, []])),
    pools,
  };
  const spec = asStored(stored.spec);
  const course = await planCourse({ ...stored, spec, owed: [] }, withHostsNamed(wanted.spec, spec), observed, resizes);
  expect(course.stages.flatMap(({ owed }) => owed).filter(({ type }) => /pool|instance/.test(type))).toEqual([]);
  return changesIn(course).map(({ action, type, name }) => `${action} ${type} ${name}`);
}

describe('a self-scaling pool', () => {
  const three = [{ name: 'a', capacity: 3, instances: instances('a0', 'a1', 'a2') }];

  test('has no planned nodes, and still keeps workloads off the control plane', async () => {
    const inputs = await inCloud([set('a', 2)]);
    const [node, ...others] = inputs.topology.nodes;
    expect(others).toEqual([]);
    expect(nodeConfiguration(inputs, node).nodeRegistration.taints).toMatchObject([{ effect: 'NoSchedule' }]);
  });

  test('is brought to its count from whatever the cloud has', async () => {
    expect(await plan([set('a', 3)], [set('a', 3)], three)).toEqual([]);
    expect(await plan([set('a', 3)], [set('a', 5)], three)).toEqual(['update pool a']);
    expect(await plan([set('a', 1)], [set('a', 1)], three)).toEqual(['delete instance a2', 'delete instance a1']);
    expect(await plan([set('a', 1)], [set('a', 1)], [])).toEqual(['create pool a']);
  });

  test('keeps what others have made of it while the command is about another', async () => {
    const pools = [...three, { name: 'b', capacity: 0, instances: [] }];
    const stored = [set('a', 1), set('b', 1)];
    expect(await plan(stored, stored, pools, { resizes: [] })).toEqual([]);
    expect(await plan(stored, stored, pools, { resizes: ['b'] })).toEqual(['update pool b']);
    expect(await plan(stored, [set('a', 2), set('b', 1)], pools, { resizes: [] })).toEqual(['delete instance a2']);
  });

  test('first loses the machines that serve nothing', async () => {
    const pools = [{ name: 'a', capacity: 3, instances: instances('a0-off', 'a1', 'a2') }];
    const changes = await plan([set('a', 3)], [set('a', 1)], pools, { joined: ['a0-off', 'a2'] });
    expect(changes.sort()).toEqual(['delete instance a0-off', 'delete instance a1']);
  });

  test('comes before the pool that it replaces goes', async () => {
    expect(await plan([{ name: 'old', count: 1 }], [set('a', 1)], [])).toEqual([
      ...['create pool a', 'delete machine c-old', 'delete pool old', 'update addons c'],
    ]);
    const one = [{ name: 'a', capacity: 1, instances: instances('a0') }];
    expect(await plan([set('a', 1)], [{ name: 'new', count: 1 }], one)).toEqual([
      ...['create machine c-new', 'update addons c', 'delete instance a0', 'delete pool a'],
    ]);
  });

  test('shows settings that only its future machines get', async () => {
    expect(await plan([set('a', 3)], [set('a', 3, { labels: { tier: 'web' } })], three)).toEqual(['update pool a']);
  });
});

test('of what a cloud was told, only the login may change', async () => {
  const pool = { name: 'a', count: 1 };
  const identity = { clientId: 'id', clientSecret: 'the first one' };
  const stored = asStored((await inCloud([pool], { identity })).spec);
  const refused = async (pools, azure) => {
    const wanted = asAskedOf(stored, (await inCloud(pools, azure)).spec, '1.34.3');
    return refusalsOf(stored, wanted, '1.34.3').map(({ path }) => path.join('.'));
  };
  expect(await refused([pool], { identity: { ...identity, clientSecret: 'the second one' } })).toEqual([]);
  expect(await refused([pool], { identity, resourceGroup: 'other' })).toEqual(['provider']);
  expect(await refused([{ ...pool, machine: { size: 'Standard_D4_v2' } }], { identity })).toEqual(['pools.0.machine']);
});

test("nodes reach the API at the cloud's balancer, and keep their addresses as others come and go", async () => {
  const { spec } = await inCloud([{ name: 'a', count: 1 }]);
  const nodes = { 'c-control-plane': '10.0.0.9', 'c-a': '10.0.0.8' };
  const stored = { ...spec, addresses: { api: '10.0.0.10', nodes: { ...nodes, 'c-a2': '10.0.0.7' } } };
  const wanted = withHostsNamed((await inCloud([{ name: 'a', count: 3 }])).spec, stored);
  expect(wanted.addresses).toEqual({ api: '10.0.0.10', nodes });
  expect(topologyOf(wanted).api).toMatchObject({ address: '10.0.0.10', port: 6443 });
});

test('an address is given once, and never one that the cloud keeps', () => {
  const property = fc.property(fc.integer({ min: 26, max: 29 }), fc.uniqueArray(fc.nat(63)), (prefix, used) => {
    const [range, taken] = [`10.0.0.0/${prefix}`, used.map((last) => `10.0.0.${last}`)];
    const given = [];
    expect(() => {
      for (const address of new AddressBook(taken).fromTop(range)) given.push(address);
    }).toThrow(`no free address left in ${range}`);
    const usable = Array.from({ length: 2 ** (32 - prefix) - 5 }, (_, index) => `10.0.0.${index + 4}`);
    expect(given).toEqual(usable.filter((one) => !taken.includes(one) && holds(parseSubnet(range), one)).reverse());
  });
  fc.assert(property, { seed: 6, numRuns: 30 });
});

describe("the pools' join token", () => {
  const hour = 3_600_000;
  async function afterRenewal(lifetimeMs) {
    const secret = lifetimeMs && joinTokenSecret(newJoinToken(lifetimeMs, 'slpool'), '');
    const api = await fakeApi(({ line }) => (line.startsWith('GET') && !secret ? [404, {}] : [200, secret ?? {}]));
    await renewPoolToken(api.client);
    return { old: tokenLasting(secret, -Infinity), written: api.sent('PATCH').map(({ body }) => body) };
  }

  test('stays in the first half of its life', async () => {
    expect((await afterRenewal(13 * hour)).written).toEqual([]);
  });

  test.each([11 * hour, -hour, undefined])('is replaced with %s ms left', async (lifetimeMs) => {
    const { old, written } = await afterRenewal(lifetimeMs);
    expect(tokenLasting(written[0], 23 * hour)).toMatch(/^slpool\.\w{16}$/);
    expect(tokenLasting(written[0], 0)).not.toBe(old);
  });
});

test("the settings that a pool's machine fetches have neither the cloud's login nor the key of a given CA", async () => {
  const inputs = await inCloud([set('a', 1)], { identity: { clientId: 'id', clientSecret: 'planted login' } });
  const certificateAuthority = { certificate: 'public', privateKey: 'planted key' };
  expect(JSON.stringify(nodeSettings({ ...inputs, spec: { ...inputs.spec, certificateAuthority } }))).not.toContain(
    'planted',
  );
});

test('machines that the user boots on Azure do not take themselves for a cloud cluster', async () => {
  const inputs = await inCloud([]);
  const spec = { ...inputs.spec, provider: { azure: { baseDomain: 'example.test' } } };
  expect(machineOrigin(nodeSettings({ ...inputs, spec }).spec)).toBe('self-booting');
  expect(machineOrigin(nodeSettings(inputs).spec)).toBe('cloud');
});

import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { podRanges } from '../../src/assets/pod-network.ts';
import { topologyOf } from '../../src/assets/topology.ts';
import { marksPatch } from '../../src/operations/apply/node-object.ts';
import { changesIn, planCourse } from '../../src/operations/apply/planner.ts';
import { withHostsNamed } from '../../src/operations/apply/specs.ts';
import { isSameChange } from '../../src/operations/change/planned.ts';
import { machineNames } from '../../src/operations/infrastructure.ts';
import { nodesOf } from '../../src/spec/nodes.ts';
import { asStored } from '../../src/spec/stored.ts';
import { inputsFor } from './asset-helpers.ts';

vi.mock('../../src/base/resources.ts', () => ({ readResource: async () => '' }));

const specOf = async (config) => asStored((await inputsFor({ name: 'c', provider: 'embedded', ...config })).spec);
const lines = (changes) => changes.map(({ action, type, name }) => `${action} ${type} ${name.replace(/^c-/, '')}`);

/** A cluster on paper, to which changes are made as apply makes them. */
async function paperCluster(config) {
  const { versions, traits } = await inputsFor({});
  const spec = await specOf(config);
  const topology = topologyOf(spec);
  const record = { spec, owed: [], versions, traits };
  const machines = new Set(machineNames(topology));
  const nodes = podRanges({ spec, topology });
  let ranges = 100;
  const make = ({ action, type, name }) => {
    if (type !== 'machine' && type !== 'balancer') return;
    if (action === 'delete') return void [machines.delete(name), nodes.delete(name)];
    machines.add(name);
    if (type === 'machine' && !nodes.has(name)) nodes.set(name, [`10.244.${ranges++}.0/24`]);
  };
  const course = async (wanted) => {
    const states = machineNames(topologyOf(record.spec)).map((name) => [name, machines.has(name) ? 'running' : 'lost']);
    const named = withHostsNamed(await specOf(wanted), record.spec);
    return planCourse(record, named, { machines: new Map(states), nodes });
  };
  return {
    record,
    machines,
    course,
    plan: async (wanted) => lines(changesIn(await course(wanted))),
    /** Is killed after `budget` changes. */
    async apply(wanted, budget = Infinity) {
      const { repairs, stages } = await course(wanted);
      let left = budget;
      repairs.forEach(make);
      for (const { spec, owed, changes } of stages) {
        Object.assign(record, { spec, owed });
        for (const change of changes) {
          if (left-- === 0) return;
          make(change);
          if (change.action !== 'delete' || change.type !== 'machine')
            record.owed = record.owed.filter((one) => !isSameChange(one, change));
        }
      }
    },
    places: () => Object.fromEntries(topologyOf(record.spec).nodes.map(({ name, address }) => [name, address])),
  };
}

const anyPool = (name) =>
  fc.record({
    name: fc.constant(name),
    count: fc.nat(2),
    labels: fc.constantFrom({}, { tier: 'web' }),
    ports: fc.constantFrom([], [{ nodePort: 30_080 }]),
  });
const anyConfig = fc.record({
  controlPlane: fc.record({ count: fc.constantFrom(1, 3, 5) }),
  pools: fc.tuple(anyPool('a'), anyPool('b'), anyPool('d')).chain((pools) => fc.shuffledSubarray(pools)),
  flags: fc.constantFrom({}, { scheduler: { v: 2 } }, { kubelet: { v: 2 } }),
});
const runs = { seed: 1, numRuns: 12 };

describe('any change', () => {
  test('leaves nothing to plan and the machines of the config, also after others were cut short', () =>
    fc.assert(
      fc.asyncProperty(anyConfig, anyConfig, fc.nat(12), anyConfig, async (first, abandoned, budget, last) => {
        const cluster = await paperCluster(first);
        await cluster.apply(abandoned, budget);
        await cluster.apply(last);
        expect(await cluster.plan(last)).toEqual([]);
        expect(cluster.record.owed).toEqual([]);
        expect([...cluster.machines].sort()).toEqual(machineNames(topologyOf(await specOf(last))).sort());
      }),
      runs,
    ));

  test('moves no node that stays, and never gives two one address or range', () =>
    fc.assert(
      fc.asyncProperty(anyConfig, anyConfig, anyConfig, async (first, ...later) => {
        const cluster = await paperCluster(first);
        for (const config of later) {
          const [before, { spec: old }] = [cluster.places(), cluster.record];
          const known = podRanges({ spec: old, topology: topologyOf(old) });
          for (const { spec } of (await cluster.course(config)).stages) {
            const topology = topologyOf(spec);
            const ranges = podRanges({ spec, topology });
            const all = [...topology.nodes.map(({ address }) => address), ...[...ranges.values()].flat()];
            expect(new Set(all).size).toBe(all.length);
            for (const { name, address } of topology.nodes.filter((node) => node.name in before)) {
              expect(address).toBe(before[name]);
              expect(ranges.get(name)).toEqual(expect.arrayContaining(known.get(name)));
            }
          }
          await cluster.apply(config);
        }
      }),
      runs,
    ));

  test('restores a lost control plane first, then adds before it removes, the last control plane first', () =>
    fc.assert(
      fc.asyncProperty(anyConfig, anyConfig, async (first, wanted) => {
        const cluster = await paperCluster({ ...first, controlPlane: { count: 3 } });
        cluster.machines.delete('c-control-plane');
        const [repair, ...rest] = (await cluster.plan(wanted)).filter((line) => /^(?!update).* machine/.test(line));
        expect(repair).toBe('replace machine control-plane');
        expect(rest.map((line) => line.split(' ')[0]).join(' ')).toMatch(/^(create ?)*(delete ?)*$/);
        const leaving = rest.filter((line) => line.startsWith('delete machine control-plane'));
        expect(leaving).toEqual(leaving.toSorted().reverse());
      }),
      runs,
    ));
});

test('one control plane becomes three, and its own restart waits for the others', async () => {
  expect(await (await paperCluster({})).plan({ controlPlane: { count: 3 } })).toEqual([
    'update certificate control-plane',
    'create balancer external-load-balancer',
    'create machine control-plane2',
    'create machine control-plane3',
    'update kubeconfig control-plane',
    'update addons c',
    'update control-plane control-plane',
    'update settings c',
  ]);
});

test('three become one, and the balancer goes once nothing uses it', async () => {
  expect(await (await paperCluster({ controlPlane: { count: 3 } })).plan({})).toEqual([
    'delete machine control-plane3',
    'delete machine control-plane2',
    'update kubeconfig control-plane',
    'update addons c',
    'delete balancer external-load-balancer',
    'update control-plane control-plane',
    'update settings c',
  ]);
});

test('a control plane that is half made is finished along with those that are lost, ahead of all else', async () => {
  const config = { controlPlane: { count: 5 } };
  const cluster = await paperCluster(config);
  cluster.record.owed = [{ action: 'create', type: 'machine', name: 'c-control-plane2', details: [] }];
  expect((await cluster.course(config)).repairs).toEqual([]);
  cluster.machines.delete('c-control-plane3');
  const { repairs, stages } = await cluster.course(config);
  expect(lines(repairs).sort()).toEqual(['create machine control-plane2', 'replace machine control-plane3']);
  expect(stages.flatMap(({ changes }) => changes)).toEqual([]);
  cluster.machines.delete('c-control-plane2');
  expect(lines((await cluster.course(config)).repairs)).toEqual(lines(repairs));
});

const pool = { name: 'a', count: 1 };

test.each([
  [{ flags: { scheduler: { v: 2 } } }, ['control-plane: kube-scheduler', 'settings: for kubeadm join']],
  [{ flags: { etcd: { 'log-level': 'warn' } } }, ['control-plane: etcd', 'settings: for kubeadm join']],
  [{ flags: { kubeProxy: { v: 2 } } }, ['addons: kube-proxy']],
  [{ containerdPatches: ['[debug]\nlevel = "debug"'] }, ['kubelet: containerd', 'kubelet: containerd']],
  [{ pools: [{ ...pool, taints: ['x=y:NoSchedule'] }] }, ['node: taints']],
  [{ pools: [{ ...pool, resources: { cpus: 1 } }] }, ['machine: limits', 'kubelet: kubelet']],
  [{ pools: [{ ...pool, kubeadmPatches: [{ kind: 'KubeletConfiguration', maxPods: 20 }] }] }, ['kubelet: kubelet']],
  [{ manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'n' } }] }, ['manifests: Namespace n']],
])('%j touches only what is rendered from it', async (config, expected) => {
  const course = await (await paperCluster({ pools: [pool] })).course({ pools: [pool], ...config });
  expect(changesIn(course).map(({ type, details }) => `${type}: ${details.join()}`)).toEqual(expected);
});

test('the control plane loses its taint before the last worker goes, and gets it back if that one stays', async () => {
  const cluster = await paperCluster({ pools: [pool] });
  expect(await cluster.plan({})).toEqual(['update node control-plane', 'delete machine a']);
  await cluster.apply({}, 1);
  expect(await cluster.plan({ pools: [pool] })).toEqual(['create machine a', 'update node control-plane']);
});

test('a pool that is renamed hands on its host port, and both never have it at once', async () => {
  const ports = [{ nodePort: 30_080, hostPort: 8080 }];
  const cluster = await paperCluster({ pools: [{ ...pool, ports }] });
  const { stages } = await cluster.course({ pools: [{ name: 'b', ports }] });
  expect(lines(stages[0].changes)).toEqual(['update ports c', 'create machine b', 'delete machine a']);
  expect(nodesOf(stages[0].spec).map(({ group }) => group.ports.length)).toEqual([0, 1, 0]);
});

test('a host is taken from the middle, and the others keep their names', async () => {
  const host = (ssh) => ({ ssh, address: `192.0.2.${ssh.charCodeAt(ssh.length - 1)}` });
  const on = (...hosts) => ({
    provider: 'ssh',
    controlPlane: { hosts: [host('one')] },
    pools: [{ name: 'w', hosts: hosts.map(host) }],
  });
  const cluster = await paperCluster(on('x', 'y', 'z'));
  const names = () => nodesOf(cluster.record.spec).map(({ name, host }) => `${name} ${host.ssh}`);
  expect(await cluster.plan(on('x', 'z', 'new'))).toEqual(['create machine w4', 'delete machine w2']);
  await cluster.apply(on('x', 'z', 'new'));
  await cluster.apply(on('newer', 'x', 'admin@z', 'new'));
  expect(names()).toEqual(['c-control-plane one', 'c-w2 newer', 'c-w x', 'c-w3 admin@z', 'c-w4 new']);
});

test('only the labels and taints that slipway set are taken off a Node', async () => {
  const inputs = await inputsFor({ pools: [{ ...pool, labels: { kept: 'new' }, taints: ['kept=new:NoSchedule'] }] });
  const taint = (key, value) => ({ key, value, effect: 'NoSchedule' });
  const object = {
    metadata: { resourceVersion: '7' },
    spec: { taints: ['old', 'kept', 'theirs'].map((key) => taint(key, 'old')) },
  };
  const former = { labels: ['old', 'kept'], taints: ['old:NoSchedule', 'kept:NoSchedule'] };
  expect(marksPatch(object, inputs, inputs.topology.nodes[1], former)).toEqual({
    metadata: { resourceVersion: '7', labels: { old: null, kept: 'new', 'slipway/pool': 'a' } },
    spec: { taints: [taint('theirs', 'old'), taint('kept', 'new')] },
  });
});

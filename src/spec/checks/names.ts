import { errorAt, type Finding, type Path } from '../findings.ts';
import { balancerName, nodesOf } from '../nodes.ts';
import { machineOrigin, premisesOf } from '../providers.ts';
import { maxHostName, maxNodes } from '../rules.ts';
import { countNodes, type Subject } from './subject.ts';

const reservedPools = ['control-plane', 'external-load-balancer'];

export function* checkNames({ spec, trusts, nameOf }: Subject): Generator<Finding> {
  const total = countNodes(spec);
  if (total > maxNodes) {
    const largest = spec.pools.reduce((most, pool) => (pool.count > most.count ? pool : most));
    const message = `The cluster has too many nodes: the limit is ${maxNodes}. Give it fewer.`;
    yield errorAt(['pools', spec.pools.indexOf(largest), 'count'], 'too-many-nodes', message);
  }
  const excess = balancerName(spec.name).length - maxHostName;
  if (spec.controlPlane.count > 1 && excess > 0 && machineOrigin(spec) === 'local') {
    const message = `The name has ${spec.name.length} characters, and with several control planes the limit is ${spec.name.length - excess}. Shorten it.`;
    yield errorAt(['name'], 'invalid-name', message);
  }
  const pools = new Map<string, Path>();
  const owners = new Map(
    nodesOf({ ...spec, pools: [] })
      .filter(({ host }) => !host?.name)
      .map(({ name }) => [name, 'the control plane']),
  );
  for (const [index, pool] of spec.pools.entries()) {
    const path: Path = ['pools', index, 'name'];
    if (!trusts(path)) continue;
    if (reservedPools.includes(pool.name)) {
      yield errorAt(
        path,
        'reserved-name',
        `slipway keeps the name ${pool.name} for its own machines. Rename the pool.`,
      );
      continue;
    }
    const twin = pools.get(pool.name);
    if (twin) {
      yield errorAt(
        path,
        'duplicate-name',
        `${nameOf(twin)} is also called ${pool.name}. Give each pool its own name.`,
      );
      continue;
    }
    pools.set(pool.name, ['pools', index]);
    // On bare metal, nodes have their hosts' names.
    if (total > maxNodes || premisesOf(spec) === 'baremetal') continue;
    const names = nodesOf({ ...spec, pools: [pool] })
      .filter(({ role, host }) => role === 'worker' && !host?.name)
      .map(({ name }) => name);
    const long = names.find((name) => name.length > maxHostName);
    if (long && trusts(['name'])) {
      const message = `The node name ${long} has ${long.length} characters, and the limit is ${maxHostName}. Shorten the name of the pool or the cluster.`;
      yield errorAt(path, 'invalid-name', message);
    }
    const taken = names.find((name) => owners.has(name));
    if (taken) {
      const message = `Both ${owners.get(taken)} and the pool ${pool.name} have a node called ${taken}. Rename the pool.`;
      yield errorAt(path, 'duplicate-name', message);
    }
    for (const name of names) owners.set(name, `the pool ${pool.name}`);
  }
}

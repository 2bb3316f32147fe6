// The specs that a cluster passes through on its way to a changed config.
import { podRanges } from '../../assets/pod-network.ts';
import { offsetsOf, topologyOf } from '../../assets/topology.ts';
import { namedNodes } from '../../spec/cloud.ts';
import { hostIdentity, nodesOf, usualName } from '../../spec/nodes.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterSpec, Host, NodeGroup } from '../../spec/spec.ts';
import { withHostsOfLeavers } from './listed-hosts.ts';

function mapGroups(spec: ClusterSpec, change: <G extends NodeGroup>(group: G, pool: string) => G): ClusterSpec {
  return {
    ...spec,
    controlPlane: change(spec.controlPlane, 'control-plane'),
    pools: spec.pools.map((pool) => change(pool, pool.name)),
  };
}

function groupIn(spec: ClusterSpec, pool: string): NodeGroup | undefined {
  return pool === 'control-plane' ? spec.controlPlane : spec.pools.find(({ name }) => name === pool);
}

/** Gives each host its node's name: the one that it has in `stored`, or else the first usual one that is free. A cloud's addresses stay. */
export function withHostsNamed(wanted: ClusterSpec, stored: ClusterSpec): ClusterSpec {
  const present = nodesOf(stored);
  const taken = new Set([...present.map(({ name }) => name), ...nodesOf(wanted).map(({ host }) => host?.name)]);
  const onHost = new Map(present.flatMap((node) => (node.host ? [[hostIdentity(node.host), node]] : [])));
  const freeName = (pool: string): string => {
    const { numbered } = wanted.pools.find(({ name }) => name === pool) ?? {};
    const nameAt = (index: number): string => usualName(wanted.name, pool, index, numbered);
    let index = 0;
    while (taken.has(nameAt(index))) index++;
    taken.add(nameAt(index));
    return nameAt(index);
  };
  const named = (host: Host, pool: string): Host => {
    const node = onHost.get(hostIdentity(host));
    return { ...host, name: host.name ?? node?.name ?? freeName(pool), address: node?.host?.address ?? host.address };
  };
  const spec = { ...wanted, addresses: addressesInUse(stored) };
  return mapGroups(spec, (group, pool) => ({ ...group, hosts: group.hosts?.map((host) => named(host, pool)) }));
}

function addressesInUse(spec: ClusterSpec): ClusterSpec['addresses'] {
  const names = new Set(namedNodes(spec).map(({ name }) => name));
  const nodes = Object.entries(spec.addresses?.nodes ?? {}).filter(([name]) => names.has(name));
  return spec.addresses && { ...spec.addresses, nodes: Object.fromEntries(nodes) };
}

/** Notes where every local node of `spec` is: as in `earlier`, or at a place that no node of `earlier` has. */
export function placed(spec: ClusterSpec, earlier: ClusterSpec, seenRanges: Map<string, string[]>): ClusterSpec {
  if (machineOrigin(spec) !== 'local') return spec;
  const planned = podRanges({ spec: earlier, topology: topologyOf(earlier) });
  const placementOf = (one: ClusterSpec): ClusterSpec['placement'] =>
    Object.fromEntries(
      [...offsetsOf(one)].map(([name, offset]) => [
        name,
        { offset, podRanges: seenRanges.get(name) ?? planned.get(name) ?? [] },
      ]),
    );
  return { ...spec, placement: placementOf({ ...spec, placement: placementOf(earlier) }) };
}

/**
 * `wanted`, with the nodes of `stored` that it lacks at the ends of their groups. New nodes come before old ones go,
 * and a record must name every machine that may exist. Those that leave publish no ports, which others may now have.
 */
export function withLeavers(wanted: ClusterSpec, stored: ClusterSpec): ClusterSpec {
  const staying = new Set(nodesOf(wanted).map(({ name }) => name));
  const leavers = namedNodes(stored).filter(({ name }) => !staying.has(name));
  const dropped = stored.pools.filter(
    ({ name }) => !groupIn(wanted, name) && leavers.some(({ pool }) => pool === name),
  );
  const emptied = dropped.map((pool) => ({ ...pool, count: 0, hosts: undefined }));
  const provider = withHostsOfLeavers(wanted, stored, leavers);
  return mapGroups({ ...wanted, provider, pools: [...wanted.pools, ...emptied] }, (group, pool) => {
    const own = leavers.filter((node) => node.pool === pool);
    if (own.length === 0) return group;
    const hosts = own.flatMap(({ name, host }) => (host ? [{ ...host, name }] : []));
    return {
      ...group,
      count: group.count + own.length,
      ports: group.count === 0 ? [] : group.ports,
      nodes: group.nodes?.slice(0, group.count),
      hosts: hosts.length > 0 ? [...(group.hosts ?? []), ...hosts] : group.hosts,
    };
  });
}

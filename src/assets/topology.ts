import { apiPort, familiesOf, nodeSubnetOffsets, serviceSubnetOffsets, splitEndpoint } from '../spec/addresses.ts';
import { namedNodes, selfScalingPools } from '../spec/cloud.ts';
import { balancerName, type NodeSpec, nodesOf } from '../spec/nodes.ts';
import { machineOrigin } from '../spec/providers.ts';
import type { ClusterSpec, Networking } from '../spec/spec.ts';
import { addressAt, hostAndPort, parseSubnets } from '../spec/subnet.ts';

export { apiPort };

/** A place on the machines' network. */
export interface Place {
  /** Of the cluster's primary family. */
  address: string;
  /** There is one whatever the cluster's families. */
  ipv4: string;
  ipv6: string | undefined;
}

export interface PlacedNode extends NodeSpec, Place {}

/**
 * Every address of a cluster, which follow from its spec alone.
 * A node whose machine has yet to boot by itself has the address that it would have in a rehearsal.
 */
export interface Topology {
  gateway: Place;
  /** Without those of self-scaling pools, whose names and addresses the cloud chooses. */
  nodes: PlacedNode[];
  controlPlanes: [PlacedNode, ...PlacedNode[]];
  /** Stands in front of several control planes. */
  balancer: (Place & { name: string }) | undefined;
  /** Where nodes reach the API. The addresses are a DNS name if that is all that is known of the user's balancer. */
  api: Place & { name: string; port: number };
  apiServiceAddress: string;
  dnsServiceAddress: string;
}

function addressesAt(ranges: string, offset: number): string[] {
  return parseSubnets(ranges).map((subnet) => addressAt(subnet, offset));
}

function placeOf(networking: Networking, [ipv4 = '', ipv6]: string[]): Place {
  return { address: ipv6 && familiesOf(networking)[0] === 'ipv6' ? ipv6 : ipv4, ipv4, ipv6 };
}

function placeAt(networking: Networking, offset: number): Place {
  return placeOf(networking, addressesAt(networking.nodeSubnet, offset));
}

/** The endpoint that the config names, or a cloud's balancer, if there is either. */
function namedEndpoint({ networking: { apiServer }, addresses }: ClusterSpec): Topology['api'] | undefined {
  const named = apiServer.endpoint === undefined ? undefined : splitEndpoint(apiServer.endpoint);
  const address = addresses?.api ?? apiServer.virtualAddress ?? apiServer.endpointAddress ?? named?.host;
  if (address === undefined) return undefined;
  return { name: named?.host ?? address, port: named?.port ?? apiPort, address, ipv4: address, ipv6: undefined };
}

/** Where each node lies in the node subnet: where it was placed, or else at the first free place for its role. */
export function offsetsOf(spec: ClusterSpec): Map<string, number> {
  const placed = new Map(Object.entries(spec.placement ?? {}).map(([name, { offset }]) => [name, offset]));
  const taken = new Set(placed.values());
  const next: Record<NodeSpec['role'], number> = { ...nodeSubnetOffsets };
  const takeFree = (role: NodeSpec['role']): number => {
    while (taken.has(next[role])) next[role]++;
    return next[role]++;
  };
  return new Map(nodesOf(spec).map(({ name, role }) => [name, placed.get(name) ?? takeFree(role)]));
}

export function topologyOf(spec: ClusterSpec): Topology {
  const { networking } = spec;
  const offsets = offsetsOf(spec);
  const isLocal = machineOrigin(spec) === 'local';
  const nodes = namedNodes(spec).map((node) => {
    const given = isLocal ? undefined : (node.host?.address ?? spec.addresses?.nodes[node.name]);
    const offset = offsets.get(node.name) ?? 0;
    return { ...node, ...(given ? placeOf(networking, given.split(',')) : placeAt(networking, offset)) };
  });
  const [first, ...others] = nodes.filter(({ role }) => role === 'control-plane');
  if (!first) throw new RangeError('a cluster needs a control plane');
  const balancer =
    isLocal && others.length > 0
      ? { name: balancerName(spec.name), ...placeAt(networking, nodeSubnetOffsets.balancer) }
      : undefined;
  const [apiServiceAddress = ''] = addressesAt(networking.serviceSubnet, serviceSubnetOffsets.api);
  const [dnsServiceAddress = ''] = addressesAt(networking.serviceSubnet, serviceSubnetOffsets.dns);
  return {
    gateway: placeAt(networking, nodeSubnetOffsets.gateway),
    nodes,
    controlPlanes: [first, ...others],
    balancer,
    api: (isLocal ? undefined : namedEndpoint(spec)) ?? { ...(balancer ?? first), port: apiPort },
    apiServiceAddress,
    dnsServiceAddress,
  };
}

/** Whether workloads have somewhere to run besides the control planes. */
export function hasWorkers({ spec, topology }: { spec: ClusterSpec; topology: Topology }): boolean {
  return topology.nodes.some(({ role }) => role === 'worker') || selfScalingPools(spec).some(({ count }) => count > 0);
}

/** All that a machine has, whether or not Kubernetes is told of them. */
export function addressesOf({ ipv4, ipv6 }: Place): string[] {
  return ipv6 ? [ipv4, ipv6] : [ipv4];
}

export function apiUrl({ address, port = apiPort }: { address: string; port?: number }): string {
  return `https://${hostAndPort(address, port)}`;
}

/** Where users reach the API of a cluster that is not local: by its name, if it has one. */
export function publicApiUrl(spec: ClusterSpec): string {
  const { api } = topologyOf(spec);
  if (spec.addresses?.public?.name) return apiUrl({ address: spec.addresses.public.name });
  return apiUrl(spec.networking.apiServer.endpoint === undefined ? api : { address: api.name, port: api.port });
}

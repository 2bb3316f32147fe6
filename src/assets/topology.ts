import { nodeSubnetOffsets, serviceSubnetOffsets } from '../spec/addresses.ts';
import { balancerName, type NodeSpec, nodesOf } from '../spec/nodes.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { addressAt, parseSubnet } from '../spec/subnet.ts';

export const apiPort = 6443;

export interface PlacedNode extends NodeSpec {
  address: string;
}

/** Every address of a cluster, which follow from its spec alone. */
export interface Topology {
  gateway: string;
  nodes: PlacedNode[];
  controlPlanes: [PlacedNode, ...PlacedNode[]];
  /** Stands in front of several control planes. */
  balancer: { name: string; address: string } | undefined;
  /** Where nodes reach the API. */
  apiAddress: string;
  apiServiceAddress: string;
  dnsServiceAddress: string;
}

export function topologyOf(spec: ClusterSpec): Topology {
  const onNodeSubnet = (offset: number): string => addressAt(parseSubnet(spec.networking.nodeSubnet), offset);
  const services = parseSubnet(spec.networking.serviceSubnet);
  const next: Record<NodeSpec['role'], number> = { ...nodeSubnetOffsets };
  const nodes = nodesOf(spec).map((node) => ({ ...node, address: onNodeSubnet(next[node.role]++) }));
  const [first, ...others] = nodes.filter(({ role }) => role === 'control-plane');
  if (!first) throw new RangeError('a cluster needs a control plane');
  const balancer =
    others.length > 0
      ? { name: balancerName(spec.name), address: onNodeSubnet(nodeSubnetOffsets.balancer) }
      : undefined;
  return {
    gateway: onNodeSubnet(nodeSubnetOffsets.gateway),
    nodes,
    controlPlanes: [first, ...others],
    balancer,
    apiAddress: (balancer ?? first).address,
    apiServiceAddress: addressAt(services, serviceSubnetOffsets.api),
    dnsServiceAddress: addressAt(services, serviceSubnetOffsets.dns),
  };
}

export function apiUrl(address: string): string {
  return `https://${address}:${apiPort}`;
}

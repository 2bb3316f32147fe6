import type { Networking } from './spec.ts';
import { cidrOf, type Family, overlap, parseSubnet, parseSubnets, pieceOf, type Subnet } from './subnet.ts';

/** Where things lie in the node subnet. Fixed places let certificates be made before any machine. */
export const nodeSubnetOffsets = { gateway: 1, balancer: 2, 'control-plane': 10, worker: 20 } as const;

export const apiPort = 6443;
/** Where a cloud's balancers ask a control plane, over plain HTTP, whether its API is ready. */
export const apiReadiness = { port: 6080, path: '/cgi-bin/readyz' } as const;
/** Where control planes serve the bundle to machines that boot by themselves. */
export const bundlePort = 22623;

/** Where kubeadm expects these in the Service subnet. */
export const serviceSubnetOffsets = { api: 1, dns: 10 } as const;

export const everywhere = { ipv4: '0.0.0.0/0', ipv6: '::/0' } as const;

/** The same as kind's. */
export const defaultSubnets = {
  podSubnet: { ipv4: '10.244.0.0/16', ipv6: 'fd00:10:244::/56' },
  serviceSubnet: { ipv4: '10.96.0.0/16', ipv6: 'fd00:10:96::/112' },
} as const;

/** Default node subnets are cut from these. */
const nodeSubnetPools = {
  ipv4: { prefix: 22, pools: ['10.213.0.0/16', '172.29.0.0/16', '192.168.208.0/20'] },
  ipv6: { prefix: 64, pools: ['fd00:10:213::/58', 'fd53:10:213::/58', 'fdd5:10:213::/58'] },
} as const;

const maxChoices = 64;

type Taken = Pick<Networking, 'podSubnet' | 'serviceSubnet'>;

/** Where the host finds a port that is published on `address`, which may stand for all of its own. */
export function reachedAt(address: string): string {
  return { '0.0.0.0': '127.0.0.1', '::': '::1' }[address] ?? address;
}

/** Reads `host`, `host:port` or `[IPv6]:port`. */
export function splitEndpoint(endpoint: string): { host: string; port: number | undefined } {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*))(?::(\d+))?$/.exec(endpoint) ?? [];
  return { host: bracketed ?? plain ?? endpoint, port: port === undefined ? undefined : Number(port) };
}

/** The families of pods and Services, the primary one first. */
export function familiesOf({ serviceSubnet }: Pick<Networking, 'serviceSubnet'>): Family[] {
  return parseSubnets(serviceSubnet).map(({ family }) => family);
}

export function machineFamilies(ipFamily: Networking['ipFamily']): Family[] {
  return ipFamily === 'ipv4' ? ['ipv4'] : ['ipv4', 'ipv6'];
}

/** When none is free, all are given, and the check for overlaps asks the user for another. */
export function freeNodeSubnets(family: Family, { podSubnet, serviceSubnet }: Taken): string[] {
  const { prefix, pools } = nodeSubnetPools[family];
  const cut = (pool: Subnet): Subnet[] =>
    Array.from({ length: 2 ** (prefix - pool.prefix) }, (_, index) => pieceOf(pool, prefix, index));
  const all = pools.map(parseSubnet).flatMap(cut);
  const taken = [podSubnet, serviceSubnet].flatMap(parseSubnets);
  const free = all.filter((subnet) => !taken.some((other) => overlap(subnet, other)));
  return (free.length > 0 ? free : all).slice(0, maxChoices).map(cidrOf);
}

/**
 * The values that `nodeSubnet` may take where clusters cannot share a range, its present one first.
 * Only the default has alternatives.
 */
export function nodeSubnetChoices(networking: Networking): string[] {
  const lists = machineFamilies(networking.ipFamily).map((family) => freeNodeSubnets(family, networking));
  const length = Math.min(...lists.map((list) => list.length));
  const choices = Array.from({ length }, (_, index) => lists.map((list) => list[index]).join(','));
  return choices[0] === networking.nodeSubnet ? choices : [networking.nodeSubnet];
}

/** Every node has an address in it, whatever the cluster's family. */
export function ipv4NodeSubnet({ nodeSubnet }: Pick<Networking, 'nodeSubnet'>): string {
  return nodeSubnet.replace(/,.*/, '');
}

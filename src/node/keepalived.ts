// What keepalived is told. Each virtual address has a process of its own, so that stopping one moves no other.
import { createHash } from 'node:crypto';
import type { Place } from '../assets/topology.ts';
import type { Networking } from '../spec/spec.ts';
import { addressBits, type Family, familyOf, parseSubnet } from '../spec/subnet.ts';
import { scriptsFolder } from './scripts.ts';

/** One of VRRP's virtual routers, as a node stands for it. */
export interface VirtualRouter {
  /** Of its files. With `slipway-` before it, of its service. */
  name: string;
  address: string;
  family: Family;
  id: number;
  /** An address of the link that it is on. */
  near: string;
  /** One of our scripts and its arguments, which succeeds on a node that should have the address. */
  check: [string, ...string[]];
  /** Whether a node that fails the check may hold the address, until one passes it. */
  isAlwaysHeld: boolean;
}

export const ingressNames = { ipv4: 'ingress-ipv4', ipv6: 'ingress-ipv6' } as const;

function identityOf(address: string): Pick<VirtualRouter, 'address' | 'family' | 'id'> {
  const family = familyOf(address) ?? 'ipv4';
  const byte = family === 'ipv4' ? Number(address.split('.')[3]) : createHash('sha256').update(address).digest()[0];
  return { address, family, id: byte || 255 };
}

function ownAddress(node: Place, family: Family): string {
  return (family === 'ipv6' && node.ipv6) || node.ipv4;
}

/** The holder keeps the address until its API fails, as each move breaks connections. */
export function apiRouter({ apiServer: { virtualAddress } }: Networking, node: Place): VirtualRouter | undefined {
  if (virtualAddress === undefined) return undefined;
  const identity = identityOf(virtualAddress);
  const near = ownAddress(node, identity.family);
  return { name: 'keepalived', ...identity, near, check: ['api-ready.sh'], isAlwaysHeld: false };
}

/** Some node always holds each, since a Service may have it as an external address, which any node serves. */
export function ingressRouters(networking: Networking, node: Place): VirtualRouter[] {
  const api = apiRouter(networking, node);
  return (networking.ingress?.virtualAddresses ?? []).map(identityOf).map(({ address, family, id }) => ({
    name: ingressNames[family],
    address,
    family,
    // A control plane stands for both, and each would drop the other's adverts.
    id: api?.family === family && api.id === id ? (id % 255) + 1 : id,
    near: address,
    check: ['ingress-ready.sh', ownAddress(node, family)],
    isAlwaysHeld: true,
  }));
}

/** All nodes are equals, found by multicast, so none has to be told of another that comes or goes. */
export function keepalivedConfig({ address, id, check, isAlwaysHeld }: VirtualRouter): string {
  return `global_defs {
  script_user root
  enable_script_security
  vrrp_version 3
}
vrrp_script ready {
  script "${scriptsFolder}/${check.join(' ')}"
  interval 1
  timeout 4
  fall 3
  rise 1
  init_fail${isAlwaysHeld ? '\n  weight 50' : ''}
}
vrrp_instance address {
  state BACKUP${isAlwaysHeld ? '' : '\n  nopreempt'}
  interface %LINK%
  virtual_router_id ${id}
  advert_int 0.5
  virtual_ipaddress {
    ${address}
  }
  track_script {
    ready
  }
}
`;
}

export function filterTable({ name, family }: VirtualRouter): string {
  return `table ${family === 'ipv4' ? 'ip' : 'ip6'} slipway-${name}`;
}

/**
 * A link has only 255 ids, and keepalived yields to any advert with its own, whatever address that is for. So those for
 * other addresses are dropped. An advert has its id in the second byte, and its address from the ninth.
 */
export function advertFilter(router: VirtualRouter): string {
  const { address, family, id } = router;
  const bits = addressBits[family];
  const own = `0x${parseSubnet(`${address}/${bits}`).first.toString(16)}`;
  const table = filterTable(router);
  return `${table}
delete ${table}
${table} {
  chain adverts {
    type filter hook input priority filter
    meta l4proto 112 @th,8,8 ${id} @th,64,${bits} != ${own} counter drop
  }
}
`;
}

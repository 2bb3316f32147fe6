import { digestOf } from '../base/digest.ts';
import { addressAt, addressBits, cidrOf, type Family, type Subnet } from '../spec/subnet.ts';
import type { Peer } from './peers.ts';
import { directRoutes, type Routes } from './routes.ts';

export const tunnelDevice = 'slipway.vx';
const port = 4789;
const networkId = 213;

/** The bytes that VXLAN puts around a packet, by the family that carries it. */
export const tunnelOverhead = { ipv4: 50, ipv6: 70 } as const;

/** How a node reaches the other nodes' pods. */
export interface Paths {
  routes: Routes;
  /** The tunnel's far ends: from each node's MAC address to the address that its packets are sent to. */
  ends: Map<string, string>;
  /** From each gateway in the tunnel to its MAC address. */
  gateways: Map<string, string>;
}

/** Every node can work out every other's, so none need be published. */
export function macOf(address: string): string {
  const digits = digestOf(address).slice(0, 10);
  return `02${digits.replace(/../g, ':$&')}`;
}

/** The kernel refuses an IPv6 gateway that another device's route covers, but never a link-local one. */
function gatewayOf(range: Subnet, mac: string): string {
  if (range.family === 'ipv4') return addressAt(range, 0);
  return addressAt(
    { family: 'ipv6', first: (0xfe80n << 112n) + BigInt(`0x${mac.replaceAll(':', '')}`), prefix: 128 },
    0,
  );
}

/** Direct to the peers' addresses that are `onLink`, and for the rest through a tunnel over the `carrier` family. */
export function planPaths(peers: readonly Peer[], onLink: ReadonlySet<string>, carrier: Family): Paths {
  const routes = new Map([...directRoutes(peers)].filter(([, via]) => onLink.has(via)));
  const paths: Paths = { routes, ends: new Map(), gateways: new Map() };
  for (const { ranges, addresses } of peers) {
    const end = addresses[carrier];
    if (!end) continue;
    const mac = macOf(end);
    for (const range of ranges.filter((each) => !routes.has(cidrOf(each)))) {
      const gateway = gatewayOf(range, mac);
      routes.set(cidrOf(range), `${gateway} dev ${tunnelDevice} onlink`);
      paths.gateways.set(gateway, mac);
      paths.ends.set(mac, end);
    }
  }
  return paths;
}

/** For `ip`. Given at once, the MAC address is one that udev leaves alone. */
export function deviceArguments(address: string): string[] {
  const settings = `id ${networkId} dstport ${port} local ${address} nolearning`;
  return `link add ${tunnelDevice} address ${macOf(address)} type vxlan ${settings}`.split(' ');
}

/**
 * The node's own packets take these as their source: the first of its pod ranges, which no pod is given.
 * Replies then come back through the tunnel, as a router would drop them for having a pod's address.
 */
export function deviceAddresses(self: Peer): string[] {
  return self.ranges.map((range) => cidrOf({ ...range, prefix: addressBits[range.family] }));
}

/**
 * For nft. Whoever can send into the tunnel can pass for any pod, so only nodes may, and not on behalf of a pod,
 * whose packets they would give their own address.
 */
export function tunnelGuard(nodes: readonly Peer[], carrier: Family): string {
  const ip = carrier === 'ipv4' ? 'ip' : 'ip6';
  const table = `table ${ip} slipway-tunnel`;
  const addresses = `{ ${[...new Set(nodes.flatMap((node) => node.addresses[carrier] ?? []))].join(', ')} }`;
  // The network's id lies 96 bits behind the start of the UDP header.
  const isOurs = `udp dport ${port} @th,96,24 ${networkId}`;
  return `${table}
delete ${table}
${table} {
  chain input {
    type filter hook input priority filter
    ${isOurs} ${ip} saddr != ${addresses} drop
  }
  chain forward {
    type filter hook forward priority filter
    ${isOurs} ${ip} daddr ${addresses} drop
  }
}
`;
}

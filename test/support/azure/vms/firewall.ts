// The router's nftables rules: what Azure's network drops, and its balancers.
import { contains } from '../arm/basics.ts';
import { valuesOf } from '../arm/networks.ts';
import { internet, outboundAddress, platformAddress, publicRange } from './layout.ts';

const set = (items) => `{ ${[...new Set(items)].join(', ')} }`;
const outermost = (ranges) =>
  ranges.filter((range) => !ranges.some((other) => other !== range && contains(other, range)));
/** Marks a packet that went to a public address, whatever it has been turned into. */
const [viaInternet, direct] = ['meta mark 1', 'meta mark 0'];

const defaultRule = (direction, sourceAddressPrefix, destinationAddressPrefix, access = 'Allow') => ({
  ...{ direction, sourceAddressPrefix, destinationAddressPrefix, access },
  ...{ priority: 65_000, protocol: '*', sourcePortRange: '*', destinationPortRange: '*' },
});
const defaultRules = [
  defaultRule('Inbound', 'VirtualNetwork', 'VirtualNetwork'),
  defaultRule('Inbound', 'AzureLoadBalancer', '*'),
  defaultRule('Inbound', '*', '*', 'Deny'),
  defaultRule('Outbound', 'VirtualNetwork', 'VirtualNetwork'),
  defaultRule('Outbound', '*', 'Internet'),
  defaultRule('Outbound', '*', '*', 'Deny'),
];

/** A security group's rules for one direction. What it allows returns, as another group may yet deny it. */
function securityRules(rules, direction, virtualNetwork) {
  function places(rule, side, field) {
    const isRemote = (side === 'source') === (direction === 'Inbound');
    const tags = {
      '*': '',
      virtualnetwork: `${isRemote ? direct : ''} ip ${field} ${set(virtualNetwork)}`,
      internet: isRemote ? viaInternet : [],
      azureloadbalancer: `ip ${field} ${platformAddress}`,
    };
    return valuesOf(rule, `${side}AddressPrefix`).flatMap(
      (place) => tags[place.toLowerCase()] ?? `ip ${field} ${place}`,
    );
  }
  function ports(rule, side, field) {
    const ranges = valuesOf(rule, `${side}PortRange`);
    return ranges.includes('*') ? '' : `th ${field} ${set(ranges)}`;
  }
  const ordered = [...rules, ...defaultRules]
    .filter((rule) => rule.direction === direction)
    .sort((a, b) => a.priority - b.priority);
  return ordered.flatMap((rule) => {
    const protocol = rule.protocol === '*' ? '' : `meta l4proto ${rule.protocol.toLowerCase()}`;
    const verdict = rule.access === 'Allow' ? 'return' : 'counter drop';
    const rest = `${protocol} ${ports(rule, 'source', 'sport')} ${ports(rule, 'destination', 'dport')} ${verdict}`;
    return places(rule, 'source', 'saddr').flatMap((from) =>
      places(rule, 'destination', 'daddr').map((to) => `${from} ${to} ${rest}`),
    );
  });
}

const chain = (name, rules, hook) => [`chain ${name} {`, ...(hook ? [hook] : []), ...rules, '}'].join('\n');

function portChains(port, { ports, forwardings, operatorInside }) {
  const { bridge } = port.link;
  // The tag takes in the prefixes of the subnet's routes, which is what lets pods' packets in.
  const known = [
    ...port.spaces,
    ...port.routes.map((route) => route.addressPrefix),
    ...(operatorInside ? [internet.range] : []),
  ];
  const groups = (direction) => port.securityGroups.map((_, index) => `${bridge}_${direction}${index}`);
  const neighbours = ports.filter(({ networkId }) => networkId === port.networkId).map(({ link }) => link.bridge);
  const addressesOf = (test) => forwardings.filter(test).map(({ address }) => address);
  // Azure loses only those calls that it sends back to the caller. Losing all leaves nothing to luck.
  const own = addressesOf(({ isInternal, members }) => isInternal && members.some((member) => member.port === port));
  const closed = port.securityGroups.length === 0 ? addressesOf(({ isClosed }) => isClosed) : [];
  const dropCallsTo = (addresses) => addresses.map((address) => `ct original ip daddr ${address} counter drop`);
  return [
    ...['Inbound', 'Outbound'].flatMap((direction) =>
      groups(direction).map((name, index) =>
        chain(name, securityRules(port.securityGroups[index], direction, outermost(known))),
      ),
    ),
    chain(`from_${bridge}`, [
      ...dropCallsTo(own),
      `${direct} oifname != ${set([...neighbours, ...(operatorInside ? [`"${internet.bridge}"`] : [])])} counter drop`,
      ...groups('Outbound').map((name) => `jump ${name}`),
    ]),
    chain(`to_${bridge}`, [...dropCallsTo(closed), ...groups('Inbound').map((name) => `jump ${name}`), 'accept']),
  ];
}

function translation({ address, protocol, from, to, members }) {
  if (members.length === 0) return [];
  if (!protocol) return `ip daddr ${address} dnat to ${members[0].address}`;
  const choices = set(members.map((member, index) => `${index} : ${member.address}`));
  return `ip daddr ${address} ${protocol} dport ${from} dnat to numgen inc mod ${members.length} map ${choices} : ${to}`;
}

/** `isUp(probe, address)` says which members of a pool are sent anything. */
export function firewall(network, isUp) {
  const { ports, forwardings, operatorInside } = network;
  const each = (rule, some = ports) => some.map((port) => rule(port.link.bridge, port));
  const strict = ports.filter(({ forwards }) => !forwards);
  const established = 'ct state established,related accept';
  const toPorts = each((bridge) => `oifname ${bridge} jump to_${bridge}`);
  const forward = [
    ...each((bridge, { addresses }) => `iifname ${bridge} ip saddr != ${set(addresses)} counter drop`, strict),
    ...each((bridge, { addresses }) => `oifname ${bridge} ip daddr != ${set(addresses)} counter drop`, strict),
    established,
    'meta l4proto != { tcp, udp, icmp } counter drop',
    `ct original ip daddr ${publicRange} meta mark set 1`,
    ...(operatorInside ? [] : [`iifname "${internet.bridge}" ${direct} counter drop`]),
    ...each((bridge) => `iifname ${bridge} jump from_${bridge}`),
    ...toPorts,
    `oifname "${internet.bridge}" accept`,
  ];
  const live = forwardings.map((one) => ({
    ...one,
    members: one.members.filter(({ address }) => isUp(one.probe, address)),
  }));
  return [
    'table ip azure\ndelete table ip azure\ntable ip azure {',
    ...ports.flatMap((port) => portChains(port, network)),
    chain('forward', forward, 'type filter hook forward priority filter; policy drop;'),
    chain('probes', [established, ...toPorts], 'type filter hook output priority filter;'),
    chain('balancers', live.flatMap(translation), 'type nat hook prerouting priority dstnat;'),
    chain(
      'outbound',
      [`iifname != "${internet.bridge}" ${viaInternet} snat to ${outboundAddress}`],
      'type nat hook postrouting priority srcnat;',
    ),
    '}\n',
  ].join('\n');
}

import { randomInt } from 'node:crypto';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import { namedNodes } from '../../spec/cloud.ts';
import type { Role } from '../../spec/nodes.ts';
import type { CloudAddresses, ClusterSpec } from '../../spec/spec.ts';
import { addressAt, parseSubnet } from '../../spec/subnet.ts';
import { AddressBook, requireApart } from '../cloud/addresses.ts';
import type { DnsRecord } from '../cloud-machines.ts';
import type { GoogleCall } from './api/client.ts';
import { list, pathIn, type Resource, read } from './api/compute.ts';
import { balancerName } from './kinds/balancers.ts';
import type { Place } from './place.ts';

/** By the path of each subnet. Offline, those that are borrowed are not known. */
type Ranges = Map<string, string>;

const ownRanges = ({ gcp, subnets }: Place): Ranges => new Map(gcp.network ? [] : [[subnets.worker, gcp.networkRange]]);

function firstKnown(place: Place): CloudAddresses {
  return { public: place.isPublished ? { name: place.gcp.names?.api } : undefined, nodes: {} };
}

export function plannedAddresses(place: Place, spec: ClusterSpec): CloudAddresses {
  return assign(place, spec, spec.addresses ?? firstKnown(place), ownRanges(place), []);
}

/** `known`, with an address for all that lacks one and whose subnet is known. */
function assign(
  place: Place,
  spec: ClusterSpec,
  known: CloudAddresses,
  ranges: Ranges,
  taken: string[],
): CloudAddresses {
  const kept = [...ranges.values()].flatMap((range) => passedOver(place, range));
  const book = new AddressBook([known.api ?? [], Object.values(known.nodes), taken, kept].flat());
  const free = new Map([...ranges].map(([subnet, range]) => [subnet, book.fromTop(range)]));
  const next = (role: Role): string | undefined => free.get(place.subnets[role])?.next().value;
  const api = known.api ?? next('control-plane');
  const nodes = { ...known.nodes };
  for (const { name, role } of namedNodes(spec)) {
    const address = nodes[name] ?? next(role);
    if (address) nodes[name] = address;
  }
  return { ...known, api, nodes };
}

/**
 * Google keeps a subnet's last two addresses. In a Shared VPC, what other projects have cannot be seen, so each try
 * also begins at another place.
 */
function passedOver({ isSharedVpc }: Place, range: string): string[] {
  const subnet = parseSubnet(range);
  const size = 2 ** (32 - subnet.prefix);
  const count = 2 + (isSharedVpc ? randomInt(Math.min(size / 2, 4096)) : 0);
  return Array.from({ length: count }, (_, below) => addressAt(subnet, size - 1 - below));
}

/** With the subnets' ranges and what is in them. `instances` are all in the region. */
export async function settledAddresses(
  place: Place,
  spec: ClusterSpec,
  instances: readonly Resource[],
  call: GoogleCall,
): Promise<CloudAddresses> {
  const [ranges, reserved, frontends] = await Promise.all([
    place.gcp.network ? borrowedRanges(place, spec, call) : ownRanges(place),
    list(`${place.region}/addresses`, call),
    list(`${place.region}/forwardingRules`, call),
  ]);
  const held = [
    ...instances.flatMap(({ networkInterfaces = [] }) =>
      networkInterfaces.map((one) => [one.subnetwork, one.networkIP]),
    ),
    ...[...reserved, ...frontends].map(({ subnetwork, address, IPAddress }) => [subnetwork, address ?? IPAddress]),
  ];
  const taken = held.flatMap(([subnet = '', address]) => (ranges.has(subnet) && address) || []);

  // What an earlier run has made keeps its address.
  const names = new Set(namedNodes(spec).map(({ name }) => name));
  const machines = instances.filter((one) => place.isMarked(one) && names.has(one.name));
  const nodes = machines.flatMap(({ name, networkInterfaces }) => {
    const address = networkInterfaces?.[0]?.networkIP;
    return address ? [[name, address] as const] : [];
  });
  const known = spec.addresses ?? firstKnown(place);
  const api = known.api ?? reserved.find(({ name }) => name === balancerName(place, 'internal'))?.address;
  return assign(place, spec, { ...known, api, nodes: { ...Object.fromEntries(nodes), ...known.nodes } }, ranges, taken);
}

const subnetShape = z.object({ network: z.string().transform(pathIn), ipCidrRange: z.string() });

async function borrowedRanges(place: Place, spec: ClusterSpec, call: GoogleCall): Promise<Ranges> {
  const ranges: Ranges = new Map();
  for (const path of new Set(Object.values(place.subnets))) {
    const subnet = await read(path, subnetShape, call);
    if (subnet?.network !== place.network) {
      const fault = subnet ? `is in ${subnet.network}, not in ${place.network}` : 'does not exist';
      throw new SlipwayError('cloud-lacks', `The subnet ${path} ${fault}.`, {
        kind: 'infrastructure',
        hint: 'Check provider.gcp.network, and the region.',
      });
    }
    requireApart(spec, path, subnet.ipCidrRange);
    ranges.set(path, subnet.ipCidrRange);
  }
  return ranges;
}

export function recordsToMake({ gcp: { dns, names } }: Place, addresses: CloudAddresses): DnsRecord[] {
  if (dns !== 'user' || !names) return [];
  const pairs = [
    [names.api, addresses.public ? addresses.public.address : addresses.api],
    [names.internalApi, addresses.api],
  ] as const;
  return pairs.flatMap(([name, value]) => (value ? [{ name, type: 'A', value }] : []));
}

// The parts that the checks of vSphere and bare metal share.
import { counted } from '../../base/words.ts';
import { errorAt, type Finding, type Path, refusal } from '../findings.ts';
import { type StaticNetwork, withoutPrefix } from '../host-network.ts';
import { type Member, nodeAddressAmong } from '../premises.ts';
import { cidrOf, familyOf, holds, parseSubnet, parseSubnets } from '../subnet.ts';
import { idle } from './cloud.ts';
import type { Subject } from './subject.ts';
import { placedVirtualAddresses } from './virtual-addresses.ts';

export function* checkPremises({ spec, trusts }: Subject): Generator<Finding> {
  if (spec.architecture === 'arm64' && trusts(['architecture'])) {
    yield refusal(['architecture'], 'it makes only amd64 machines on vSphere and bare metal');
  }
  if (spec.networking.dnsSearch)
    yield idle(['networking', 'dnsSearch'], "here: a machine's own network settings count");
}

/** Whether the list has lost none of its items for being wrong. */
export function isWhole(path: Path, list: unknown[], { trusts }: Subject): boolean {
  return trusts([...path, list.length]);
}

/** With `isOptional`, a group may have no hosts at all. */
export function* checkMembers(at: Path, hosts: Member[], isOptional: boolean, subject: Subject): Generator<Finding> {
  const { spec, trusts, nameOf } = subject;
  const groups = [
    { name: 'control-plane', count: spec.controlPlane.count, path: ['controlPlane', 'count'] },
    ...spec.pools.map(({ name, count }, index) => ({ name, count, path: ['pools', index, 'count'] })),
  ];
  for (const [index, { role, pool }] of hosts.entries()) {
    if (role && (role === 'control-plane') !== (pool === 'control-plane')) {
      const message = `The role is ${role}, and the pool is ${pool}. Keep one of the two.`;
      yield errorAt([...at, index, 'pool'], 'invalid-value', message);
    } else if (pool !== 'worker' && !groups.some(({ name }) => name === pool)) {
      yield idle([...at, index, 'pool'], `while there is no pool ${pool}: the host is a spare`);
    }
  }
  const isSure = (index: number): boolean => trusts([...at, index, 'role']) && trusts([...at, index, 'pool']);
  if (!isWhole(at, hosts, subject) || !hosts.every((_, index) => isSure(index))) return;
  for (const { name, count, path } of groups) {
    const { length } = hosts.filter(({ pool }) => pool === name);
    if (length >= count || (isOptional && length === 0) || !trusts(path)) continue;
    const message = `${name} is to have ${counted(count, 'node')}, and ${nameOf(at)} has ${length} for it. Add hosts, or lower the count.`;
    yield errorAt(path, 'needs-hosts', message);
  }
}

/** Reports each item that has what an earlier one has. */
export function* checkDistinct(
  what: string,
  items: [Path, string | undefined][],
  { nameOf }: Subject,
  code = 'duplicate-host',
): Generator<Finding> {
  const owners = new Map<string, Path>();
  for (const [path, value] of items) {
    if (value === undefined) continue;
    const owner = owners.get(value);
    if (owner) yield errorAt(path, code, `${nameOf(owner)} has the same ${what}. Change one.`);
    else owners.set(value, path);
  }
}

export function* checkPassword(
  at: Path,
  login: Partial<Record<'password' | 'passwordFile' | 'passwordVariable', string | undefined>>,
): Generator<Finding> {
  const [first, ...others] = (['password', 'passwordFile', 'passwordVariable'] as const).filter((key) => login[key]);
  for (const key of others) yield idle([...at, key], `beside ${first}`);
}

export function* checkStaticNetwork(at: Path, network: StaticNetwork, subject: Subject): Generator<Finding> {
  const { addresses, gateway } = network;
  if (!isWhole([...at, 'addresses'], addresses, subject)) return;
  const families = addresses.map((address) => parseSubnet(address).family);
  const lacking = !families.includes('ipv4') ? 'IPv4' : !families.includes('ipv6') && 'IPv6';
  if (lacking === 'IPv4' || (lacking && subject.spec.networking.ipFamily !== 'ipv4')) {
    const message = `Every node of this cluster needs an ${lacking} address. Add one, with its prefix.`;
    yield errorAt([...at, 'addresses'], 'invalid-address', message);
  } else if (gateway) yield* checkGateway([...at, 'gateway'], gateway, addresses);
}

export function* checkGateway(path: Path, gateway: string, addresses: string[]): Generator<Finding> {
  if (addresses.map(withoutPrefix).includes(gateway)) {
    yield errorAt(path, 'invalid-address', `${gateway} is the machine's own address. Give its router's.`);
  } else if (![...addresses, 'fe80::/10'].some((address) => holds(parseSubnet(address), gateway))) {
    const message = `${gateway} is not on the link of ${addresses.join(' or ')}. Correct it, or the prefix.`;
    yield errorAt(path, 'invalid-address', message);
  }
}

export interface AddressedHost extends Member {
  path: Path;
  /** Each with its prefix. */
  addresses: [Path, string][];
  /** Whether it may get more from DHCP. */
  asksDhcp: boolean;
}

/** The hosts' static addresses, against each other and against the cluster's networks. */
export function* checkAddresses(hosts: AddressedHost[], subject: Subject): Generator<Finding> {
  const { spec, trusts, nameOf } = subject;
  const all = hosts
    .flatMap(({ addresses }) => addresses)
    .map(([path, one]): [Path, string] => [path, withoutPrefix(one)]);
  const virtual = placedVirtualAddresses(spec);
  yield* checkDistinct('address', all, subject);
  const inner = Object.entries({ podSubnet: "the pods'", serviceSubnet: "the Services'" } as const)
    .filter(([field]) => trusts(['networking', field]))
    .flatMap(([field, whose]) =>
      parseSubnets(spec.networking[field === 'podSubnet' ? field : 'serviceSubnet']).map((subnet) => ({
        whose,
        subnet,
      })),
    );
  for (const [path, address] of all) {
    const range = inner.find(({ subnet }) => holds(subnet, address));
    const twin = virtual.find((one) => one.address === address);
    if (range) {
      const message = `${address} lies in ${range.whose} range ${cidrOf(range.subnet)}. Give that another range.`;
      yield errorAt(path, 'overlapping-subnets', message);
    } else if (twin) {
      const message = `${address} is also ${nameOf(path)}. Give a spare address, which no machine has.`;
      yield errorAt(twin.path, 'invalid-endpoint', message);
    }
  }
  const api = virtual.find(({ path }) => path.includes('apiServer'));
  for (const { path, pool, addresses, asksDhcp } of hosts) {
    const [first] = addresses.filter(([, one]) => parseSubnet(one).family === 'ipv4');
    if (!first || asksDhcp) continue;
    const own = addresses.map(([, one]) => one);
    const links = own.map(parseSubnet).filter(({ family }) => api && family === familyOf(api.address));
    if (!nodeAddressAmong(own.map(withoutPrefix), spec)) {
      const message = `${withoutPrefix(first[1])} lies in no machine network, so the node would have no address. Correct one of the two.`;
      yield errorAt(first[0], 'invalid-address', message);
    } else if (api && pool === 'control-plane' && links[0] && !links.some((link) => holds(link, api.address))) {
      const message = `${api.address} is not on the link of ${nameOf(path)}, a control plane, which could not hold it. Give a spare address in ${cidrOf(links[0])}.`;
      yield errorAt(api.path, 'invalid-address', message);
    }
  }
}

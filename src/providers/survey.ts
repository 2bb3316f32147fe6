import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { run } from '../base/process.ts';
import { readResource } from '../base/resources.ts';
import { sectionsOf } from '../base/sections.ts';
import { installFolder } from '../release/layout.ts';
import type { Architecture } from '../release/target.ts';
import { machineFamilies } from '../spec/addresses.ts';
import { virtualAddressesOf } from '../spec/premises.ts';
import type { Networking } from '../spec/spec.ts';
import { addressAt, cidrOf, type Family, familyOf, holds, parseSubnet, parseSubnets } from '../spec/subnet.ts';
import { runInline } from './inline.ts';
import type { Machine, MachineTraits } from './provider.ts';

/** What a machine with a system of its own is like. */
export interface HostFacts {
  hostname: string;
  /** The same for two ways to one running machine. */
  identity: string;
  /** From os-release. `family` is its ID, then its ID_LIKE. */
  system: { name: string; family: string[]; variant: string | undefined };
  /** As `uname -m` has it. */
  processor: string;
  architecture: Architecture | undefined;
  systemd: boolean;
  missingPrograms: string[];
  cgroupVersion: 1 | 2;
  userNamespace: boolean;
  openFiles: number;
  cpus: number;
  memoryBytes: number;
  /** For /opt/slipway, then for containerd's data. */
  disks: { mountPoint: string; bytes: number; freeBytes: number }[];
  /** How far its clock is ahead of this process's, at the least. */
  clockSkewSeconds: number;
  selinux: 'enforcing' | 'permissive' | undefined;
  firewall: string | undefined;
  /** /etc/resolv.conf names only resolvers on the loopback. */
  hasStubResolver: boolean;
  /** Where the resolvers behind that stub are named, if that is known. */
  resolvConf: string | undefined;
  /** Those that other machines could reach, the one for its default route first. */
  addresses: HostAddress[];
  listening: { tcp: number[]; udp: number[] };
  /** Which of containerd, kubelet and crio run. */
  running: string[];
  /** Paths that a node or a container runtime has left, and all that is in /opt/slipway. */
  leftovers: string[];
  cniConfigs: string[];
  /** The id of the cluster that has claimed it. */
  owner: string | undefined;
}

export interface HostAddress {
  address: string;
  /** The range that it reaches with no router. */
  link: string | undefined;
}

export async function surveyHost(machine: Machine, task: Task): Promise<HostFacts> {
  const asked = Date.now();
  const call = { script: 'survey.sh', purpose: `look at ${machine.name}`, failure: 'infrastructure' } as const;
  const report = await runInline(machine, call, task);
  return readSurvey(report, { asked, answered: Date.now() });
}

export function readSurvey(report: string, { asked, answered }: { asked: number; answered: number }): HostFacts {
  const lines = sectionsOf(report);
  const rows = (name: string): string[][] => lines(name).map((line) => line.split(/\s+/));
  const first = (name: string): string => lines(name)[0] ?? '';
  const release = (key: string): string | undefined =>
    lines('os')
      .findLast((line) => line.startsWith(`${key}=`))
      ?.replace(/^\w+=["']?|["']$/g, '');
  const ports = (name: string): number[] => [
    ...new Set(rows(name).map(([, local = '']) => Number.parseInt(local.slice(-4), 16))),
  ];
  const clock = Number(first('clock'));
  const resolvers = rows('resolvers').map(([, address = '']) => address);
  const hasStubResolver = resolvers.length > 0 && resolvers.every((address) => /^(127\.|::1$)/.test(address));
  return {
    hostname: first('hostname'),
    identity: lines('identity').join(' '),
    system: {
      name: release('PRETTY_NAME') ?? 'an unknown system',
      family: `${release('ID') ?? ''} ${release('ID_LIKE') ?? ''}`.split(' ').filter(Boolean),
      variant: release('VARIANT_ID'),
    },
    processor: first('machine'),
    architecture: ({ x86_64: 'amd64', aarch64: 'arm64' } as const)[first('machine')],
    systemd: lines('present').includes('/run/systemd/system'),
    missingPrograms: lines('absent'),
    cgroupVersion: lines('present').includes('/sys/fs/cgroup/cgroup.controllers') ? 2 : 1,
    userNamespace: rows('uid-map').some(([, , count]) => count !== '4294967295'),
    openFiles: Math.min(1_048_576, Number(rows('limits')[0]?.[4]) || Number.POSITIVE_INFINITY),
    cpus: Number(first('cpus')),
    memoryBytes: Number(rows('memory')[0]?.[1]) * 1024,
    disks: rows('disk').map((row) => ({
      mountPoint: row.at(-1) ?? '/',
      bytes: Number(row.at(-5)) * 1024,
      freeBytes: Number(row.at(-3)) * 1024,
    })),
    clockSkewSeconds: clock - Math.min(Math.max(clock, Math.floor(asked / 1000)), Math.floor(answered / 1000)),
    selinux: ({ 1: 'enforcing', 0: 'permissive' } as const)[first('selinux')],
    firewall: lines('firewalls')[0],
    hasStubResolver,
    resolvConf: hasStubResolver ? lines('upstream')[0] : undefined,
    addresses: readAddresses(rows),
    listening: { tcp: ports('tcp'), udp: ports('udp') },
    running: [...new Set(lines('running'))],
    leftovers: lines('leftovers').filter((path) => !path.endsWith('/lost+found')),
    cniConfigs: lines('cni'),
    owner: lines('owner')[0],
  };
}

function readAddresses(rows: (section: string) => string[][]): HostAddress[] {
  const dotted = (littleEndian = ''): string => Buffer.from(littleEndian, 'hex').reverse().join('.');
  const bitsIn = (mask = '0'): number => Number.parseInt(mask, 16).toString(2).replaceAll('0', '').length;
  const routes = rows('routes')
    .slice(1)
    .map(([device, destination, gateway, , , , metric, mask]) => ({
      device,
      range: `${dotted(destination)}/${bitsIn(mask)}`,
      isDirect: Number(`0x${gateway}`) === 0,
      metric: Number(metric),
    }))
    .sort((a, b) => a.metric - b.metric);
  const isDefault = ({ range }: { range: string }): boolean => range === '0.0.0.0/0';
  const links = routes.filter((route) => route.isDirect && !isDefault(route));

  const trie = rows('trie');
  const locals = trie.flatMap((row, at) =>
    row.join(' ') === '/32 host LOCAL' ? (trie.slice(0, at).findLast(([mark]) => mark === '|--')?.[1] ?? []) : [],
  );
  const ipv4 = [...new Set(locals)]
    .filter((address) => !/^(127|169\.254)\./.test(address))
    .map((address) => {
      const route = links.find(({ range }) => isWithin(address, range));
      return { address, link: route?.range, device: route?.device };
    });
  // Of global scope, and neither temporary (0x01), a duplicate (0x08) nor deprecated (0x20).
  const ipv6 = rows('addresses6')
    .filter(([, , , scope, flags]) => scope === '00' && (Number(`0x${flags}`) & 0x29) === 0)
    .map(([digits = '', , prefix, , , device]) => {
      const address = addressAt({ family: 'ipv6', first: BigInt(`0x${digits}`), prefix: 128 }, 0);
      return { address, link: cidrOf(parseSubnet(`${address}/${Number(`0x${prefix}`)}`)), device };
    });

  const sources = rows('sources').flatMap((words) => words.filter((_, at) => words[at - 1] === 'src'));
  const wayOut = routes.find(isDefault)?.device;
  const rank = ({ address, device }: { address: string; device: string | undefined }): number =>
    (sources.includes(address) ? 2 : 0) + (wayOut !== undefined && device === wayOut ? 1 : 0);
  return [...ipv4, ...ipv6].sort((a, b) => rank(b) - rank(a)).map(({ address, link }) => ({ address, link }));
}

export function isOnLinkOf({ addresses }: HostFacts, address: string): boolean {
  return addresses.some(({ link }) => link && isWithin(address, link));
}

/** Asks a machine that is on the address's link. */
export async function isAddressInUse(neighbour: Machine, address: string, task: Task): Promise<boolean> {
  const probe = neighbour.wrap(['bash', '-c', await readResource('address-in-use.sh'), 'bash', address]);
  return (await run(probe, { task, env: neighbour.env, purpose: `look for ${address}` })) !== '';
}

export function isWithin(address: string, ranges: string): boolean {
  return parseSubnets(ranges).some((range) => holds(range, address));
}

/** Where hosts differ in `resolvConf`, each has a link here to its own. */
const resolvConfLink = `${installFolder}/resolv.conf`;

/** What holds for all of these hosts. */
export function traitsOf(hosts: readonly HostFacts[]): MachineTraits {
  const least = (key: 'openFiles' | 'cpus' | 'memoryBytes'): number => Math.min(...hosts.map((host) => host[key]));
  const resolvConfs = new Set(hosts.map(({ resolvConf }) => resolvConf));
  return {
    ownSystem: true,
    userNamespace: hosts.some(({ userNamespace }) => userNamespace),
    cgroupVersion: hosts.every(({ cgroupVersion }) => cgroupVersion === 2) ? 2 : 1,
    resolvConf: resolvConfs.size > 1 ? resolvConfLink : [...resolvConfs][0],
    routedFromHost: true,
    openFiles: least('openFiles'),
    visibleCpus: least('cpus'),
    visibleMemoryBytes: least('memoryBytes'),
  };
}

/** The address that a host's node takes, as `Host.address` spells it. It is never a virtual one. */
export function addressOf(host: HostFacts, networking: Networking): string {
  const { machineSubnets = [], podSubnet, serviceSubnet, ipFamily } = networking;
  const virtual = virtualAddressesOf({ networking });
  const pick = (family: Family): string => {
    const all = host.addresses
      .map(({ address }) => address)
      .filter((address) => familyOf(address) === family && !virtual.includes(address));
    const ranges = machineSubnets.filter((range) => parseSubnet(range).family === family).join(',');
    const fitting = all.filter((address) => !ranges || isWithin(address, ranges));
    // A node that runs has addresses in the cluster's own ranges too.
    const chosen = fitting.find((address) => !isWithin(address, `${podSubnet},${serviceSubnet}`)) ?? fitting[0];
    if (chosen) return chosen;
    const wanted = `no ${family === 'ipv4' ? 'IPv4' : 'IPv6'} address${ranges && ` in ${ranges}`}`;
    const others = all.length > 0 ? `, only ${all.join(', ')}` : '';
    throw new SlipwayError('host-address', `${host.hostname} has ${wanted}${others}.`, { kind: 'infrastructure' });
  };
  return machineFamilies(ipFamily).map(pick).join(',');
}

/** For files that are made before any host has answered. */
export const assumedTraits: MachineTraits = {
  ownSystem: true,
  userNamespace: false,
  cgroupVersion: 2,
  routedFromHost: true,
  openFiles: 1_048_576,
  visibleCpus: 2,
  visibleMemoryBytes: 4 * 2 ** 30,
};

import type { Problem } from '../../base/errors.ts';
import { someOf } from '../../base/words.ts';
import type { Role } from '../../spec/nodes.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { familyOf } from '../../spec/subnet.ts';
import { type HostFacts, isWithin } from '../survey.ts';

/** A host that has been looked at, and what it is meant for. */
export interface Candidate {
  target: string;
  role: Role;
  facts: HostFacts;
  /** Its node's, unless it has none that would do. */
  addresses: string[];
}

/** Its message speaks of "it", and is shown after the host's name. */
export type Remark = Pick<Problem, 'severity' | 'code' | 'message'>;

const error = (code: string, message: string): Remark => ({ severity: 'error', code, message });
const warning = (code: string, message: string): Remark => ({ severity: 'warning', code, message });

const gibibyte = 2 ** 30;
const inGibibytes = (bytes: number): string => `${(bytes / gibibyte).toFixed(1)} GiB`;

/** The first is kubeadm's. */
const leastMemory: Record<Role, number> = { 'control-plane': 1700 * 2 ** 20, worker: 0.7 * gibibyte };
const leastDisk = 2 * gibibyte;
/** The kubelet's default for the disk that holds images. In a container, it is turned off. */
const evictionShare = 0.15;
const vxlanPort = 4789;

/** All that speaks against a host, alone or beside the others of `all`. */
export function checkCandidate(host: Candidate, all: Candidate[], spec: ClusterSpec, clusterId: string): Remark[] {
  return [
    ...checkSystem(host.facts),
    ...checkLikeness(host, all, spec),
    ...checkClock(host.facts),
    ...checkAddresses(host, spec),
    ...checkGuards(host, spec),
    ...(host.facts.owner === clusterId ? [] : [...checkRoom(host), ...checkVacancy(host, spec)]),
  ];
}

export function* checkSystem(facts: HostFacts): Generator<Remark> {
  const { name, family, variant } = facts.system;
  const isKnown =
    family.some((id) => ['debian', 'ubuntu', 'rhel', 'centos'].includes(id)) ||
    (family.includes('fedora') && variant === 'coreos');
  const supported = 'Debian, Ubuntu, the RHEL family and Fedora CoreOS';
  if (!facts.systemd) yield error('host-no-systemd', `It runs ${name} without systemd. slipway supports ${supported}.`);
  else if (!isKnown) yield warning('host-unsupported', `It runs ${name}. slipway supports ${supported}.`);
  if (!facts.architecture)
    yield error('host-architecture', `Its processor is ${facts.processor}. slipway supports x86_64 and aarch64.`);
  if (facts.hasStubResolver && !facts.resolvConf) {
    const message =
      'Its /etc/resolv.conf names only the loopback, so pods cannot look up outside names. Name a resolver that they can reach.';
    yield warning('host-resolver', message);
  }
  if (facts.missingPrograms.length > 0)
    yield error('host-program-missing', `It lacks ${facts.missingPrograms.join(', ')}. Install that.`);
}

function* checkLikeness(host: Candidate, all: Candidate[], spec: ClusterSpec): Generator<Remark> {
  const { architecture, cgroupVersion, identity } = host.facts;
  const earlier = all.slice(0, all.indexOf(host));
  const twin = earlier.find((other) => other.facts.identity === identity);
  if (twin) return yield error('duplicate-host', `It is the same machine as ${twin.target}. A host runs one node.`);
  for (const address of host.addresses) {
    const other = earlier.find(({ addresses }) => addresses.includes(address));
    const advice = 'Choose another with its "address", or with networking.machineSubnets.';
    if (other) yield error('host-address', `It has the address ${address}, as ${other.target} has. ${advice}`);
  }
  const [first = host] = all;
  const wanted = spec.architecture ?? first.facts.architecture;
  if (architecture && wanted && architecture !== wanted) {
    const other = spec.architecture ? "the config's architecture" : first.target;
    yield error('host-architecture', `It is ${architecture}, but ${other} is ${wanted}. A cluster has only one.`);
  }
  if (cgroupVersion !== first.facts.cgroupVersion) {
    const message = `It has cgroup v${cgroupVersion}, but ${first.target} has v${first.facts.cgroupVersion}. Boot the one that has v1 with systemd.unified_cgroup_hierarchy=1.`;
    yield error('host-cgroups', message);
  }
}

function* checkClock({ clockSkewSeconds: skew }: HostFacts): Generator<Remark> {
  const message = `Its clock is ${Math.abs(skew)} s ${skew > 0 ? 'ahead of' : 'behind'} this host's, which makes the certificates. Set both by NTP.`;
  if (Math.abs(skew) >= 5) yield (Math.abs(skew) >= 60 ? error : warning)('clock-skew', message);
}

function* checkRoom({ role, facts: { memoryBytes, cpus, disks, userNamespace } }: Candidate): Generator<Remark> {
  if (memoryBytes < leastMemory[role]) {
    const message = `It has ${inGibibytes(memoryBytes)} of memory, and a ${role} node needs ${inGibibytes(leastMemory[role])}.`;
    yield error('host-memory', message);
  }
  if (role === 'control-plane' && cpus < 2) yield warning('host-cpus', 'It has one CPU. A control plane wants two.');
  for (const { mountPoint, bytes, freeBytes } of new Map(disks.map((disk) => [disk.mountPoint, disk])).values()) {
    const reserve = !userNamespace && mountPoint === disks.at(-1)?.mountPoint ? bytes * evictionShare : 0;
    const needed = reserve + leastDisk * disks.filter((disk) => disk.mountPoint === mountPoint).length;
    const why = reserve > 0 ? `, as the kubelet evicts pods when under ${evictionShare * 100}% is free` : '';
    const message = `It has ${inGibibytes(freeBytes)} free on ${mountPoint}, and a node needs ${inGibibytes(needed)} there${why}.`;
    if (freeBytes < needed) yield error('host-disk', message);
  }
}

/** What others have on a host that a node would need for itself. */
export function* checkVacancy(
  { role, facts }: Pick<Candidate, 'role' | 'facts'>,
  spec: ClusterSpec,
): Generator<Remark> {
  const { owner, running, leftovers, cniConfigs, listening } = facts;
  if (owner) return yield error('host-taken', takenMessage(owner));
  const { cni, kubeProxy } = spec.networking;
  if (running.length > 0) {
    const message = `It runs ${running.join(' and ')}, and a node brings its own. Stop and disable that, and Docker if it is there.`;
    yield error('host-in-use', message);
  }
  if (leftovers.length > 0)
    yield error('host-leftovers', `It has files that are not this cluster's: ${someOf(leftovers)}. Move them away.`);
  if (cni === 'slipway' && cniConfigs.length > 0)
    yield error('host-leftovers', `Its ${someOf(cniConfigs)} would replace the pod network. Move that away.`);
  const tcp = [
    ...(role === 'control-plane' ? [2379, 2380, 2381, 6443, 10257, 10259] : []),
    ...[10248, 10250, ...(kubeProxy === 'none' ? [] : [10249, 10256])],
  ];
  const taken = [
    ...tcp.filter((port) => listening.tcp.includes(port)).map((port) => `${port}/tcp`),
    ...(cni === 'slipway' && listening.udp.includes(vxlanPort) ? [`${vxlanPort}/udp`] : []),
  ];
  if (taken.length > 0)
    yield error('host-port-in-use', `Something listens on ${taken.join(', ')}, which its node needs.`);
}

export function takenMessage(owner: string): string {
  return `It belongs to the cluster ${owner.replace(/-[0-9a-f]{8}$/, '')} (${owner}). Delete that one first. If it is gone, run "sh /opt/slipway/scripts/host-state.sh restore" there as root.`;
}

function* checkAddresses({ role, facts, addresses }: Candidate, { networking }: ClusterSpec): Generator<Remark> {
  for (const field of ['podSubnet', 'serviceSubnet'] as const) {
    for (const address of addresses.filter((one) => isWithin(one, networking[field]))) {
      const message = `Its address ${address} lies in ${networking[field]}. Give networking.${field} another range.`;
      yield error('overlapping-subnets', message);
    }
  }
  const { virtualAddress } = networking.apiServer;
  if (virtualAddress === undefined || role !== 'control-plane' || addresses.length === 0) return;
  const own = addresses.find((address) => familyOf(address) === familyOf(virtualAddress));
  const link = facts.addresses.find(({ address }) => address === own)?.link;
  if (link && isWithin(virtualAddress, link)) return;
  const message = `The virtual address ${virtualAddress} is not on its link${link ? ` ${link}` : ''}. Control planes that share no link need a balancer of yours, as networking.apiServer.endpoint.`;
  yield error('virtual-address-off-link', message);
}

/** slipway changes neither a firewall nor SELinux. */
function* checkGuards({ role, facts }: Candidate, { networking }: ClusterSpec): Generator<Remark> {
  if (facts.firewall) {
    const isControlPlane = role === 'control-plane';
    const needed = [
      ...(isControlPlane ? ['6443/tcp', '2379-2380/tcp'] : []),
      '10250/tcp',
      ...(networking.cni === 'slipway' ? [`${vxlanPort}/udp`] : []),
      ...((isControlPlane && networking.apiServer.virtualAddress) || networking.ingress?.virtualAddresses.length
        ? ['VRRP']
        : []),
    ];
    const message = `${facts.firewall} is active. It must let in ${needed.join(', ')} from the other hosts, and let in and forward all from ${networking.podSubnet}. Node ports are 30000-32767.`;
    yield warning('host-firewall', message);
  }
  if (facts.selinux === 'enforcing')
    yield warning('host-selinux', 'SELinux is enforcing. slipway is untested with that, and its pods run unconfined.');
}

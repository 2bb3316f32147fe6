import { type Problem, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { someOf } from '../../base/words.ts';
import { type PlacedAddress, placedVirtualAddresses } from '../../spec/checks/virtual-addresses.ts';
import { formatPath, type Path } from '../../spec/findings.ts';
import { type NodeSpec, nodesOf } from '../../spec/nodes.ts';
import type { ClusterSpec, Networking, NodeGroup } from '../../spec/spec.ts';
import { addressOf, type HostFacts, isAddressInUse, isOnLinkOf, isWithin } from '../survey.ts';
import { type Candidate, checkCandidate, type Remark } from './host-checks.ts';
import { type Hosts, targetOf } from './hosts.ts';

/** A remark on a node's host, or on the virtual address at `path`. */
interface Note extends Remark {
  node?: NodeSpec;
  path?: Path;
}

type Surveyed = Candidate & { node: NodeSpec };

/** Looks at all hosts at once, and gives the spec with their addresses or fails with all that is wrong. */
export async function settleHosts(
  spec: ClusterSpec,
  hosts: Hosts,
  clusterId: string,
  task: Task,
): Promise<ClusterSpec> {
  const nodes = nodesOf(spec);
  const outcomes = await Promise.all(nodes.map((node) => hosts.survey(node, task).catch(asRemark)));
  task.signal.throwIfAborted();
  const notes: Note[] = [];
  const candidates: Surveyed[] = [];
  for (const [index, node] of nodes.entries()) {
    const facts = outcomes[index];
    if (!facts) continue;
    if ('severity' in facts) {
      notes.push({ ...facts, node });
      continue;
    }
    const candidate: Surveyed = { node, target: targetOf(node), role: node.role, facts, addresses: [] };
    candidates.push(candidate);
    try {
      candidate.addresses = addressesFor(node, facts, spec.networking);
    } catch (error) {
      notes.push({ ...asRemark(error), node });
    }
    const remarks = checkCandidate(candidate, candidates, spec, clusterId);
    notes.push(...remarks.map((remark) => ({ ...remark, node })));
  }
  const isBegun = candidates.some(({ facts }) => facts.owner === clusterId);
  for (const virtual of isBegun ? [] : placedVirtualAddresses(spec))
    notes.push(...(await checkVirtualAddress(virtual, candidates, hosts, task)));

  if (notes.some(({ severity }) => severity === 'error')) throw refusal(notes, spec);
  warnOf(notes, task);
  const withAddresses = <G extends NodeGroup>(group: G, pool: string): G => ({
    ...group,
    hosts: group.hosts?.map((host, index) => ({
      ...host,
      address: candidates.find(({ node }) => node.pool === pool && node.index === index)?.addresses.join(','),
    })),
  });
  return {
    ...spec,
    controlPlane: withAddresses(spec.controlPlane, 'control-plane'),
    pools: spec.pools.map((pool) => withAddresses(pool, pool.name)),
  };
}

function asRemark(error: unknown): Remark {
  if (!(error instanceof SlipwayError) || error.kind === 'interrupted') throw error;
  const sentence = /[.:]$/.test(error.message) ? error.message : `${error.message}.`;
  return { severity: 'error', code: error.code, message: [sentence, error.hint].filter(Boolean).join(' ') };
}

/** Those of the config, which the host must have, and its own for any family that the config leaves out. */
function addressesFor({ host }: NodeSpec, facts: HostFacts, networking: Networking): string[] {
  const given = host?.address?.split(',') ?? [];
  const own = facts.addresses.map(({ address }) => address);
  const exactly = (address: string): string => `${address}/${address.includes(':') ? 128 : 32}`;
  const lacking = given.find((address) => !own.some((one) => isWithin(one, exactly(address))));
  if (lacking) throw new SlipwayError('host-address', `It has no address ${lacking}, only ${own.join(', ')}.`);
  const others = networking.machineSubnets?.filter((range) => !given.some((one) => isSameFamily(one, range))) ?? [];
  return addressOf(facts, { ...networking, machineSubnets: [...given.map(exactly), ...others] }).split(',');
}

function isSameFamily(a: string, b: string): boolean {
  return a.includes(':') === b.includes(':');
}

async function checkVirtualAddress(
  { address, path }: PlacedAddress,
  candidates: Surveyed[],
  hosts: Hosts,
  task: Task,
): Promise<Note[]> {
  const holder = candidates.find(({ facts }) => facts.addresses.some((own) => own.address === address));
  const neighbour = candidates.find(({ facts }) => isOnLinkOf(facts, address));
  if (!holder && !neighbour) {
    // Each control plane is told of the API's.
    if (path.includes('apiServer') || candidates.length === 0) return [];
    const message = `The address ${address} is on the link of no host. Give a spare one of a host's own subnet.`;
    return [{ severity: 'error', code: 'virtual-address-off-link', message, path }];
  }
  if (!holder && neighbour && !(await isAddressInUse(await hosts.machine(neighbour.node, task.signal), address, task)))
    return [];
  const message = `${holder?.target ?? 'Another machine'} has the address ${address} already. Give a spare one.`;
  return [{ severity: 'error', code: 'virtual-address-in-use', message, path }];
}

function refusal(notes: Note[], spec: ClusterSpec): SlipwayError {
  const problems = notes.map(({ node, path: at = [], severity, code, message }): Problem => {
    const group =
      node?.role === 'worker' ? ['pools', spec.pools.findIndex(({ name }) => name === node.pool)] : ['controlPlane'];
    const path = formatPath(node ? [...group, 'hosts', node.index] : at);
    const isNamed = !node || message.includes(targetOf(node));
    return {
      severity,
      code,
      message: isNamed ? message : `${targetOf(node)}: ${message}`,
      path,
      line: null,
      column: null,
    };
  });
  const unfit = notes.flatMap(({ node, severity }) => (node && severity === 'error' ? [targetOf(node)] : []));
  const what = unfit.length > 0 ? someOf([...new Set(unfit)]) : 'these hosts';
  return new SlipwayError('hosts-not-ready', `The cluster cannot be installed on ${what}. No host was changed.`, {
    kind: 'infrastructure',
    problems,
  });
}

/** Once for all the hosts of which the same is said. */
function warnOf(notes: Note[], task: Task): void {
  for (const [message, code] of new Map(notes.map((note) => [note.message, note.code]))) {
    const targets = notes.flatMap((note) => (note.node && note.message === message ? [targetOf(note.node)] : []));
    task.emit({ type: 'warning', code, message: `${someOf(targets)}: ${message}` });
  }
}

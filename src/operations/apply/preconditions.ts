// All that can refuse a change before any of it is made.

import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { someOf } from '../../base/words.ts';
import { surveyHost } from '../../providers/survey.ts';
import { requireFree, requireOnLink, type Surveyed } from '../../providers/virtual-addresses.ts';
import { type NodeSpec, nodesOf } from '../../spec/nodes.ts';
import { virtualAddressesOf } from '../../spec/premises.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { requireDrainable } from '../change/drain.ts';
import { destroys, isOfGone, type PlannedChange } from '../change/planned.ts';
import { requireFinished, unfinishedIn } from '../change/unfinished.ts';
import { chooseChecks } from '../checks/choose.ts';
import { hostState } from '../machine-states.ts';
import type { ClusterRecord } from '../record.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { drainedBy } from './carry-out.ts';
import type { Observed } from './planner.ts';
import type { Work } from './work.ts';

/** Looks again at hosts that did not answer, and fails with the reason if they still do not. */
export async function reachHosts(
  cluster: StoredCluster,
  names: readonly string[],
  machines: Observed['machines'],
  task: Task,
): Promise<void> {
  for (const name of names.filter((one) => machines.get(one) === 'unreachable')) {
    try {
      machines.set(name, await hostState(cluster, name, task));
    } catch (error) {
      if (!(error instanceof SlipwayError)) throw error;
      const without = `To go on without ${name}, take its host out of the config, and apply that with --force.`;
      throw error.with({ hint: [error.hint, without].filter(Boolean).join('\n') });
    }
  }
}

/** A create checks this, but here the machines are the cluster's already. Those that do not answer have no say. */
export async function requireAddressFree(cluster: StoredCluster, wanted: ClusterSpec, task: Task): Promise<void> {
  const { spec } = cluster.record;
  const held = virtualAddressesOf(spec);
  const added = virtualAddressesOf(wanted).filter((address) => !held.includes(address));
  if (added.length === 0 || machineOrigin(spec) === 'local') return;
  const survey = async (node: NodeSpec): Promise<Surveyed & { node: NodeSpec }> => {
    const machine = await cluster.provider.machine(node.name, task.signal);
    return { node, machine, facts: await surveyHost(machine, task) };
  };
  const surveys = nodesOf(spec).map(survey);
  const surveyed = (await Promise.allSettled(surveys)).flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
  if (surveyed.length === 0) await Promise.all(surveys);
  for (const { node, facts } of surveyed) requireOnLink(wanted, node, facts);
  await requireFree(added, surveyed, 'Give a spare one.', task);
}

export async function requirePossible(
  work: Work,
  changes: PlannedChange[],
  observed: Observed,
  task: Task,
): Promise<void> {
  const { change, options } = work;
  const { record } = change.cluster;
  await chooseChecks(options);
  await requireFinished(change.cluster, ['snapshot restore']);
  await refuseDuringUpgrade(change.cluster, changes);
  const givenUp = changes.filter(({ action, details }) => action === 'delete' && details.includes('unreachable'));
  if (givenUp.length > 0 && !options.force) {
    const message = `The host of ${someOf(givenUp.map(({ name }) => name))} cannot be reached, so it cannot be cleared.`;
    throw new SlipwayError('hosts-left', message, { kind: 'infrastructure', hint: 'With --force it is given up.' });
  }
  if (observed.nodes) return requireDrainable(change, drainedBy(changes), options, task);
  refuseWithoutApi(record, changes, observed);
}

/** The upgrade itself asks for lost nodes to be replaced. */
async function refuseDuringUpgrade(cluster: StoredCluster, changes: PlannedChange[]): Promise<void> {
  const { owed = [] } = cluster.record;
  const isRepair = (one: PlannedChange): boolean =>
    one.action === 'start' ||
    isOfGone(one) ||
    one.type === 'node' ||
    one.details.includes('not running') ||
    (one.action === 'create' && owed.some((other) => other.name === one.name));
  const [upgrade] = await unfinishedIn(cluster, ['upgrade', 'rollback']);
  if (!upgrade || changes.every(isRepair)) return;
  const message = `${upgrade.news} Until it ends, only lost nodes can be replaced or removed.`;
  throw new SlipwayError('change-unfinished', message, { kind: 'usage', hint: upgrade.cure });
}

/** With the API down, only what may bring it back can be done. */
function refuseWithoutApi(
  { name, spec, owed = [] }: ClusterRecord,
  changes: PlannedChange[],
  observed: Observed,
): void {
  const { controlPlanes } = topologyOf(spec);
  const lost = changes.filter(
    (one) => destroys(one) && isOfGone(one) && controlPlanes.some((node) => node.name === one.name),
  );
  if (lost.length * 2 >= controlPlanes.length) {
    const message = `Without ${someOf(lost.map((one) => one.name))}, etcd has no quorum, and can take no new member.`;
    throw new SlipwayError('quorum-lost', message, { kind: 'unstable', hint: restoreHint(name) });
  }
  const states = [...observed.machines.values()];
  if (states.includes('stopped') && !states.includes('running') && owed.length === 0) {
    const hint = `"slipway start --name ${name}" starts it.`;
    throw new SlipwayError('cluster-stopped', `The cluster ${name} is stopped.`, { kind: 'infrastructure', hint });
  }
  if (owed.length > 0 || states.some((state) => state !== 'running')) return;
  const hint = `"slipway doctor --name ${name}" looks for the cause.`;
  throw new SlipwayError('cluster-down', `The API of ${name} does not answer.`, { kind: 'unstable', hint });
}

export function restoreHint(name: string): string {
  return `"slipway snapshot restore --name ${name}" puts a snapshot of etcd onto new control planes.`;
}

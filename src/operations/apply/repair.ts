import { topologyOf } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { waitForApi } from '../../kube/waits.ts';
import type { Change } from '../change/change.ts';
import { uncordonLeftovers } from '../change/drain.ts';
import { changeOf, destroys, isSameChange, makes, type PlannedChange } from '../change/planned.ts';
import { publishPools } from '../cloud/pools.ts';
import { machineStates } from '../machine-states.ts';
import type { ClusterChange } from './api.ts';
import { carryOut } from './carry-out.ts';
import { hasLeftEtcd, removeMember } from './membership.ts';
import { reachHosts } from './preconditions.ts';
import { revive, waitUntilBack } from './restart-nodes.ts';
import { Work } from './work.ts';

/**
 * etcd takes no new member while another is missing, so all that are gone leave it before any is replaced. Nor does
 * it take a second learner, so one that is half made comes next.
 */
export async function repair(work: Work, changes: PlannedChange[]): Promise<void> {
  await carryOut(
    work,
    changes.filter((one) => !destroys(one) && !makes(one)),
  );
  const gone = changes.filter(destroys);
  for (const { name } of gone.filter((one) => work.node(one.name).role === 'control-plane'))
    await work.step(`etcd/${name}`, `Take ${name} out of etcd`, (task) =>
      removeMember(work.change, work.node(name), task),
    );
  await carryOut(work, [...changes.filter(makes), ...gone]);
}

/** Makes `names` anew without a drain, as their machines are lost, and finishes the `halfMade`. Each gets the versions that it had. */
export async function replaceLostNodes(change: Change, names: string[], halfMade: string[]): Promise<void> {
  const work = new Work(change, {});
  await work.step('observe', 'Look at the machines', async (task) => {
    const machines = await machineStates(change.cluster, task);
    await reachHosts(change.cluster, names, machines, task);
  });
  const sorted = names.toSorted((a, b) => work.node(a).role.localeCompare(work.node(b).role));
  await repair(work, [
    ...halfMade.map((name) => changeOf('create', 'machine', name)),
    ...sorted.map((name) => changeOf('replace', 'machine', name, 'lost')),
  ]);
}

/** Brings back whatever an earlier run left down, and gives the changes that are then still to be made. */
export async function resume(
  work: Work,
  leftOver: PlannedChange[],
  changes: PlannedChange[],
): Promise<PlannedChange[]> {
  const done = changes.filter(({ action }) => action === 'start');
  await carryOut(work, done);
  const restarts = ({ action, type }: PlannedChange): boolean =>
    ['update', 'reboot'].includes(action) && ['control-plane', 'kubelet', 'machine'].includes(type);
  const names = leftOver.filter(restarts).map(({ name }) => name);
  const needed =
    names.length > 0
      ? await work.step('observe', 'Look at the machines', (task) => stillNeeded(work, names, changes, task))
      : [];
  for (const name of needed) done.push(...(await revive(work, name)));
  await work.account({ done });
  return changes.filter((one) => !done.some((other) => isSameChange(one, other)));
}

/** Those that run, and are not about to be made again or removed. A control plane counts for the quorum until it has left. */
async function stillNeeded(work: Work, names: string[], changes: PlannedChange[], task: Task): Promise<string[]> {
  const states = await machineStates(work.change.cluster, task);
  const needed: string[] = [];
  for (const name of new Set(names)) {
    const own = changes.filter((one) => one.name === name);
    if (states.get(name) !== 'running' || own.some(makes)) continue;
    const node = work.node(name);
    if (own.some(destroys) && (node.role === 'worker' || (await hasLeftEtcd(work.change, node, task)))) continue;
    needed.push(name);
  }
  return needed;
}

/** Ends a change once its parts are done. Machines that were started have not been waited for yet. */
export function conclude(work: Work, made: ClusterChange[], last?: (task: Task) => Promise<void>): Promise<void> {
  const started = made.filter(({ action }) => action === 'start').map(({ name }) => name);
  return work.step('conclude', 'See that the cluster serves', async (task) => {
    await waitForApi(work.change.client, 'ready', task);
    for (const node of topologyOf(work.goal).nodes.filter(({ name }) => started.includes(name)))
      await waitUntilBack(work, node, await work.machine(node.name, task), task);
    await uncordonLeftovers(work.change, task);
    await last?.(task);
    await publishPools(work.change, task);
  });
}

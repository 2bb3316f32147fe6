// `replace node` and `reboot node`.
import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { someOf } from '../../base/words.ts';
import type { WaitOptions } from '../api.ts';
import { withChange } from '../change/change.ts';
import { changeOf, isOfGone, type PlannedChange } from '../change/planned.ts';
import { requireConsent } from '../cloud/erase.ts';
import { machinesOf, requireNamed } from '../machines.ts';
import { runContextOf } from '../options.ts';
import { runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { ApplyResult, Plan, RollOptions } from './api.ts';
import { type Approval, requireApproved } from './apply.ts';
import { carryOut } from './carry-out.ts';
import { observeCluster } from './observe.ts';
import { planOf } from './plan.ts';
import type { Observed } from './planner.ts';
import { reachHosts, requirePossible } from './preconditions.ts';
import { soleControlPlane } from './remove-nodes.ts';
import { conclude, repair, resume } from './repair.ts';
import { Work } from './work.ts';

type Verb = 'replace' | 'reboot';

/** Gives each node a new machine, or on a host of the user's a new installation. */
export function replaceNodes(cluster: StoredCluster, options: RollOptions & Approval): Promise<ApplyResult> {
  return roll(cluster, 'replace', options);
}

export function rebootNodes(cluster: StoredCluster, options: RollOptions): Promise<ApplyResult> {
  return roll(cluster, 'reboot', options);
}

export function planReplacement(cluster: StoredCluster, options: RollOptions & WaitOptions): Promise<Plan> {
  const run = async (task: Task): Promise<Plan> => {
    const [names, observed] = [await select(cluster, 'replace', options, task), await observeCluster(cluster, task)];
    return planOf(cluster, changesFor(cluster, 'replace', names, observed), { observed }, task);
  };
  return runStep(runContextOf(options), { id: 'plan', title: 'Look at the cluster', failure: 'infrastructure', run });
}

function roll(cluster: StoredCluster, verb: Verb, options: RollOptions & Approval): Promise<ApplyResult> {
  return withChange(cluster, `${verb} node`, options, async (change) => {
    const work = new Work(change, options);
    const prepare = async (task: Task): Promise<{ changes: PlannedChange[]; plan: Plan }> => {
      const [names, observed] = [await select(cluster, verb, options, task), await observeCluster(cluster, task)];
      await reachHosts(cluster, names, observed.machines, task);
      const changes = changesFor(cluster, verb, names, observed);
      refuseMidApply(cluster, changes);
      await requirePossible(work, changes, observed, task);
      return { changes, plan: await planOf(cluster, changes, { observed }, task) };
    };
    const { changes, plan } = await work.step('plan', 'Look at the cluster', prepare, 'infrastructure');
    requireApproved(plan, options);
    await requireConsent(plan.erases ?? [], options, change.context.emit);
    const leftOver = (cluster.record.owed ?? []).filter(({ action }) => action === 'reboot');
    const left = await resume(work, leftOver, changes);
    await repair(work, left.filter(isOfGone));
    const checks = await carryOut(
      work,
      left.filter((one) => !isOfGone(one)),
    );
    await conclude(work, []);
    return { ...plan, checks };
  });
}

/** The spec is then ahead of the cluster, and a node that was made from it might not fit the others. */
function refuseMidApply({ record: { name, owed = [] } }: StoredCluster, changes: PlannedChange[]): void {
  const isOwn = ({ type, action }: PlannedChange): boolean =>
    type === 'machine' && ['create', 'replace', 'reboot'].includes(action);
  if (owed.every(isOwn) || changes.every(isOfGone)) return;
  throw new SlipwayError('change-unfinished', `A change of the config of ${name} is unfinished.`, {
    kind: 'usage',
    hint: `"slipway apply --name ${name}" finishes it.`,
  });
}

/** Control planes come first. */
async function select(cluster: StoredCluster, verb: Verb, options: RollOptions, task: Task): Promise<string[]> {
  const { nodes = [], pools = [], all = false } = options;
  const refuse = (code: string, message: string, hint?: string): never => {
    throw new SlipwayError(code, message, { kind: 'usage', hint });
  };
  if (nodes.length + pools.length > 0 === all) refuse('missing-option', 'Name nodes or pools, or ask for all.');
  const known = (await machinesOf(cluster, task)).filter(({ role }) => role === 'control-plane' || role === 'worker');
  const knownPools = [...new Set(known.map(({ pool }) => pool))].filter(Boolean);
  for (const pool of pools.filter((one) => !knownPools.includes(one)))
    refuse(
      'pool-not-found',
      `The cluster ${cluster.record.name} has no node in a pool ${pool}.`,
      `It has ${knownPools.join(', ')}.`,
    );
  const named = nodes.map((name) => requireNamed(known, name, cluster));
  const chosen = known.filter((one) => all || pools.includes(one.pool) || named.includes(one));
  const foreign = chosen.filter(({ cameByItself }) => cameByItself).map(({ name }) => name);
  const own = chosen.filter(({ cameByItself }) => !cameByItself).map(({ name }) => name);
  if (own.length === 0 || named.some(({ cameByItself }) => cameByItself)) {
    const next =
      verb === 'reboot'
        ? 'reboot the machine, and uncordon the node'
        : 'delete the Node, and boot or join another machine';
    refuse(
      'not-slipways-machine',
      `slipway cannot ${verb} ${someOf(foreign) || 'a node'}, which booted or joined by itself.`,
      `Drain it with kubectl, ${next}.`,
    );
  }
  if (foreign.length > 0)
    task.emit({ type: 'notice', message: `Leaving out ${someOf(foreign)}, which joined by itself.` });
  return own;
}

function changesFor({ record }: StoredCluster, verb: Verb, names: string[], { machines }: Observed): PlannedChange[] {
  const { controlPlanes } = topologyOf(record.spec);
  const [sole] = controlPlanes.length === 1 ? controlPlanes : [];
  if (verb === 'replace' && sole && names.includes(sole.name)) throw soleControlPlane(record.name, sole.name);
  const isBegun = (name: string, ...actions: string[]): boolean =>
    record.owed?.some((one) => one.type === 'machine' && one.name === name && actions.includes(one.action)) ?? false;
  const rank = (name: string): number => (isBegun(name, 'create', 'replace', 'reboot') ? 0 : 1);
  // The one at which an earlier run ended may be out of service, and no other may be until it is back.
  return names
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap((name) => {
      const state = machines.get(name) ?? 'lost';
      // One that is half made has nothing to drain, and may be unable to wait for that.
      const found = state === 'running' && isBegun(name, 'create') ? 'lost' : state;
      if (verb === 'replace') return [changeOf(verb, 'machine', name, ...(found === 'running' ? [] : [found]))];
      if (state === 'running') return [changeOf(verb, 'machine', name)];
      if (state === 'stopped') return [changeOf('start', 'machine', name), changeOf(verb, 'machine', name)];
      const hint = `"slipway replace node --name ${record.name} ${name}" makes it anew.`;
      throw new SlipwayError('node-lost', `${name} is lost, so it cannot be rebooted.`, {
        kind: 'infrastructure',
        hint,
      });
    });
}

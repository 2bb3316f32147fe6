import { SlipwayError } from '../../base/errors.ts';
import { briefTask } from '../../base/events.ts';
import { minorOf, newestOf, oldestOf } from '../../spec/versions.ts';
import { type Change, withChange } from '../change/change.ts';
import { requireDrainable } from '../change/drain.ts';
import { type Member, membersOf } from '../change/members.ts';
import type { UpgradeRecord } from '../record.ts';
import { runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { RollbackOptions, RollbackResult } from './api.ts';
import { finish, requireSoundOptions, underStageChecks } from './course.ts';
import { latestUpgrade, lineupOf, recordLineup, withLatest } from './lineup.ts';
import { after, type Lineup, planRollback, versionsIn } from './plan.ts';
import { drainedIn, requireNothingOwed } from './preflight.ts';
import { agreeToRestore, restoreBefore } from './restore-data.ts';
import { Roll } from './roll.ts';
import { stageAll } from './staging.ts';

/** Undoes the last upgrade, whether it finished or not. Called again, it undoes the one before. */
export async function rollBack(cluster: StoredCluster, options: RollbackOptions = {}): Promise<RollbackResult> {
  await requireSoundOptions(options);
  return withChange(cluster, 'rollback', options, async (change) => {
    await requireNothingOwed(cluster, 'rollback');
    const upgrade = latestUpgrade(cluster);
    if (!upgrade) throw new SlipwayError('nothing-to-roll-back', `${cluster.record.name} has no upgrade to roll back.`);
    return undo(change, await membersOf(change, briefTask(change.context.signal)), upgrade, options);
  });
}

async function undo(
  change: Change,
  members: Member[],
  upgrade: UpgradeRecord,
  options: RollbackOptions,
): Promise<RollbackResult> {
  const { cluster, context } = change;
  const before = lineupOf(upgrade.before, members);
  const now = atItsFurthest(lineupOf(cluster.record, members), upgrade);
  const stages = planRollback(now, before, options);
  const [from, to] = [newestOf(versionsIn(now)), oldestOf(versionsIn(before))];
  const summary = { name: cluster.record.name, from, to, stages };
  const crossesMinor = stages.some(
    ({ part, version, nodes }) =>
      part === 'control-plane' &&
      nodes.some((node) => minorOf(now.controlPlanes[node] ?? version) !== minorOf(version)),
  );
  const restore = crossesMinor ? await agreeToRestore(change, upgrade, options) : undefined;
  context.emit({ type: 'notice', message: `Rolling ${summary.name} back: ${from} to ${to}` });

  const roll = new Roll(change, members, options);
  if (!restore) {
    await roll.revive({ undo: upgrade.state === 'unfinished' });
    await runStep(context, {
      id: 'preflight/drains',
      title: 'Check that the nodes can be drained',
      failure: 'unstable',
      run: (task) => requireDrainable(change, drainedIn(stages), options, task),
    });
  }
  await stageAll(change, members, stages);
  const revived = atItsFurthest(lineupOf(cluster.record, members), latestUpgrade(cluster) ?? upgrade);
  await recordLineup(change, revived, withLatest(cluster, { state: 'rolling-back', moving: [] }));
  if (restore) {
    await restoreBefore(change, members, { upgrade, snapshot: restore.snapshot, stages });
    await finish(change, members, undefined);
    return { ...summary, restored: restore.plan, checks: null };
  }

  const left = planRollback(revived, before, options);
  const checks = await underStageChecks(change, left, options, async (guard) => {
    await roll.perform(left, guard);
    const reached = lineupOf(cluster.record, members);
    const isMixed = new Set(Object.values(reached.controlPlanes)).size > 1;
    const isAllBack = planRollback(reached, before).length === 0;
    await finish(change, members, isAllBack ? undefined : { state: isMixed ? 'unfinished' : 'finished' });
  });
  return { ...summary, restored: null, checks };
}

/** What was on its way up when a run was killed counts as having arrived. */
function atItsFurthest(recorded: Lineup, { moving, state }: UpgradeRecord): Lineup {
  const pieces = moving.filter(({ nodes }) => nodes.every((node) => node in recorded.kubelets));
  return state === 'unfinished' ? pieces.reduce(after, recorded) : recorded;
}

import { isDeepStrictEqual } from 'node:util';
import { SlipwayError } from '../../base/errors.ts';
import { quietTask } from '../../base/events.ts';
import { publishCluster } from '../change/addons.ts';
import { type Change, withChange } from '../change/change.ts';
import { uncordonLeftovers } from '../change/drain.ts';
import { type Member, membersOf } from '../change/members.ts';
import { etcdOf } from '../change/versions.ts';
import type { CheckScope, WorkloadReport } from '../checks/api.ts';
import { type Guard, underChecks } from '../checks/guard.ts';
import type { UpgradeRecord } from '../record.ts';
import { saveEtcdSnapshot } from '../snapshots/save-etcd.ts';
import { runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { RollOptions, UpgradeOptions, UpgradeResult } from './api.ts';
import { lineupOf, noteOlderKubelets, withLatest } from './lineup.ts';
import { oldestOf, versionsIn } from './plan.ts';
import { preflight, requireNothingOwed } from './preflight.ts';
import { Roll } from './roll.ts';
import { planRoute, requireTarget, type Stage } from './route.ts';
import { removeOldPrograms, stageAll } from './staging.ts';

export async function upgradeCluster(cluster: StoredCluster, given: UpgradeOptions): Promise<UpgradeResult> {
  const started = performance.now();
  requireConcurrency(given);
  const options = { ...given, to: await requireTarget(cluster, given.to) };
  const result = await withChange(cluster, 'upgrade', { ...options, counts: !options.dryRun }, (change) =>
    upgrade(change, options),
  );
  return { ...result, durationMs: Math.round(performance.now() - started) };
}

export function requireConcurrency({ concurrency = 1 }: RollOptions): void {
  if (Number.isInteger(concurrency) && concurrency > 0) return;
  const message = `The concurrency must be a whole number above 0, not ${concurrency}.`;
  throw new SlipwayError('invalid-option', message, { kind: 'usage' });
}

async function upgrade(change: Change, options: UpgradeOptions): Promise<Omit<UpgradeResult, 'durationMs'>> {
  const { cluster, context } = change;
  const { name } = cluster.record;
  const latest = (): UpgradeRecord | undefined => cluster.record.upgrades?.at(-1);
  requireNothingOwed(cluster, 'upgrade');
  const isResumed = latest()?.state === 'unfinished';
  const members = await membersOf(change, quietTask(context.signal));
  const from = oldestOf(versionsIn(lineupOf(cluster.record, members)));
  const roll = new Roll(change, members, options);
  try {
    if (!options.dryRun) await roll.revive();
    await noteOlderKubelets(change, members, quietTask(context.signal));
    const { target, stages } = await planRoute(change, members, options);
    const plan = {
      name,
      from,
      to: target,
      stages: stages.map(({ part, version, nodes }) => ({ part, version, nodes })),
    };
    if (stages.length === 0 && !isResumed) return { ...plan, outcome: 'unchanged', snapshot: null, checks: null };
    context.emit({
      type: 'notice',
      message: `${isResumed ? 'Carrying on with' : 'Upgrading'} ${name}: ${from} to ${target}`,
    });
    await preflight(change, members, { target, stages, isResumed }, options);
    if (options.dryRun) return { ...plan, outcome: 'planned', snapshot: null, checks: null };

    await stageAll(change, members, stages);
    await (isResumed ? cluster.update(withLatest(cluster, { to: target })) : begin(change, target));
    let isDone = true;
    const checks = await underStageChecks(change, stages, options, async (guard) => {
      isDone = await roll.perform(stages, guard);
      if (isDone) await finish(change, members, { state: 'finished' });
    });
    const outcome = !isDone ? 'paused' : cluster.record.behind ? 'partial' : 'upgraded';
    return { ...plan, outcome, snapshot: latest()?.snapshot ?? null, checks };
  } catch (error) {
    await forgetIfUntouched(change, members);
    throw error;
  }
}

/** From here on there is something to roll back to. */
async function begin(change: Change, to: string): Promise<void> {
  const { cluster, context } = change;
  const { name: snapshot } = await runStep(context, {
    id: 'snapshot',
    title: 'Save etcd',
    failure: 'unstable',
    run: (task) => saveEtcdSnapshot(change, { prefix: `before-${to}` }, task),
  });
  const { release, behind, upgrades = [] } = cluster.record;
  const etcd = etcdOf(cluster.record);
  await cluster.update({
    etcd,
    upgrades: [...upgrades, { to, state: 'unfinished', snapshot, before: { release, behind, etcd } }],
  });
}

export async function underStageChecks(
  change: Change,
  stages: readonly Stage[],
  options: RollOptions,
  work: (guard: Guard) => Promise<void>,
): Promise<WorkloadReport | null> {
  const ofNodes = stages.filter(({ part }) => part === 'nodes' || part === 'addons').length;
  const scope: CheckScope = ofNodes === 0 ? 'control-plane' : ofNodes === stages.length ? 'node' : 'cluster';
  const report = await underChecks(change, scope, stages.length > 0 ? options : { ...options, checks: false }, work);
  return report.checks.length > 0 ? report : null;
}

/** Ends an upgrade or a rollback, and changes its record or with `undefined` removes it. */
export async function finish(
  change: Change,
  members: Member[],
  ending: Partial<UpgradeRecord> | undefined,
): Promise<void> {
  const { cluster, context } = change;
  await change.withAssets(cluster.record.release.version, (assets) =>
    runStep(context, {
      id: 'publish',
      title: 'Tell the cluster its version, and remove old programs',
      failure: 'unstable',
      run: (task) =>
        Promise.all([
          publishCluster(change, assets, task),
          removeOldPrograms(change, members, task),
          uncordonLeftovers(change, task),
        ]),
    }),
  );
  await cluster.update(withLatest(cluster, ending));
}

/** An upgrade that has moved nothing leaves nothing to finish or to roll back. Its snapshot stays. */
async function forgetIfUntouched({ cluster, context }: Change, members: Member[]): Promise<void> {
  const { record } = cluster;
  const latest = record.upgrades?.at(-1);
  if (context.signal?.aborted || latest?.state !== 'unfinished' || latest.switching) return;
  const isSame =
    isDeepStrictEqual(lineupOf(record, members), lineupOf(latest.before, members)) &&
    etcdOf(record).version === latest.before.etcd.version;
  if (isSame) await cluster.update(withLatest(cluster, undefined));
}

// What an upgrade and a rollback have in common, around their roll.
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { publishCluster } from '../change/addons.ts';
import type { Change } from '../change/change.ts';
import { uncordonLeftovers } from '../change/drain.ts';
import type { Member } from '../change/members.ts';
import type { CheckScope, WorkloadReport } from '../checks/api.ts';
import { chooseChecks } from '../checks/choose.ts';
import { type Guard, underChecks } from '../checks/guard.ts';
import { republishPools } from '../cloud/pools.ts';
import type { UpgradeRecord } from '../record.ts';
import { runStep } from '../steps.ts';
import type { MoveOptions } from './api.ts';
import { waitUntilReported } from './health.ts';
import { withLatest } from './lineup.ts';
import type { Stage } from './route.ts';
import { removeOldPrograms } from './staging.ts';

/** Refuses bad options before anything is fetched or changed. */
export async function requireSoundOptions(options: MoveOptions): Promise<void> {
  const { concurrency = 1 } = options;
  await chooseChecks(options);
  if (Number.isInteger(concurrency) && concurrency > 0) return;
  const message = `The concurrency must be a whole number above 0, not ${concurrency}.`;
  throw new SlipwayError('invalid-option', message, { kind: 'usage' });
}

export async function underStageChecks(
  change: Change,
  stages: readonly Stage[],
  options: MoveOptions,
  work: (guard: Guard) => Promise<void>,
): Promise<WorkloadReport | null> {
  // One that a killed run left would take from the room that the next drain needs.
  const run = (task: Task): Promise<unknown> => uncordonLeftovers(change, task);
  await runStep(change.context, { id: 'uncordon', title: 'Look for cordons that were left', failure: 'unstable', run });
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
          waitUntilReported(change, members, task),
        ]),
    }),
  );
  await republishPools(change);
  await cluster.update(withLatest(cluster, ending));
}

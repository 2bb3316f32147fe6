import { manifestsToApply } from '../../assets/manifests.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Change } from '../change/change.ts';
import { requireDrainable } from '../change/drain.ts';
import type { Member } from '../change/members.ts';
import { machineFiles } from '../stages/files.ts';
import { Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { UpgradeOptions } from './api.ts';
import { requireHealthy } from './health.ts';
import { latestUpgrade } from './lineup.ts';
import type { Stage } from './route.ts';

/** Refuses while another operation is half done, as each plans from what the record says. */
export function requireNothingOwed({ record }: StoredCluster, operation: 'upgrade' | 'rollback'): void {
  const isRollingBack = operation === 'upgrade' && record.upgrades?.at(-1)?.state === 'rolling-back';
  const other = isRollingBack ? 'rollback' : record.owed?.length ? 'apply' : undefined;
  if (!other) return;
  throw new SlipwayError('change-unfinished', `A "slipway ${other}" on ${record.name} has not finished.`, {
    hint: 'Run it again first.',
  });
}

export function drainedIn(stages: readonly Stage[]): string[] {
  return [...new Set(stages.flatMap(({ part, nodes }) => (part === 'nodes' ? nodes : [])))];
}

/** Looks for all that would stop the upgrade half way. */
export async function preflight(
  change: Change,
  members: Member[],
  { target, stages, isResumed }: { target: string; stages: Stage[]; isResumed: boolean },
  options: UpgradeOptions,
): Promise<void> {
  const drained = drainedIn(stages);
  const excused = drainedIn(latestUpgrade(change.cluster)?.moving ?? []);
  const steps = new Steps();
  const health = steps.add({
    id: 'preflight/health',
    title: "Check the cluster's health and etcd's quorum",
    failure: 'unstable',
    // A killed run may have left a node with a kubelet that does not start, which its move will mend or put back.
    run: (task) => requireHealthy(change, members, { patienceMs: isResumed ? 120_000 : 30_000, excused }, task),
  });
  steps.add({
    id: 'preflight/drains',
    title: 'Check that the nodes can be drained',
    needs: [health],
    failure: 'unstable',
    run: (task) => requireDrainable(change, drained, options, task),
  });
  await steps.run(change.context);
  if (options.dryRun) return;
  // An edit that clashes with the new version's text shows now.
  await change.withAssets(target, (assets) => Promise.all([machineFiles(assets), manifestsToApply(assets)]));
}

import { manifestsToApply } from '../../assets/manifests.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Change } from '../change/change.ts';
import { requireDrainable } from '../change/drain.ts';
import type { Member } from '../change/members.ts';
import { type Operation, requireFinished } from '../change/unfinished.ts';
import { machineFiles } from '../cluster-files.ts';
import { Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { UpgradeOptions } from './api.ts';
import { requireHealthy } from './health.ts';
import { latestUpgrade } from './lineup.ts';
import { halfRestored } from './missing.ts';
import { removedApisInUse } from './removed-apis.ts';
import type { Stage } from './route.ts';

/** One that `mayRestore` lost control planes also finishes those that an earlier run began to. */
export function requireNothingOwed(
  cluster: StoredCluster,
  operation: 'upgrade' | 'rollback',
  { mayRestore = false } = {},
): Promise<void> {
  const others: Operation[] = ['rotate-certs'];
  if (!mayRestore || halfRestored(cluster.record).length === 0) others.push('apply');
  // A restore that is unfinished during a rollback is the rollback's own.
  if (latestUpgrade(cluster)?.state !== 'rolling-back') others.push('snapshot restore');
  if (operation === 'upgrade') others.push('rollback');
  return requireFinished(cluster, others);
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
  if (stages.some(({ part }) => part === 'control-plane')) {
    steps.add({
      id: 'preflight/apis',
      title: `Look for APIs in use that ${target} removes`,
      needs: [health],
      failure: 'unstable',
      run: (task) => requireNoRemovedApis(change, target, options, task),
    });
  }
  await steps.run(change.context);
  if (options.dryRun) return;
  // An edit that clashes with the new version's text shows now.
  await change.withAssets(target, (assets) => Promise.all([machineFiles(assets), manifestsToApply(assets)]));
}

async function requireNoRemovedApis(
  change: Change,
  target: string,
  options: UpgradeOptions,
  task: Task,
): Promise<void> {
  const uses = await removedApisInUse(change, target, task);
  const breaking = options.ignoreRemovedApis ? [] : uses.filter(({ severity }) => severity === 'error');
  for (const { message } of uses.filter((use) => !breaking.includes(use)))
    task.emit({ type: 'warning', code: 'removed-api', message });
  if (breaking.length === 0) return;
  const lines = [
    `Kubernetes ${target} no longer serves APIs that are in use:`,
    ...breaking.map(({ message }) => message),
  ];
  throw new SlipwayError('removed-api', lines.join('\n  '), {
    kind: 'unstable',
    hint: 'Move their users on, then add --ignore-removed-apis: an API server remembers a call until it restarts.',
  });
}

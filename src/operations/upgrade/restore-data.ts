import { SlipwayError } from '../../base/errors.ts';
import { finishAll } from '../../base/wait.ts';
import { minorOf, oldestOf } from '../../spec/versions.ts';
import { applyAddons } from '../change/addons.ts';
import type { Change } from '../change/change.ts';
import type { Member } from '../change/members.ts';
import { assetVersions } from '../change/versions.ts';
import type { UpgradeRecord } from '../record.ts';
import type { RestorePlan } from '../snapshots/api.ts';
import { catchUp } from '../snapshots/catch-up.ts';
import { requireIntact } from '../snapshots/database.ts';
import { lossText, lostChanges } from '../snapshots/plan.ts';
import { restoreEtcd } from '../snapshots/restore-etcd.ts';
import { infoOf, requireSnapshot, type Snapshot } from '../snapshots/store.ts';
import { runStep } from '../steps.ts';
import type { RollbackOptions } from './api.ts';
import { lineupOf, recordLineup } from './lineup.ts';
import { restartServices } from './move-kubelet.ts';
import { after } from './plan.ts';
import type { Stage } from './route.ts';

/** An API server cannot be trusted with what a newer minor has written. Says what going back costs, and fails unless that is agreed. */
export async function agreeToRestore(
  change: Change,
  upgrade: UpgradeRecord,
  { restoreData, confirm }: RollbackOptions,
): Promise<{ snapshot: Snapshot; plan: RestorePlan }> {
  const { cluster, context } = change;
  const snapshot = await requireSnapshot(cluster, upgrade.snapshot);
  await requireIntact(snapshot);
  const changes = await runStep(context, {
    id: 'preflight/losses',
    title: 'Find what was written since the upgrade began',
    failure: 'unstable',
    run: (task) => lostChanges(change, snapshot, task),
  });
  if (!restoreData) {
    const why = `Going back to ${minorOf(snapshot.kubernetes)} needs the data from before the upgrade.`;
    throw new SlipwayError('restore-needed', [why, ...lossText(snapshot.createdAt, changes)].join('\n'), {
      kind: 'usage',
      hint: 'Add --restore-data to accept that. With --nodes-only, the kubelets and add-ons go back and the data stays.',
    });
  }
  const plan = { cluster: cluster.record.name, snapshot: infoOf(snapshot), lostChanges: changes, reinstalled: [] };
  if (confirm && !(await confirm(plan)))
    throw new SlipwayError('declined', 'The rollback was not confirmed, so nothing was changed.', {
      kind: 'interrupted',
    });
  return { snapshot, plan };
}

/** No node is drained and no check runs, as the data that they would go by is about to be replaced. It needs no API. */
export async function restoreBefore(
  change: Change,
  members: Member[],
  { upgrade, snapshot, stages }: { upgrade: UpgradeRecord; snapshot: Snapshot; stages: Stage[] },
): Promise<void> {
  const { cluster, context } = change;
  for (const stage of stages.filter(({ part }) => part === 'nodes')) {
    const moving = members.filter(({ node }) => stage.nodes.includes(node.name));
    await change.withAssets(stage.version, (assets) =>
      runStep(context, {
        id: `nodes/${stage.version}`,
        title: `Move the kubelets to ${stage.version}`,
        failure: 'unstable',
        run: (task) => finishAll(moving.map((member) => restartServices(member, assets, task))),
      }),
    );
    await recordLineup(change, after(lineupOf(cluster.record, members), stage));
  }

  const before = lineupOf(upgrade.before, members);
  const versions = assetVersions(upgrade.before, oldestOf(Object.values(before.controlPlanes)));
  await change.withAssets(versions, (assets) => restoreEtcd(change, snapshot, assets));
  const { kubelets } = lineupOf(cluster.record, members);
  await recordLineup(change, { ...before, kubelets }, { etcd: upgrade.before.etcd });
  await catchUp(change, snapshot);
  await change.withAssets(before.addons, (assets) =>
    runStep(context, {
      id: 'serve',
      title: 'Wait for the cluster to serve',
      failure: 'unstable',
      run: (task) => applyAddons(change, assets, task, { publish: false }),
    }),
  );
}

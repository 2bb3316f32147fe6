import { isDeepStrictEqual } from 'node:util';
import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import { briefTask, quietTask } from '../../base/events.ts';
import { oldestOf } from '../../spec/versions.ts';
import { type Change, withChange } from '../change/change.ts';
import { type Member, membersOf } from '../change/members.ts';
import { etcdOf } from '../change/versions.ts';
import { requireNamed } from '../machines.ts';
import { saveEtcdSnapshot } from '../snapshots/save-etcd.ts';
import { runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { UpgradeOptions, UpgradeResult } from './api.ts';
import { finish, requireSoundOptions, underStageChecks } from './course.ts';
import { latestUpgrade, lineupOf, noteOlderKubelets, withLatest } from './lineup.ts';
import { requireAllMachines } from './missing.ts';
import { versionsIn } from './plan.ts';
import { preflight, requireNothingOwed } from './preflight.ts';
import { rehearseUpgrade } from './rehearse.ts';
import { Roll } from './roll.ts';
import { planRoute, requireTarget } from './route.ts';
import { hostCopiesOf, removeHostCopiesBut, removeOldPrograms, stageAll } from './staging.ts';

export async function upgradeCluster(cluster: StoredCluster, given: UpgradeOptions): Promise<UpgradeResult> {
  const started = performance.now();
  await requireSoundOptions(given);
  const options = { ...given, to: await requireTarget(cluster, given.to) };
  if (options.rehearse) return rehearse(cluster, options);
  if (options.simulateDevices) {
    const hint = 'Add --rehearse, or leave out --simulate-devices.';
    throw new SlipwayError('invalid-option', 'Only a rehearsal can simulate devices.', { kind: 'usage', hint });
  }
  const result = await withChange(cluster, 'upgrade', { ...options, counts: !options.dryRun }, (change) =>
    upgrade(change, options),
  );
  return { ...result, durationMs: Math.round(performance.now() - started) };
}

async function rehearse(cluster: StoredCluster, given: UpgradeOptions): Promise<UpgradeResult> {
  const { rehearse, simulateDevices, ...options } = given;
  const provider = typeof rehearse === 'string' ? rehearse : undefined;
  // The copy's own folder goes with it, and its nodes have other names.
  const reportDir = options.reportDir ?? cluster.folder.pathOf('reports');
  const { result, notRehearsed } = await rehearseUpgrade(cluster, { ...options, provider, simulateDevices }, (copy) =>
    upgradeCluster(copy, { ...options, reportDir, nodes: counterparts(cluster, copy, options.nodes) }),
  );
  return { ...result, notRehearsed };
}

function counterparts(real: StoredCluster, copy: StoredCluster, names: UpgradeOptions['nodes']): string[] | undefined {
  const [nodes, copies] = [topologyOf(real.record.spec).nodes, topologyOf(copy.record.spec).nodes];
  return names?.flatMap((name) => copies[nodes.indexOf(requireNamed(nodes, name, real))]?.name ?? []);
}

async function upgrade(change: Change, options: UpgradeOptions): Promise<Omit<UpgradeResult, 'durationMs'>> {
  const { cluster, context } = change;
  const { name } = cluster.record;
  await requireNothingOwed(cluster, 'upgrade', { mayRestore: !options.dryRun });
  const isResumed = latestUpgrade(cluster)?.state === 'unfinished';
  await requireAllMachines(change, { mayRestore: !options.dryRun });
  const members = await membersOf(change, briefTask(context.signal));
  const from = oldestOf(versionsIn(lineupOf(cluster.record, members)));
  const copies = await hostCopiesOf(cluster);
  const roll = new Roll(change, members, options);
  try {
    if (!options.dryRun) await roll.revive();
    await noteOlderKubelets(change, members, briefTask(context.signal));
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
      if (isDone) await finish(change, members, { state: 'finished', moving: [] });
    });
    const outcome = !isDone ? 'paused' : cluster.record.behind ? 'partial' : 'upgraded';
    return { ...plan, outcome, snapshot: latestUpgrade(cluster)?.snapshot ?? null, checks };
  } catch (error) {
    if (!options.dryRun && !context.signal?.aborted) await clearUpIfUntouched(change, members);
    throw error;
  } finally {
    if (options.dryRun) await removeHostCopiesBut(cluster, copies);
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
    upgrades: [...upgrades, { to, state: 'unfinished', snapshot, moving: [], before: { release, behind, etcd } }],
  });
}

/** An upgrade that has moved nothing leaves nothing to finish, and no programs, which may be what is broken. Its snapshot stays. */
async function clearUpIfUntouched(change: Change, members: Member[]): Promise<void> {
  const { cluster, context } = change;
  const { record } = cluster;
  const latest = latestUpgrade(cluster);
  if (latest?.state === 'unfinished') {
    const isUntouched =
      latest.moving.length === 0 &&
      isDeepStrictEqual(lineupOf(record, members), lineupOf(latest.before, members)) &&
      etcdOf(record).version === latest.before.etcd.version;
    if (!isUntouched) return;
    await cluster.update(withLatest(cluster, undefined));
  }
  await removeOldPrograms(change, members, { ...quietTask(AbortSignal.timeout(30_000)), emit: context.emit });
}

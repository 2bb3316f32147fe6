import { resolve } from 'node:path';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { briefTask, quietTask, type Task } from '../../base/events.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import { remakeVolumes } from '../apply/volumes.ts';
import { type Change, withChange } from '../change/change.ts';
import { noteVersion } from '../change/versions.ts';
import { disksToErase } from '../cloud/erase.ts';
import { bootAll } from '../cloud/hardware.ts';
import { machinesOf, plannedMachines } from '../machines.ts';
import { startMachines } from '../power/start.ts';
import type { ClusterRecord } from '../record.ts';
import { stepRunner } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { RestoreResult, RestoreSnapshotOptions } from './api.ts';
import { catchUp } from './catch-up.ts';
import { requireIntact } from './database.ts';
import { unpackSnapshot } from './file.ts';
import { forgetReinstalled, noteReinstalled } from './last-restore.ts';
import { findLostNodes, goneFromCloud, reinstall } from './lost-nodes.ts';
import { lostChanges } from './plan.ts';
import { restoreEtcd } from './restore-etcd.ts';
import { controlPlaneVersions } from './save-etcd.ts';
import { infoOf, requireSnapshot, type Snapshot, withWorkFolder } from './store.ts';
import { restoreWholeCluster } from './whole-cluster.ts';

export async function restoreSnapshot(cluster: StoredCluster, options: RestoreSnapshotOptions): Promise<RestoreResult> {
  const { name, from } = options;
  if ((name === undefined) === (from === undefined))
    throw new SlipwayError('invalid-option', 'Name one snapshot, or one file, to restore.', { kind: 'usage' });
  return withChange(cluster, 'snapshot restore', options, async (change) => {
    if (name !== undefined) return restore(change, await requireSnapshot(cluster, name), undefined, options);
    const file = resolve(from ?? '');
    return withWorkFolder(cluster, async (folder) =>
      restore(change, await unpackSnapshot(file, folder, change.context.signal), file, options),
    );
  });
}

async function restore(
  change: Change,
  snapshot: Snapshot,
  file: string | undefined,
  { etcdOnly, confirm }: RestoreSnapshotOptions,
): Promise<RestoreResult> {
  const { cluster, context } = change;
  const { local } = cluster.provider;
  const info = infoOf({ ...snapshot, path: file ?? snapshot.path });
  requireOwn(snapshot, cluster.record);
  if (local && snapshot.kind === 'cluster' && !etcdOnly) {
    const revision = await restoreWholeCluster(change, local, snapshot);
    await forgetReinstalled(cluster);
    return { snapshot: info, restored: 'cluster', revision, reinstalled: [] };
  }
  const step = stepRunner(context, 'infrastructure', 'restore/');
  const version = versionFor(snapshot, cluster.record);
  await requireIntact(snapshot);
  const diskless = local ? await powerOn(change) : await goneFromCloud(change);
  const [lost, changes] = await step('look', 'Look at the nodes', (task) =>
    Promise.all([findLostNodes(change, diskless, task), local ? null : lostChanges(change, snapshot, task)]),
  );
  const reinstalled = lost.map((node) => node.name);
  const erases = await disksToErase(cluster.provider, { made: reinstalled }, quietTask(context.signal));
  const plan = { cluster: cluster.record.name, snapshot: info, lostChanges: changes, reinstalled };
  if (!local && !(await confirm?.({ ...plan, ...(erases.length > 0 && { erases }) })))
    throw new SlipwayError('declined', 'The restore was not confirmed, so nothing was changed.', {
      kind: 'interrupted',
    });

  // The restored Lease counts the operations up to the snapshot, of which a folder from a backup may have missed some.
  await cluster.update({ revision: Math.max(cluster.record.revision ?? 0, snapshot.cluster.revision ?? 0) });
  const noted = await noteReinstalled(cluster, reinstalled);
  const renewed = plannedMachines(cluster.record.spec).flatMap(({ name }) => (noted.includes(name) ? name : []));
  await bootAll(cluster, reinstalled, context);
  const revision = await change.withAssets(version, async (assets) => {
    const placed = assets.inputs.topology.nodes.filter((node) => reinstalled.includes(node.name));
    const bare = await reinstall(change, assets, placed);
    return restoreEtcd(change, snapshot, assets, bare);
  });
  if (controlPlaneVersions(cluster.record).length > 1) {
    for (const { name, role } of await machinesOf(cluster, quietTask(context.signal)))
      if (role === 'control-plane') await noteVersion(cluster, 'controlPlanes', name, version);
  }
  if (renewed.length > 0)
    await step('volumes', 'Look for the volumes of the new nodes', (task) => remakeVolumesOf(change, renewed, task));
  await forgetReinstalled(cluster);
  await catchUp(change, snapshot);
  return { snapshot: info, restored: 'etcd', revision, reinstalled: renewed };
}

/** The data is back by now, so a node that has gone out of reach is no failure. */
async function remakeVolumesOf({ cluster, client }: Change, names: string[], task: Task): Promise<void> {
  for (const name of names) {
    try {
      await remakeVolumes(client, await cluster.provider.machine(name, task.signal), task);
    } catch (error) {
      task.signal.throwIfAborted();
      const message = `The local volumes of ${name} were on its old disk, and could not be made again. ${messageOf(error)}`;
      task.emit({ type: 'warning', code: 'volume-lost', message });
    }
  }
}

/** Starts what has stopped of a local cluster, and gives the machines that have no disk. */
async function powerOn(change: Change): Promise<string[]> {
  const { provider, record } = change.cluster;
  const {
    runningMachines,
    stoppedMachines = [],
    portsPublished,
  } = await provider.observe(briefTask(change.context.signal));
  if (portsPublished && plannedMachines(record.spec).every(({ name }) => runningMachines.includes(name))) return [];
  // A backup of the folder that left out the disks may have left out the programs too.
  if (runningMachines.length + stoppedMachines.length === 0) await change.release(record.release.version);
  const { lost } = await startMachines(change, { serve: false });
  await change.reconnect();
  return lost;
}

export function requireOwn({ name, cluster }: Snapshot, record: ClusterRecord): void {
  if (cluster.id === record.id && cluster.createdAt === record.createdAt) return;
  const other = cluster.name === record.name ? `an earlier ${cluster.name}` : cluster.name;
  throw new SlipwayError(
    'snapshot-of-other-cluster',
    `The snapshot ${name} is of another cluster: ${other}, created ${cluster.createdAt}.`,
    {
      hint: "Its data goes with that cluster's keys. Restore it with that cluster's folder, or a backup of it (--dir).",
    },
  );
}

/** What the control planes will run. An API server cannot be trusted with the data of another minor. */
export function versionFor({ name, kind, kubernetes }: Snapshot, record: ClusterRecord): string {
  const running = controlPlaneVersions(record);
  const version = running.find((one) => minorOf(one) === minorOf(kubernetes));
  if (version) return version;
  const message = `The snapshot ${name} is of Kubernetes ${kubernetes}, and the control plane runs ${running.join(' and ')}.`;
  const isOlder = running.every((one) => compareVersions(kubernetes, one) < 0);
  const ways = [
    isOlder
      ? '"slipway rollback --restore-data" goes back a version, with the data from before the upgrade.'
      : `Run "slipway upgrade --to ${minorOf(kubernetes)}" first.`,
    ...(kind === 'cluster' ? ['Without --etcd-only, the version is restored too.'] : []),
  ];
  throw new SlipwayError('snapshot-version', message, { hint: ways.join('\n') });
}

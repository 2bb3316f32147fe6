import { join } from 'node:path';
import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import { quietTask, type Task } from '../../base/events.ts';
import { finishAll } from '../../base/wait.ts';
import { someOf } from '../../base/words.ts';
import type { LocalMachines } from '../../providers/provider.ts';
import type { Change } from '../change/change.ts';
import { addonsVersion, versionsInUse } from '../change/versions.ts';
import { assetsOf, folderFiles } from '../cluster-files.ts';
import { handOverStep } from '../hand-over.ts';
import { balancerMachine, machineNames, machineOf, networkOf } from '../infrastructure.ts';
import { startMachines } from '../power/start.ts';
import type { ClusterRecord } from '../record.ts';
import { runStep, stepRunner } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { requireIntact } from './database.ts';
import { type ControlPlane, EtcdData, requirePlainLayout } from './etcd-data.ts';
import { claimRevision, noteRestore, unfinishedRestore } from './last-restore.ts';
import { caDigestOf } from './save-etcd.ts';
import { requireSavedAssets, restoreAssets, saveAssets } from './saved-assets.ts';
import { parts, type Snapshot } from './store.ts';

/** Adds the disks, and the keys that go with them, to a snapshot of etcd that has just been taken. */
export async function saveMachines(
  { cluster }: Change,
  local: LocalMachines,
  folder: string,
  task: Task,
): Promise<void> {
  await local.saveDisks(join(folder, parts.disks), task);
  await saveAssets(cluster.folder.pathOf('assets'), join(folder, parts.assets));
}

/** Such a snapshot could never be restored. */
export async function requireAllDisks({ provider, record }: StoredCluster, task: Task): Promise<void> {
  const { runningMachines, stoppedMachines = [] } = await provider.observe(task);
  const present = [...runningMachines, ...stoppedMachines];
  const lost = machineNames(topologyOf(record.spec)).filter((name) => !present.includes(name));
  if (lost.length === 0) return;
  throw new SlipwayError('disk-lost', `The whole cluster cannot be saved, as there is no disk of ${someOf(lost)}.`, {
    kind: 'infrastructure',
    hint: '"slipway apply" makes what is missing, and --etcd-only saves without the disks.',
  });
}

/**
 * Puts a local cluster back as it was, and resolves to etcd's revision once it serves. etcd's files on the disks would
 * go on at the old revision, so they are replaced as the control planes boot.
 */
export async function restoreWholeCluster(change: Change, local: LocalMachines, snapshot: Snapshot): Promise<number> {
  const { cluster, context } = change;
  const step = stepRunner(context, 'infrastructure', 'restore/');
  const savedAssets = join(snapshot.path, parts.assets);
  await Promise.all([requireIntact(snapshot), requireSavedAssets(savedAssets), cluster.provider.checkHost()]);
  const { spec } = snapshot.cluster;
  const topology = topologyOf(spec);
  requirePlainLayout({ ...(await assetsOf(cluster, context.emit)).inputs, spec, topology });
  // An upgrade since has removed the programs that it left behind.
  const present = versionsInUse(cluster.record);
  for (const version of versionsInUse(snapshot.cluster)) if (!present.includes(version)) await change.release(version);
  // A run that was killed may have changed the keys already.
  const changesCa = snapshot.ca !== (await caDigestOf(cluster)) || (await unfinishedRestore(cluster)) !== undefined;
  const revision = await claimRevision(cluster, snapshot);

  await step('disks', `Put back the disks of ${snapshot.name}`, async (task) => {
    const machines = [...topology.nodes.map(machineOf), ...balancerMachine(topology)];
    const [folder, network] = [join(snapshot.path, parts.disks), networkOf(spec, topology)];
    const commit = (): Promise<void> => noteRestore(cluster, revision, snapshot.name);
    await local.restoreDisks({ folder, machines, network, commit }, task);
    await restoreAssets(savedAssets, cluster.folder.pathOf('assets'));
    await cluster.update(recordAsOf(snapshot.cluster, cluster.record));
  });
  if (changesCa) for (const file of cluster.record.kubeconfigFiles) await runStep(context, handOverStep(cluster, file));
  const { inputs } = await assetsOf(cluster, context.emit);
  const data = await step('etcd', "Raise etcd's revision", async (task) => {
    const controlPlanes = await startControlPlanes(cluster, task);
    const replacements = controlPlanes.map(async (member) => {
      const one = new EtcdData(member, inputs);
      await finishAll([one.halt(task), one.stage(snapshot, revision, controlPlanes, task)]);
      await one.swap(revision, task);
      return one;
    });
    return Promise.all(replacements);
  });
  await noteRestore(cluster, revision);
  await change.reconnect();
  await Promise.all([startMachines(change), ...data.map((one) => one.clear(quietTask(context.signal)))]);
  await change.reconnect();
  await change.withAssets(addonsVersion(cluster.record), (assets) => folderFiles(cluster.record, assets));
  return revision;
}

/** All goes back, but what concerns this host and this folder. */
export function recordAsOf(then: ClusterRecord, now: ClusterRecord): ClusterRecord {
  const { ownsFolder, server, ports, kubeconfigFiles, rehearses, revision } = now;
  const unset = Object.fromEntries(Object.keys(now).map((field) => [field, undefined]));
  return { ...unset, ...then, ownsFolder, server, ports, kubeconfigFiles, rehearses, revision };
}

export async function startControlPlanes({ provider, record }: StoredCluster, task: Task): Promise<ControlPlane[]> {
  const topology = topologyOf(record.spec);
  const network = networkOf(record.spec, topology);
  await provider.ensureNetwork(network, task);
  await provider.ensurePorts(network, task);
  return Promise.all(
    topology.controlPlanes.map(async (node) => ({
      node,
      machine: await provider.ensureMachine(machineOf(node), network, task),
    })),
  );
}

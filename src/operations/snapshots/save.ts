import { resolve } from 'node:path';
import { briefTask, type Task, uninterrupted } from '../../base/events.ts';
import { Pending, waitFor } from '../../base/wait.ts';
import { type Change, withChange } from '../change/change.ts';
import { startMachines } from '../power/start.ts';
import { stepRunner } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { SaveSnapshotOptions, SnapshotInfo } from './api.ts';
import { packSnapshot, requireNewFile } from './file.ts';
import { captureEtcd, requireSource } from './save-etcd.ts';
import { bestSource, type Source } from './source.ts';
import { freeName, infoOf, keep, withWorkFolder } from './store.ts';
import { requireAllDisks, saveMachines, startControlPlanes } from './whole-cluster.ts';

export async function saveSnapshot(cluster: StoredCluster, options: SaveSnapshotOptions = {}): Promise<SnapshotInfo> {
  const file = options.to === undefined ? undefined : resolve(options.to);
  if (file) await requireNewFile(file);
  return withChange(cluster, 'snapshot save', { ...options, counts: false }, async (change) => {
    const { context } = change;
    const step = stepRunner(context, 'other', 'snapshot/');
    const machines = options.etcdOnly || file ? undefined : cluster.provider.local;
    const kind = machines ? 'cluster' : 'etcd';
    const name = await freeName(cluster, options.name === undefined ? { prefix: kind } : { name: options.name });
    // A save that was killed may have left them so.
    const { frozenMachines = [] } = cluster.provider.local
      ? await cluster.provider.observe(briefTask(context.signal))
      : {};
    if (frozenMachines.length > 0) await startMachines(change, { serve: false });
    if (machines) await requireAllDisks(cluster, briefTask(context.signal));

    return withWorkFolder(cluster, async (path) => {
      const snapshot = await step('etcd', 'Save etcd', (task) =>
        withSource(change, task, (source) => captureEtcd(cluster, source, { name, kind, path }, task)),
      );
      if (machines) await step('disks', 'Save the disks', (task) => saveMachines(change, machines, path, task));
      if (!file) return infoOf(await keep(cluster, snapshot));
      await step('file', `Write ${file}`, (task) => packSnapshot(path, file, task.signal));
      return infoOf({ ...snapshot, path: file });
    });
  });
}

/** Only a running etcd gives a snapshot, so the control planes of a stopped cluster run for the while. */
async function withSource<T>(change: Change, task: Task, work: (source: Source) => Promise<T>): Promise<T> {
  const { provider } = change.cluster;
  const { local } = provider;
  if (!local || (await provider.observe(task)).runningMachines.length > 0)
    return work(await requireSource(change, task));
  try {
    await startControlPlanes(change.cluster, task);
    const source = await waitFor(task, async () => {
      const found = await bestSource(change, task);
      return !Array.isArray(found) && found.isCurrent ? found : new Pending('etcd to start');
    });
    return await work(source);
  } finally {
    await local.stopAll(uninterrupted(task));
  }
}

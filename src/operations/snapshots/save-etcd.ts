import { topologyOf } from '../../assets/topology.ts';
import { digestOf } from '../../base/digest.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { compareVersions, oldestOf } from '../../spec/versions.ts';
import type { Change } from '../change/change.ts';
import { controlPlaneVersion, etcdOf, type Versions } from '../change/versions.ts';
import { assetsOf } from '../cluster-files.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { databaseOf, measureDatabase } from './database.ts';
import { EtcdData } from './etcd-data.ts';
import { objectsIn, readObjects } from './objects.ts';
import { bestSource, type Source } from './source.ts';
import { descriptionIn, freeName, keep, type Naming, type Snapshot, withWorkFolder } from './store.ts';

/** Saves etcd as one of the cluster's snapshots. */
export async function saveEtcdSnapshot(change: Change, naming: Naming, task: Task): Promise<Snapshot> {
  const { cluster } = change;
  const name = await freeName(cluster, naming);
  const source = await requireSource(change, task);
  return withWorkFolder(cluster, async (path) =>
    keep(cluster, await captureEtcd(cluster, source, { name, kind: 'etcd', path }, task)),
  );
}

export async function requireSource(change: Change, task: Task): Promise<Source> {
  const source = await bestSource(change, task);
  if (Array.isArray(source)) {
    throw new SlipwayError('etcd-down', ['No etcd member answers, so none can be saved.', ...source].join('\n  '), {
      kind: 'unstable',
      hint: `"slipway doctor --name ${change.cluster.record.name}" looks for the cause.`,
    });
  }
  if (!source.isCurrent) {
    const message = `etcd has no quorum. The snapshot is of what ${source.node.name} has, which may lack the last writes.`;
    task.emit({ type: 'warning', code: 'quorum-lost', message });
  }
  return source;
}

/** Fills an empty folder with etcd's data and its description. */
export async function captureEtcd(
  cluster: StoredCluster,
  source: Source,
  { name, kind, path }: Pick<Snapshot, 'name' | 'kind' | 'path'>,
  task: Task,
): Promise<Snapshot> {
  const { record } = cluster;
  const createdAt = new Date().toISOString();
  const { inputs } = await assetsOf(cluster, task.emit);
  const revision = await new EtcdData(source, inputs).save(databaseOf({ path }), task);
  const [size, objects] = await Promise.all([
    measureDatabase(databaseOf({ path })),
    readObjects(source, task, revision),
  ]);
  if (!size) throw new SlipwayError('snapshot-damaged', `The snapshot from ${source.node.name} did not arrive whole.`);
  const description = {
    ...{ name, kind, createdAt, kubernetes: oldestOf(controlPlaneVersions(record)) },
    etcd: { version: etcdOf(record).version, revision, ...size },
    cluster: record,
    ca: await caDigestOf(cluster),
  };
  await Promise.all([objectsIn(path).write({ objects }), descriptionIn(path).write(description)]);
  return { ...description, path };
}

export async function caDigestOf(cluster: StoredCluster): Promise<string> {
  return digestOf((await cluster.caPem()) ?? '');
}

/** They differ only in the middle of an upgrade. */
export function controlPlaneVersions(record: Versions & Pick<Snapshot['cluster'], 'spec'>): string[] {
  const planned = topologyOf(record.spec).controlPlanes.map(({ name }) => controlPlaneVersion(record, name));
  const noted = Object.values(record.behind?.controlPlanes ?? {});
  return [...new Set([...planned, ...noted])].sort(compareVersions);
}

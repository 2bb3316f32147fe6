import { mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { removeDeepTree } from '../../base/deep-tree.ts';
import { namingFullDisk, SlipwayError } from '../../base/errors.ts';
import { exists, listIfPresent, removeTree } from '../../base/files.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { someOf } from '../../base/words.ts';
import { recordSchema } from '../record.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { SnapshotInfo } from './api.ts';

/** What a snapshot's folder holds. The last two are only in one of a whole cluster. */
export const parts = {
  description: 'snapshot.json',
  database: 'etcd.db',
  objects: 'objects.json',
  disks: 'machines',
  assets: 'assets',
} as const;

const namePattern = /^[A-Za-z0-9][\w.-]{0,62}$/;

const descriptionSchema = z.object({
  name: z.string().regex(namePattern),
  kind: z.enum(['etcd', 'cluster']),
  createdAt: z.iso.datetime(),
  kubernetes: z.string(),
  etcd: z.object({ version: z.string(), revision: z.int().min(0), bytes: z.int(), sha256: z.string() }),
  /** The cluster's record as it was then. */
  cluster: recordSchema,
  /** The digest of its CA's certificate. */
  ca: z.string(),
});
export type Description = z.infer<typeof descriptionSchema>;

export interface Snapshot extends Description {
  path: string;
}

export const snapshotFormat = new StoredFormat(1, descriptionSchema);

export function descriptionIn(folder: string): StoredFile<Description> {
  return snapshotFormat.fileAt(join(folder, parts.description), 'Use another snapshot.');
}

export function infoOf({ name, kind, createdAt, kubernetes, etcd, path }: Snapshot): SnapshotInfo {
  return { name, kind, createdAt, kubernetes, etcd, path };
}

function folderOf({ folder }: StoredCluster, name: string): string {
  if (namePattern.test(name)) return join(folder.pathOf('snapshots'), name);
  throw new SlipwayError('invalid-name', `No snapshot can be called ${JSON.stringify(name)}.`, {
    kind: 'usage',
    hint: 'Use at most 63 letters, digits, dots, dashes and underscores, and begin with a letter or digit.',
  });
}

export async function snapshotNames({ folder }: StoredCluster): Promise<string[]> {
  return (await listIfPresent(folder.pathOf('snapshots'))).filter((name) => namePattern.test(name)).sort();
}

export async function findSnapshot(cluster: StoredCluster, name: string): Promise<Snapshot | undefined> {
  const path = folderOf(cluster, name);
  const description = await descriptionIn(path).read();
  return description && { ...description, name, path };
}

export async function requireSnapshot(cluster: StoredCluster, name: string): Promise<Snapshot> {
  const snapshot = await findSnapshot(cluster, name);
  if (snapshot) return snapshot;
  throw await notFound(cluster, name);
}

export async function notFound(cluster: StoredCluster, name: string): Promise<SlipwayError> {
  const others = (await snapshotNames(cluster)).filter((other) => other !== name);
  return new SlipwayError('snapshot-not-found', `The cluster ${cluster.record.name} has no snapshot ${name}.`, {
    kind: 'usage',
    hint: others.length > 0 ? `It has ${someOf(others)}.` : '"slipway snapshot save" makes one.',
  });
}

/** A name, or what comes before the time in one. */
export type Naming = { name: string } | { prefix: string };

export async function freeName(cluster: StoredCluster, naming: Naming): Promise<string> {
  if ('name' in naming) {
    if (!(await exists(folderOf(cluster, naming.name)))) return naming.name;
    throw new SlipwayError('snapshot-exists', `The cluster ${cluster.record.name} has a snapshot ${naming.name}.`, {
      kind: 'usage',
      hint: 'Choose another name, or delete that snapshot first.',
    });
  }
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  for (let number = 1; ; number++) {
    const name = `${naming.prefix}-${time}${number > 1 ? `-${number}` : ''}`;
    if (!(await exists(folderOf(cluster, name)))) return name;
  }
}

/** Lends an empty folder, which no listing shows. The caller holds the cluster's lock. */
export async function withWorkFolder<T>({ folder }: StoredCluster, work: (path: string) => Promise<T>): Promise<T> {
  const path = join(folder.pathOf('snapshots'), '.work');
  await removeSaved(path);
  await mkdir(path, { recursive: true, mode: 0o700 });
  try {
    return await work(path);
  } catch (error) {
    throw namingFullDisk(error, path);
  } finally {
    await removeSaved(path);
  }
}

/** Makes a snapshot that is complete in the work folder one of the cluster's, in one move. */
export async function keep(cluster: StoredCluster, snapshot: Snapshot): Promise<Snapshot> {
  const path = folderOf(cluster, snapshot.name);
  await rename(snapshot.path, path);
  return { ...snapshot, path };
}

/** Resolves to false if there was none. One that is damaged goes too. The caller holds the cluster's lock. */
export async function removeSnapshot(cluster: StoredCluster, name: string): Promise<boolean> {
  const path = folderOf(cluster, name);
  if (!(await exists(path))) return false;
  await withWorkFolder(cluster, (work) => rename(path, join(work, name)));
  return true;
}

/** Only a tree that is too deep needs rm, which a host of remote clusters may lack. */
export function removeSaved(path: string): Promise<void> {
  return removeTree(path).catch(() => removeDeepTree(path));
}

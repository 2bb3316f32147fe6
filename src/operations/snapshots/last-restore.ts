import { join } from 'node:path';
import * as z from 'zod';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { Snapshot } from './store.ts';

/** More than any etcd can take. */
const mostWritesPerMs = 100;
/** For a clock that is wrong. It lasts a week at 1,500 writes a second. */
const margin = 1e9;

/**
 * A revision above any that the cluster can have reached, told without asking it: it was last known to be at the
 * snapshot's, or at that of a restore since, and has had the snapshot's age to go on.
 */
export function revisionAbove(saved: number, lastRestored: number, ageMs: number): number {
  return Math.max(saved, lastRestored) + margin + Math.max(0, ageMs) * mostWritesPerMs;
}

const schema = z.object({
  revision: z.int(),
  unfinished: z.string().optional(),
  /** Nodes with a new disk, whose volumes have yet to be made again. */
  reinstalled: z.array(z.string()).optional(),
});

export const lastRestoreFormat = new StoredFormat(1, schema);

/** It stays as it is when a whole cluster is restored. */
function lastRestore({ folder }: StoredCluster): StoredFile<z.infer<typeof schema>> {
  return lastRestoreFormat.fileAt(join(folder.pathOf('snapshots'), '.last-restore.json'));
}

/** Chooses the revision of a restore, and notes it before any watcher can see it. */
export async function claimRevision(cluster: StoredCluster, { etcd, createdAt }: Snapshot): Promise<number> {
  const last = await lastRestore(cluster).read();
  const revision = revisionAbove(etcd.revision, last?.revision ?? 0, Date.now() - Date.parse(createdAt));
  await lastRestore(cluster).write({ ...last, revision });
  return revision;
}

/** `unfinished` names the snapshot while a restore has left the cluster neither as it was nor as it will be. */
export async function noteRestore(cluster: StoredCluster, revision: number, unfinished?: string): Promise<void> {
  await lastRestore(cluster).write({ ...(await lastRestore(cluster).read()), revision, unfinished });
}

/** Adds to those of a run that was cut short, which do not look lost any more, and gives all. */
export async function noteReinstalled(cluster: StoredCluster, names: string[]): Promise<string[]> {
  const last = await lastRestore(cluster).read();
  const reinstalled = [...new Set([...(last?.reinstalled ?? []), ...names])];
  if (names.length > 0) await lastRestore(cluster).write({ revision: 0, ...last, reinstalled });
  return reinstalled;
}

export async function forgetReinstalled(cluster: StoredCluster): Promise<void> {
  const last = await lastRestore(cluster).read();
  if (last?.reinstalled) await lastRestore(cluster).write({ ...last, reinstalled: undefined });
}

/** The name of its snapshot, if there is one. */
export async function unfinishedRestore(cluster: StoredCluster): Promise<string | undefined> {
  return (await lastRestore(cluster).read())?.unfinished;
}

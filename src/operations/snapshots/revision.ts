import { join } from 'node:path';
import * as z from 'zod';
import { StoredFile } from '../../base/stored.ts';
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

/** Chooses the revision of a restore, and notes it before any watcher can see it. */
export async function claimRevision({ folder }: StoredCluster, { etcd, createdAt }: Snapshot): Promise<number> {
  const path = join(folder.pathOf('snapshots'), '.last-restore.json');
  const last = new StoredFile(path, 1, z.object({ revision: z.int() }), 'Remove it.');
  const revision = revisionAbove(etcd.revision, (await last.read())?.revision ?? 0, Date.now() - Date.parse(createdAt));
  await last.write({ revision });
  return revision;
}

import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { ProgressOptions } from '../api.ts';
import { runContextOf } from '../options.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { DeleteSnapshotOptions, SnapshotInfo } from './api.ts';
import { findSnapshot, infoOf, notFound, removeSnapshot, snapshotNames } from './store.ts';

/** The oldest first. One that cannot be read is left out, with a warning. */
export async function listSnapshots(cluster: StoredCluster, options: ProgressOptions = {}): Promise<SnapshotInfo[]> {
  const { emit } = runContextOf(options);
  const found = (await snapshotNames(cluster)).map((name) =>
    findSnapshot(cluster, name).catch((error: unknown) => {
      emit({ type: 'warning', code: 'snapshot-damaged', message: messageOf(error) });
      return undefined;
    }),
  );
  return (await Promise.all(found))
    .flatMap((snapshot) => (snapshot ? [infoOf(snapshot)] : []))
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

export async function deleteSnapshot(
  cluster: StoredCluster,
  name: string,
  { force = false }: DeleteSnapshotOptions = {},
): Promise<void> {
  const lock = await cluster.folder.lock();
  try {
    await cluster.reload();
    const upgrade = cluster.record.upgrades?.find(({ snapshot }) => snapshot === name);
    if (upgrade && !force) {
      throw new SlipwayError('snapshot-in-use', `Rolling back the upgrade to ${upgrade.to} may need ${name}.`, {
        hint: '--force deletes it all the same.',
      });
    }
    if (!(await removeSnapshot(cluster, name))) throw await notFound(cluster, name);
  } finally {
    await lock.release();
  }
}

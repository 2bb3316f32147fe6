import { mkdir, realpath, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { manifestFiles } from '../../assets/added-manifests.ts';
import { removeUnedited } from '../../assets/ledger.ts';
import type { Emit, Task } from '../../base/events.ts';
import { exists, removeHalfWritten, writeAtomically } from '../../base/files.ts';
import type { Settings } from '../../base/settings.ts';
import { shellWord } from '../../base/words.ts';
import { removeOutput } from '../aks-engine/output.ts';
import { removeOwnBundle } from '../boot-bundle.ts';
import { ClusterFolder, stateFiles } from '../folder.ts';
import type { ClusterRecord } from '../record.ts';
import { removeSaved } from '../snapshots/store.ts';

import { clearAuth } from './auth-folder.ts';

interface Deleted {
  folder: ClusterFolder;
  record: Pick<ClusterRecord, 'id' | 'name' | 'ownsFolder'>;
  settings: Settings;
}

/** Removes what slipway made in the cluster's folder. What the user added or edited is kept, and named. */
export async function removeFolder({ folder, record, settings }: Deleted, emit: Emit): Promise<void> {
  await removeHalfWritten(folder.path, stateFiles);
  await removeHalfWritten(join(folder.path, 'manifests'), /^slipway-.*\.yaml$/);
  await removeOwnBundle(folder);
  const kept = [
    ...new Set([
      ...(await removeUnedited(folder.pathOf('assets'), folder.path)),
      ...(await manifestFiles(folder.path)),
      // With a damaged ledger it is not known as slipway's.
      ...((await exists(join(folder.path, 'metadata.json'))) ? ['metadata.json'] : []),
      ...(await clearAuth(folder)),
      ...(await removeOutput(folder)),
    ]),
  ].sort();
  let place = await realpath(folder.path);
  const inHome = ClusterFolder.named(record.name, settings);
  // Left in the home, they would hold the name, and reach the next cluster that has it.
  if (
    kept.length > 0 &&
    !(await inHome.isLink()) &&
    (await exists(inHome.path)) &&
    place === (await realpath(inHome.path))
  ) {
    place = join(settings.home, 'kept', record.id);
    await mkdir(place, { recursive: true, mode: 0o700 });
    for (const entry of new Set(kept.map((path) => path.replace(/\/.*/, ''))))
      await rename(join(folder.path, entry), join(place, entry));
  }
  if (kept.length > 0)
    emit({ type: 'notice', message: `Kept what you added or edited, in ${place}: ${kept.join(', ')}` });
  await removeSaved(folder.pathOf('snapshots'));
  await folder.remove(record.ownsFolder);
}

/** What was given up in a cloud can then still be deleted. */
export async function keepMetadata(id: string, text: string, settings: Settings, task: Task): Promise<void> {
  const folder = join(settings.home, 'kept', id);
  await writeAtomically(join(folder, 'metadata.json'), text);
  task.emit({ type: 'notice', message: `To delete it later: slipway destroy cluster --dir ${shellWord(folder)}` });
}

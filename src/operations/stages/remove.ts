import { mkdir, realpath, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { manifestFiles } from '../../assets/added-manifests.ts';
import { digestOf, ledgerFile, offerSuffix } from '../../assets/ledger.ts';
import type { Emit } from '../../base/events.ts';
import { exists, readIfPresent } from '../../base/files.ts';
import { ClusterFolder } from '../folder.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** Removes what slipway made in the cluster's folder. What the user added or edited is kept, and named. */
export async function removeFolder({ folder, record, settings }: StoredCluster, emit: Emit): Promise<void> {
  const kept = [...new Set([...(await removeUnedited(folder)), ...(await manifestFiles(folder.path))])].sort();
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
  await folder.remove(record.ownsFolder);
}

/** Gives the paths of those that were edited. */
async function removeUnedited(folder: ClusterFolder): Promise<string[]> {
  // With no ledger to go by, every file counts as the user's.
  const ledger = await ledgerFile(folder.pathOf('assets'))
    .read()
    .catch(() => undefined);
  const offers = Object.entries(ledger?.offers ?? {}).map(([path, made]) => ({ path: path + offerSuffix, made }));
  const own = Object.entries(ledger?.assets ?? {}).flatMap(([path, { made, config }]) =>
    config ? [{ path, made }] : [],
  );
  const edited: string[] = [];
  for (const { path, made } of [...offers, ...own]) {
    const file = join(folder.path, path);
    const text = await readIfPresent(file);
    if (text !== undefined && digestOf(text) !== made) edited.push(path);
    else await rm(file, { force: true });
    if (dirname(path) !== '.') await rmdir(dirname(file)).catch(() => {});
  }
  return edited;
}

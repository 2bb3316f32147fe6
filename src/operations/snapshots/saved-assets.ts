// The keys and configs that go with a cluster's disks.
import { cp, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type Ledger, ledgerFile } from '../../assets/ledger.ts';
import { SlipwayError } from '../../base/errors.ts';
import { readIfPresent, writeAtomically } from '../../base/files.ts';

/** These speak of files outside the assets' folder, or hold the user's edits. */
const staying = /^(made\.json|kubeconfig\.sha256|replaced\/.*)$/;

export async function saveAssets(assets: string, saved: string): Promise<void> {
  // With a damaged one, the snapshot could never be restored.
  await ledgerFile(assets).read();
  await cp(assets, saved, { recursive: true });
}

export async function requireSavedAssets(saved: string): Promise<Ledger> {
  const ledger = await ledgerFile(saved).read();
  if (ledger) return ledger;
  throw new SlipwayError('snapshot-damaged', `The snapshot is damaged: ${ledgerFile(saved).path} is gone.`, {
    hint: 'Nothing was changed. Use another snapshot, or restore this one with --etcd-only.',
  });
}

/** File by file, so that a run which is killed leaves the keys that the next one needs to begin. */
export async function restoreAssets(saved: string, assets: string): Promise<void> {
  const [then, now] = [await requireSavedAssets(saved), await ledgerFile(assets).readUnlessDamaged()];
  const wanted = await filesIn(saved);
  const copies = wanted.map(async (path) => {
    const [text = '', found] = await Promise.all([saved, assets].map((folder) => readIfPresent(join(folder, path))));
    if (text !== found) await writeAtomically(join(assets, path), text);
  });
  await Promise.all(copies);
  for (const path of await filesIn(assets)) if (!wanted.includes(path)) await rm(join(assets, path));
  // The files that lie among the user's stay, so what is known of them must too.
  const entries = [
    ...Object.entries(then.assets).filter(([, { config }]) => !config),
    ...Object.entries(now?.assets ?? {}).filter(([, { config }]) => config),
  ];
  await ledgerFile(assets).write({ assets: Object.fromEntries(entries), offers: now?.offers ?? {} });
}

async function filesIn(folder: string): Promise<string[]> {
  const paths = (await readdir(folder, { recursive: true })).filter((path) => !staying.test(path));
  const areFiles = await Promise.all(paths.map(async (path) => (await stat(join(folder, path))).isFile()));
  return paths.filter((_, index) => areFiles[index]);
}

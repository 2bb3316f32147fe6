import { rm, rmdir } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { digestOf } from '../base/digest.ts';
import { exists, readIfPresent } from '../base/files.ts';
import { type StoredFile, StoredFormat } from '../base/stored.ts';

/** Delete acts on these paths, so none may lead out of the cluster's folder. */
const innerPath = z.string().refine((path) => !isAbsolute(path) && !path.split('/').includes('..'));

const ledgerSchema = z.object({
  /** By path. `config` is the digest of the spec that a file in the cluster's folder was last held against. */
  assets: z.record(innerPath, z.object({ from: z.string(), made: z.string(), config: z.string().optional() })),
  /** The digest of each text that was put beside an edited file. */
  offers: z.record(innerPath, z.string()),
});

/** What each asset was made from, and made as. */
export type Ledger = z.infer<typeof ledgerSchema>;

/** Of slipway's new text, beside an edited file. */
export const offerSuffix = '.new';

export const assetLedgerFormat = new StoredFormat(1, ledgerSchema);

export function ledgerFile(assetsFolder: string): StoredFile<Ledger> {
  const hint = 'Remove it. slipway then takes every file as it stands.';
  return assetLedgerFormat.fileAt(join(assetsFolder, 'made.json'), hint);
}

/** A subfolder that the user removed whole is forgotten, which is how to start it afresh. */
export async function readLedger(assetsFolder: string, clusterFolder: string): Promise<Ledger> {
  const ledger = (await ledgerFile(assetsFolder).read()) ?? { assets: {}, offers: {} };
  for (const [path, { config }] of Object.entries(ledger.assets)) {
    if (config && !(await exists(dirname(join(clusterFolder, path))))) delete ledger.assets[path];
  }
  return ledger;
}

/** Removes slipway's own files from among the user's. Gives the paths of those that were edited, which stay. */
export async function removeUnedited(assetsFolder: string, clusterFolder: string): Promise<string[]> {
  // With no ledger to go by, every file counts as the user's.
  const ledger = await ledgerFile(assetsFolder)
    .read()
    .catch(() => undefined);
  const offers = Object.entries(ledger?.offers ?? {}).map(([path, made]) => ({ path: path + offerSuffix, made }));
  const own = Object.entries(ledger?.assets ?? {}).flatMap(([path, { made, config }]) =>
    config ? [{ path, made }] : [],
  );
  const edited: string[] = [];
  for (const { path, made } of [...offers, ...own]) {
    const file = join(clusterFolder, path);
    const text = await readIfPresent(file);
    if (text !== undefined && digestOf(text) !== made) edited.push(path);
    else await rm(file, { force: true });
    if (dirname(path) !== '.') await rmdir(dirname(file)).catch(() => {});
  }
  return edited;
}

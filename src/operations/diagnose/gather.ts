import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { packArchive } from '../../base/archive.ts';
import { readIfPresent, writeAtomically } from '../../base/files.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

export interface GatherOptions {
  /** By default `log-bundle-<time>.tar.gz` in the cluster's folder. */
  outputFile?: string | undefined;
}

export interface Gathered {
  archive: string;
}

export async function gatherCluster(
  cluster: StoredCluster,
  options: GatherOptions,
  _context: RunContext,
): Promise<Gathered> {
  const name = `log-bundle-${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}`;
  const archive = options.outputFile ?? join(cluster.folder.path, `${name}.tar.gz`);
  const content = (await readIfPresent(cluster.folder.pathOf('journal'))) ?? '';
  await writeAtomically(archive, gzipSync(packArchive([{ path: `${name}/journal.jsonl`, content, mode: 0o600 }])));
  return { archive };
}

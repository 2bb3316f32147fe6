import { isAbsolute, join, resolve } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { exists, listIfPresent } from '../../base/files.ts';
import { settingsFrom } from '../../base/settings.ts';
import { readBundle } from '../../diagnose/bundle.ts';
import type { ClusterSelector } from '../api.ts';
import type { Examined } from '../examined.ts';
import { ClusterFolder } from '../folder.ts';
import type { RunContext } from '../steps.ts';
import { type Diagnosis, diagnose, type GatherOptions, gatherFiles } from './gather.ts';

/** `file` is looked for from here, and then in the cluster's folder. Without it, the newest there is taken. */
export async function analyzeBundle(
  options: ClusterSelector & { file?: string | undefined },
): Promise<Diagnosis & { archive: string }> {
  const { file } = options;
  const folder = ClusterFolder.at(options, settingsFrom(options.env)).path;
  let archive = file === undefined ? await newestIn(folder) : resolve(file);
  if (file && !isAbsolute(file) && !(await exists(archive)) && (await exists(join(folder, file))))
    archive = join(folder, file);
  return { archive, ...diagnose(await readBundle(archive), archive) };
}

async function newestIn(folder: string): Promise<string> {
  const names = (await listIfPresent(folder)).filter((name) => /^log-bundle-.*\.tar\.gz$/.test(name));
  const newest = names.sort().at(-1);
  if (newest) return join(folder, newest);
  throw new SlipwayError('log-bundle-not-found', `There is no log bundle in ${folder}.`, {
    hint: 'Name one, or make one with "slipway gather".',
  });
}

export async function examineCluster(
  cluster: Examined,
  options: Omit<GatherOptions, 'outputFile'>,
  context: RunContext,
): Promise<Diagnosis> {
  return diagnose(await gatherFiles(cluster, { ...options, depth: 'core' }, context));
}

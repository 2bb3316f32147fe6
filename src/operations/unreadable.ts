import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ledgerFile } from '../assets/ledger.ts';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { exists, readIfPresent } from '../base/files.ts';
import { isJsonObject, parseIfJson } from '../base/json.ts';
import type { Settings } from '../base/settings.ts';
import { localProviders } from '../spec/providers.ts';
import { ClusterFolder, defaultClusterName } from './folder.ts';
import { NameEntry } from './names.ts';
import { type ClusterIdentity, identitySchema } from './record.ts';
import { stopRelay } from './relay.ts';
import { keepMetadata, removeFolder } from './stages/remove.ts';
import { openProvider } from './stored-cluster.ts';

/** Deletes what can be found of a cluster whose record and spare are both damaged. The caller holds the folder's lock. */
export async function deleteUnreadable(folder: ClusterFolder, settings: Settings, task: Task): Promise<void> {
  const metadataFile = join(folder.path, 'metadata.json');
  const metadata = await readIfPresent(metadataFile);
  const isByName = (await ClusterFolder.all(settings)).some(({ path }) => path === folder.path);
  const noted = isByName ? await new NameEntry(basename(folder.path), settings).noted() : undefined;
  const identity = identityIn(metadata) ?? (await identityInRemnant(folder)) ?? noted;
  const ownsFolder = isByName && !(await folder.isLink());
  if (!ownsFolder && !noted) await requireOurs(folder);
  if (identity) await new NameEntry(identity.name, settings).requireOriginal(folder, identity.id);
  const isLocal = localProviders.some((name) => name === identity?.provider);
  await stopRelay(folder);
  if (identity && isLocal) await openProvider(identity, undefined, folder, settings).destroy(task);

  const warn = (code: string, message: string): void => task.emit({ type: 'warning', code, message });
  if (!isLocal) warn('machines-left', "Without its record, the cluster's machines are left as they are.");
  warn('kubeconfig-not-cleaned', "If the cluster's context is in your kubeconfig, remove it.");
  if (identity && !isLocal && metadata?.includes('"providerSettings"'))
    await keepMetadata(identity.id, metadata, settings, task);
  if (identityIn(metadata)) await rm(metadataFile);
  const name = identity?.name ?? (isByName ? basename(folder.path) : defaultClusterName);
  const id = identity?.id ?? `${name}-${Date.now()}`;
  await removeFolder({ folder, record: { id, name, ownsFolder }, settings }, task.emit);
  if (identity || isByName) await new NameEntry(name, settings).release(id);
}

/** Other programs' files are called `cluster.json` too, and their folders `assets` or `reports`. */
async function requireOurs(folder: ClusterFolder): Promise<void> {
  if ((await exists(folder.pathOf('spare'))) || (await exists(ledgerFile(folder.pathOf('assets')).path))) return;
  throw new SlipwayError('cluster-not-found', `Nothing shows that ${folder.record.path} is slipway's.`, {
    hint: "Nothing was deleted. If this was a cluster's folder, remove it yourself.",
  });
}

function identityIn(metadata = ''): ClusterIdentity | undefined {
  const data = parseIfJson(metadata);
  if (!isJsonObject(data)) return undefined;
  return identitySchema.safeParse({ id: data.infraID, name: data.clusterName, provider: data.provider }).data;
}

/** They come first in a record, so one that is cut short may still have them. */
async function identityInRemnant(folder: ClusterFolder): Promise<ClusterIdentity | undefined> {
  const text = (await readIfPresent(folder.record.path)) ?? '';
  const fields = [...text.matchAll(/^ {2}"(id|name|provider)": "(.*)"/gm)].map(([, key, value]) => [key, value]);
  return identitySchema.safeParse(Object.fromEntries(fields)).data;
}

import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Task } from '../../base/events.ts';
import { secretsIn } from '../../base/secret-shapes.ts';
import { decodeText } from '../../base/text.ts';
import { collectApi } from '../../diagnose/collect/api.ts';
import type { StoredCluster } from '../stored-cluster.ts';

const maxFileBytes = 4 << 20;

/** Every secret that this host knows for a cluster: in its spec, its folder, the user's manifests and the proxy's URL. */
export async function secretsOf({ record: { spec }, folder, settings }: StoredCluster): Promise<string[]> {
  const below = async (path: string): Promise<string[]> =>
    (await readdir(path, { recursive: true }).catch(() => [])).map((name) => join(path, name));
  const folders = [
    folder.pathOf('assets'),
    folder.pathOf('auth'),
    ...['manifests', 'openshift'].map((name) => join(folder.path, name)),
  ];
  const paths = [
    ...(await Promise.all(folders.map(below))).flat(),
    ...spec.manifests.filter((entry) => typeof entry === 'string'),
    join(folder.path, 'install-config.yaml'),
  ];
  const proxies = Object.entries(settings.env).filter(([name]) => /_proxy$/i.test(name));
  const found = [secretsIn([spec, proxies])];
  for (const path of paths) found.push(await secretsInFile(path).catch(() => []));
  return found.flat();
}

/** Those, and the cluster's own if its API tells them soon. */
export async function allSecretsOf(cluster: StoredCluster, { signal }: Task): Promise<string[]> {
  const [known, api] = await Promise.all([secretsOf(cluster), collectApi(() => cluster.connect(), 10_000, signal)]);
  return [...known, ...api.secrets];
}

async function secretsInFile(path: string): Promise<string[]> {
  const status = await stat(path);
  if (!status.isFile() || status.size > maxFileBytes) return [];
  const text = decodeText(await readFile(path));
  // Parsing is slow, and only a Secret needs it.
  const objects = /\bkind"?: *["']?Secret\b/.test(text) ? parseAllDocuments(text) : [];
  return secretsIn([text, ...objects.flatMap((object) => (object.errors.length > 0 ? [] : [object.toJSON()]))]);
}

import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { digestOf } from '../../base/digest.ts';
import type { Emit } from '../../base/events.ts';
import { listIfPresent, readIfPresent, writeAtomically } from '../../base/files.ts';
import { type ClusterFolder, isOwnInAuth } from '../folder.ts';

/** Holds the digest of the kubeconfig as slipway last wrote it. */
function digestFile(folder: ClusterFolder): string {
  return join(folder.pathOf('assets'), 'kubeconfig.sha256');
}

/** Renames a kubeconfig that the user has edited, and gives its new path. */
async function setEditAside(folder: ClusterFolder): Promise<string | undefined> {
  const [found, made] = await Promise.all([readIfPresent(folder.kubeconfig), readIfPresent(digestFile(folder))]);
  if (found === undefined || made === undefined || digestOf(found) === made) return undefined;
  const aside = `${folder.kubeconfig}.edited-${digestOf(found).slice(0, 8)}`;
  await rename(folder.kubeconfig, aside);
  return aside;
}

/** Empty text means no file. An edit stays until slipway's own text changes, and is then kept beside it. */
export async function updateKubeconfig(folder: ClusterFolder, text: string, emit: Emit): Promise<void> {
  const [found, made] = await Promise.all([readIfPresent(folder.kubeconfig), readIfPresent(digestFile(folder))]);
  if (found !== undefined && made === digestOf(text)) {
    if (found !== text) emit({ type: 'notice', message: 'Using your version of auth/kubeconfig' });
    return;
  }
  const aside = found === text ? undefined : await setEditAside(folder);
  if (aside) {
    const message = `auth/kubeconfig is replaced, as the cluster's name, address or keys have changed. Your version is kept in ${aside}`;
    emit({ type: 'warning', code: 'kubeconfig-replaced', message });
  }
  await (text ? writeAtomically(folder.kubeconfig, text) : rm(folder.kubeconfig, { force: true }));
  await writeAtomically(digestFile(folder), digestOf(text));
}

/** Removes slipway's own files from `auth/`. Gives the paths of those that stay, an edited kubeconfig among them. */
export async function clearAuth(folder: ClusterFolder): Promise<string[]> {
  await setEditAside(folder);
  const names = await listIfPresent(folder.pathOf('auth'));
  for (const name of names.filter(isOwnInAuth)) await rm(join(folder.pathOf('auth'), name), { force: true });
  return names.filter((name) => !isOwnInAuth(name)).map((name) => `auth/${name}`);
}

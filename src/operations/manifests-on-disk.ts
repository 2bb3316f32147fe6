import { join } from 'node:path';
import { addedManifests } from '../assets/added-manifests.ts';
import { editableManifests } from '../assets/manifests.ts';
import { filledIn } from '../assets/placeholders.ts';
import { messageOf } from '../base/errors.ts';
import type { Emit } from '../base/events.ts';
import { readIfPresent } from '../base/files.ts';
import type { JsonObject } from '../base/json.ts';
import { readManifests } from '../spec/manifests.ts';
import type { StoredCluster } from './stored-cluster.ts';

/** All that is applied to a cluster, as it stands on disk. It writes nothing, unlike the asset graph, so needs no lock. */
export async function manifestsOnDisk({ folder, record }: StoredCluster, emit: Emit): Promise<JsonObject[]> {
  // The config's files lie elsewhere, and need not outlast the create.
  const fromConfig = await readManifests(record.spec.manifests).catch((error: unknown) => {
    const message = `The workloads of the config's manifests are not waited for. ${messageOf(error)}`;
    emit({ type: 'warning', code: 'manifest-ignored', message });
    return [];
  });
  const folders = [folder.path, ...(record.rehearses ? [record.rehearses] : [])];
  const [own = [], rehearsed = []] = await Promise.all(
    folders.map((path, index) =>
      addedManifests(path, index === 0 ? [] : editableManifests.map((one) => one.path), undefined, fromConfig),
    ),
  );
  return [...own, ...rehearsed, ...fromConfig];
}

export interface Addon {
  /** Its Deployment or DaemonSet. */
  workload: JsonObject;
  /** In the cluster's folder. */
  file: string;
  /** All of that file. */
  objects: JsonObject[];
}

/** slipway's own, as their manifests stand in the folder. One whose file the user has deleted is not among them. */
export async function ownAddons({ folder, record }: StoredCluster): Promise<Addon[]> {
  const addons = editableManifests.map(async ({ path: file, read }) => {
    const path = join(folder.path, file);
    const objects = filledIn(read((await readIfPresent(path)) ?? '', path), record.spec);
    const workloads = objects.filter(({ kind }) => kind === 'Deployment' || kind === 'DaemonSet');
    return workloads.map((workload) => ({ workload, file, objects }));
  });
  return (await Promise.all(addons)).flat();
}

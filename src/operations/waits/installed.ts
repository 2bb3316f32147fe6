import { addedManifests } from '../../assets/added-manifests.ts';
import { editableManifests } from '../../assets/manifests.ts';
import { messageOf } from '../../base/errors.ts';
import type { Emit } from '../../base/events.ts';
import type { JsonObject } from '../../base/json.ts';
import { readManifests } from '../../spec/manifests.ts';
import type { StoredCluster } from '../stored-cluster.ts';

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

// What a delete does to the disks of persistent volumes, and how it says so.
import { messageOf } from '../../base/errors.ts';
import { quietTask, type Task, timeLimit } from '../../base/events.ts';
import { textAt } from '../../kube/objects.ts';
import { list } from '../../kube/waits.ts';
import { type CloudMachines, type Resource, volumeIn } from '../../providers/cloud-machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';

export interface Fate {
  keeps(volume: string): boolean;
  kept: Resource[];
  /** Those that go although nobody could say whether they were to be retained. */
  unasked: Resource[];
}

const handleFields = [
  ['csi', 'volumeHandle'],
  ['awsElasticBlockStore', 'volumeID'],
  ['gcePersistentDisk', 'pdName'],
];

/** Without a `cluster` there is no API to ask. */
export async function fateOfVolumes(
  cloud: CloudMachines,
  cluster: StoredCluster | undefined,
  keepsAll: boolean,
  task: Task,
): Promise<Fate> {
  const volumes = await cloud.volumes(task);
  const recorded = cluster?.record.keptVolumes;
  const retained = volumes.length > 0 && !keepsAll && cluster ? await retainedIn(cluster, task) : undefined;
  const keeps = (volume: string): boolean => keepsAll || [retained, recorded].some((some) => some?.includes(volume));
  const kept = volumes.filter(({ volume = '' }) => keeps(volume));
  return { keeps, kept, unasked: keepsAll || retained || recorded ? [] : volumes };
}

/** Nothing if the API does not answer. */
async function retainedIn(cluster: StoredCluster, task: Task): Promise<string[] | undefined> {
  const client = await cluster.connect().catch(() => undefined);
  if (!client) return undefined;
  try {
    const signal = timeLimit(20_000, task.signal);
    return (await list(client, '/api/v1/persistentvolumes', signal))
      .filter((volume) => textAt(volume, 'spec', 'persistentVolumeReclaimPolicy') === 'Retain')
      .flatMap((volume) => handleFields.flatMap((field) => textAt(volume, 'spec', ...field) || []))
      .map(volumeIn);
  } catch (error) {
    task.signal.throwIfAborted();
    task.debug(`could not list the volumes: ${messageOf(error)}`);
    return undefined;
  } finally {
    client.close();
  }
}

/** Before anything is deleted. */
export async function heedFate({ kept, unasked }: Fate, cluster: StoredCluster | undefined, task: Task): Promise<void> {
  if (unasked.length > 0) {
    const message = `The API cannot be asked which volumes say Retain, so all of these go with their data: ${namesOf(unasked)}`;
    return task.emit({ type: 'warning', code: 'volumes-unknown', message });
  }
  if (kept.length === 0) return;
  await cluster?.update({ keptVolumes: kept.flatMap(({ volume }) => volume ?? []) });
  task.emit({ type: 'notice', message: `These volumes' disks are kept, and are yours to delete: ${namesOf(kept)}` });
}

const namesOf = (volumes: Resource[]): string => volumes.map(({ volume }) => volume).join(', ');

/** What a delete would do, for the question before it. Nothing if the cloud has none of the cluster. */
export async function deletionText(
  name: string,
  cloud: CloudMachines,
  cluster: StoredCluster | undefined,
  keepsAll: boolean,
): Promise<string | undefined> {
  const what = cloud.hardware ? 'removes or releases these' : 'removes these from the cloud';
  const heading = `Deleting ${name} ${what}, with etcd's data and every local volume:`;
  try {
    const task = quietTask();
    const [owned, { keeps, kept, unasked }] = await Promise.all([
      cloud.owned(task),
      fateOfVolumes(cloud, cluster, keepsAll, task),
    ]);
    if (owned.length === 0) return undefined;
    const lines = owned
      .filter(({ volume }) => !volume || !keeps(volume))
      .map((one) => `  ${one.kind} ${one.name}${one.volume ? ' (a persistent volume, with its data)' : ''}`);
    const doubt = 'The API cannot be asked, so volumes that say Retain go too. --keep-volumes keeps every volume.';
    return [
      heading,
      ...lines,
      ...(kept.length > 0 ? [`It keeps ${namesOf(kept)}.`] : []),
      ...(unasked.length > 0 ? [doubt] : []),
    ].join('\n');
  } catch (error) {
    return `${heading}\n  (They cannot be listed: ${messageOf(error)})`;
  }
}

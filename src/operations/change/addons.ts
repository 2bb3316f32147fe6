import { publishedLabel } from '../../assets/cloud/workloads.ts';
import type { Assets } from '../../assets/graph.ts';
import { manifestsToApply } from '../../assets/manifests.ts';
import type { Task } from '../../base/events.ts';
import { isJsonObject, type Json, type JsonObject, listAt, numberAt, valueAt } from '../../base/json.ts';
import { Pending } from '../../base/wait.ts';
import { Applier } from '../../kube/apply.ts';
import { isReady, labelOf, nameOf, textAt } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import { publishJoinSettings } from '../../node/install.ts';
import { removePluginsBut } from '../devices/plugins.ts';
import { awaitDevices } from '../devices/wait.ts';
import type { Change } from './change.ts';
import { withCloudSecret } from './cloud-secret.ts';
import { assetsFor, membersOf } from './members.ts';

const isWorkload = ({ kind }: JsonObject): boolean => kind === 'Deployment' || kind === 'DaemonSet';

/**
 * Applies slipway's manifests and kubeadm's settings, and waits until the add-ons' pods have been replaced.
 * What the user has changed in the cluster stands: a deleted add-on, a Corefile of their own, a count of replicas.
 */
export async function applyAddons(change: Change, assets: Assets, task: Task, { publish = true } = {}): Promise<void> {
  const { addons, agent, devices } = await manifestsToApply(assets);
  const replace = async (): Promise<void> => {
    const wanted = await besideUser(change, [...addons, ...agent], task);
    // A pod reads its ConfigMap as it starts.
    await applyAtOnce(
      change,
      wanted.filter((object) => !isWorkload(object)),
      task,
    );
    // In turn, as a node whose kube-proxy is down would go on sending to a CoreDNS that has gone.
    for (const kind of ['DaemonSet', 'Deployment']) {
      const workloads = wanted.filter((object) => object.kind === kind);
      await applyAtOnce(change, workloads, task);
      await waitForRollouts(change, workloads, task);
    }
  };
  const replaceOfCloud = async (): Promise<void> => {
    const workloads = await applyCloudAddons(change, assets, task);
    if (workloads.length > 0) await waitForRollouts(change, workloads, task);
  };
  const replaceOfDevices = async (): Promise<void> => {
    if (devices.length === 0) return;
    await waitForRollouts(change, await applyOrMake(change, devices, task, { staysDeleted: true }), task);
    await removePluginsBut(change.client, devices, task);
    await awaitDevices(change.client, assets.inputs, task);
  };
  await Promise.all([replace(), replaceOfCloud(), replaceOfDevices(), publish && publishCluster(change, assets, task)]);
}

export async function applyCloudAddons(
  { cluster, client }: Pick<Change, 'cluster' | 'client'>,
  assets: Assets,
  task: Task,
): Promise<JsonObject[]> {
  const { cloudSecret } = cluster.provider;
  if (!cloudSecret) return [];
  const { cloud } = await manifestsToApply(assets);
  return applyOrMake({ client }, await withCloudSecret(client, cloudSecret, assets.inputs, cloud, task), task);
}

/** By default one that is missing is made, as the config may have gained it. Gives the workloads, with their state before. */
export async function applyOrMake(
  { client }: Pick<Change, 'client'>,
  objects: JsonObject[],
  task: Task,
  { staysDeleted = false } = {},
): Promise<JsonObject[]> {
  const wanted = await besideUser({ client }, objects, task, { staysDeleted });
  const others = wanted.filter((object) => !isWorkload(object));
  await applyAtOnce({ client }, others, task);
  return applyAtOnce({ client }, wanted.filter(isWorkload), task);
}

/** A cloud's workload must be as the API answered its change, with the state that it had before. */
export async function waitForRollouts({ client, cluster }: Change, workloads: JsonObject[], task: Task): Promise<void> {
  const applier = new Applier(client);
  // Until the user has brought a pod network, only a pod in its node's network can start.
  const hasNetwork = (await waitOnApi(task, () => list(client, '/api/v1/nodes', task.signal))).some(isReady);
  const isOwnNetwork = cluster.record.spec.networking.cni === 'none';
  for (const workload of workloads.filter(({ kind }) => hasNetwork || !isOwnNetwork || kind === 'DaemonSet')) {
    if (labelOf(workload, publishedLabel) === undefined || hasAvailablePod(workload))
      await waitOnApi(task, async () => rolloutOf(workload, await applier.find(workload, task.signal)), 250);
    else {
      const message = `${nameOf(workload)} had no running pod before this change, and is not waited for. "slipway doctor" says why.`;
      task.emit({ type: 'warning', code: 'cloud-addon-down', message });
    }
  }
}

export function hasAvailablePod(workload: Json | undefined): boolean {
  return ['availableReplicas', 'numberAvailable'].some((key) => numberAt(workload, 'status', key) > 0);
}

/** What a stock `kubeadm join` reads, and the spec that the cluster holds. */
export async function publishCluster(change: Change, assets: Assets, task: Task): Promise<void> {
  const [{ foundation }, [first]] = await Promise.all([
    manifestsToApply(assets),
    membersOf(change, task, ({ role }) => role === 'control-plane'),
  ]);
  await Promise.all([
    besideUser(change, foundation, task).then((wanted) => applyAtOnce(change, wanted, task)),
    first && publishJoinSettings(first.machine, assetsFor(first, assets), task),
  ]);
}

/** Gives the objects as the API has them. */
async function applyAtOnce(
  { client }: Pick<Change, 'client'>,
  objects: JsonObject[],
  task: Task,
): Promise<JsonObject[]> {
  const applier = new Applier(client);
  return (await Promise.all(objects.map((object) => applier.applyAll([object], task)))).flat().filter(isJsonObject);
}

/** Gives what is left to apply once the user's changes stand. */
async function besideUser(
  { client }: Pick<Change, 'client'>,
  objects: JsonObject[],
  task: Task,
  { staysDeleted = true } = {},
): Promise<JsonObject[]> {
  const applier = new Applier(client);
  const live = await Promise.all(objects.map((object) => waitOnApi(task, () => applier.find(object, task.signal))));
  const deleted = objects.filter((object, index) => staysDeleted && isWorkload(object) && !live[index]).map(nameOf);
  for (const name of deleted) task.emit({ type: 'notice', message: `${name} was deleted, and stays so.` });
  return objects.flatMap((object, index) =>
    !live[index] && deleted.includes(nameOf(object)) ? [] : [withoutOthersFields(object, live[index])],
  );
}

/** Leaves out the plain values that another manager has set. Lists, which hold the images, stay slipway's. */
export function withoutOthersFields(object: JsonObject, live: Json | undefined): JsonObject {
  const prune = (own: JsonObject, theirs: Json | undefined): JsonObject =>
    Object.fromEntries(
      Object.entries(own).flatMap(([key, value]): [string, Json][] => {
        const claim = valueAt(theirs, `f:${key}`);
        if (claim === undefined || Array.isArray(value)) return [[key, value]];
        return isJsonObject(value) ? [[key, prune(value, claim)]] : [];
      }),
    );
  return listAt(live, 'metadata', 'managedFields')
    .filter((entry) => textAt(entry, 'manager') !== 'slipway')
    .reduce<JsonObject>((rest, entry) => prune(rest, valueAt(entry, 'fieldsV1')), object);
}

function rolloutOf(workload: JsonObject, live: Json | undefined): true | Pending {
  const count = (...path: string[]): number => numberAt(live, ...path);
  const [wanted, ...counts] =
    workload.kind === 'DaemonSet'
      ? ['desiredNumberScheduled', 'updatedNumberScheduled', 'numberAvailable'].map((key) => count('status', key))
      : [
          count('spec', 'replicas'),
          ...['updatedReplicas', 'availableReplicas', 'replicas'].map((key) => count('status', key)),
        ];
  const isSeen = count('status', 'observedGeneration') >= count('metadata', 'generation');
  if (isSeen && counts.every((one) => one === wanted)) return true;
  return new Pending(`${nameOf(workload)} (${isSeen ? counts[0] : 0} of ${wanted} pods replaced)`);
}

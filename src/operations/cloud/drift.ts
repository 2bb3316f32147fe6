// What somebody has changed or deleted in the cloud behind slipway's back.
import type { Task } from '../../base/events.ts';
import type { JsonObject } from '../../base/json.ts';
import type { CloudMachines, ResourceChange } from '../../providers/cloud-machines.ts';
import { namedNodes } from '../../spec/cloud.ts';
import { cloudOf } from '../../spec/providers.ts';
import type { CloudAddresses, ClusterSpec } from '../../spec/spec.ts';
import type { ClusterChange } from '../apply/api.ts';
import { differsInAccessOnly } from '../apply/cloud-refusals.ts';
import type { Change } from '../change/change.ts';
import { requireFinished } from '../change/unfinished.ts';
import { runStep } from '../steps.ts';
import { openProvider, type StoredCluster } from '../stored-cluster.ts';
import { recordsToMake } from './dns.ts';

export function asChange({ action, kind, name, differences = [] }: ResourceChange): ClusterChange {
  return { action, type: 'resource', name, details: [kind, ...differences] };
}

/** The machines that the cluster has now, under the settings that it is to have, such as who may reach it. */
function cloudAsWanted(cluster: StoredCluster, wanted: ClusterSpec): CloudMachines | undefined {
  const { record, folder, settings, provider } = cluster;
  // Another list of hosts would be of other machines.
  if (provider.cloud?.hardware) return provider.cloud;
  return openProvider(record, { ...record.spec, provider: wanted.provider }, folder, settings).cloud;
}

/** From now on the user's hardware is asked with the config's logins, as those of the record may have been changed there. */
export function useAccessOf(cluster: StoredCluster, wanted: ClusterSpec): void {
  const { record, folder, settings } = cluster;
  if (cluster.provider.cloud?.hardware && differsInAccessOnly(record.spec, wanted))
    cluster.provider = openProvider(record, { ...record.spec, provider: wanted.provider }, folder, settings);
}

export async function driftOf(cluster: StoredCluster, wanted: ClusterSpec, task: Task): Promise<ClusterChange[]> {
  const drift = cluster.provider.cloud && (await cloudAsWanted(cluster, wanted)?.drift(task));
  return drift?.map(asChange) ?? [];
}

/** Gives what it has put right, and warns of the rest. */
export async function mendDrift(change: Change, wanted: ClusterSpec): Promise<ClusterChange[]> {
  const { cluster } = change;
  const cloud = cluster.provider.cloud && cloudAsWanted(cluster, wanted);
  if (!cloud) return [];
  const run = async (task: Task): Promise<ClusterChange[]> => {
    await requireFinished(cluster, ['snapshot restore']);
    const drift = await cloud.drift(task);
    if (drift.length === 0 || !(await hasControlPlane(cluster, task))) return [];
    await keepRanges(cluster, wanted);
    await follow(change, await cloud.mend(drift, task), task);
    const left = await cloud.drift(task);
    for (const { kind, name, machine, differences = ['it is missing'] } of left) {
      const message = `The ${kind} ${name} is still not as the config says: ${differences.join(', ')}.`;
      const cure = machine ? ` "slipway replace node" makes ${machine} anew.` : '';
      task.emit({ type: 'warning', code: 'drift-left', message: message + cure });
    }
    return drift.filter((one) => !left.some(({ kind, name }) => kind === one.kind && name === one.name)).map(asChange);
  };
  const step = { id: 'cloud/drift', title: "Look at the cloud's resources", failure: 'infrastructure', run } as const;
  return runStep(change.context, step);
}

/** Without one the cluster has been destroyed, or needs a restore, and a network for it would only cost. */
async function hasControlPlane({ provider, record }: StoredCluster, task: Task): Promise<boolean> {
  const { runningMachines, stoppedMachines = [] } = await provider.observe(task);
  const existing = [...runningMachines, ...stoppedMachines];
  return namedNodes(record.spec).some(({ name, role }) => role === 'control-plane' && existing.includes(name));
}

/** Who may reach the cluster is recorded before the rules change, or a later step would take them for drift. */
async function keepRanges(cluster: StoredCluster, wanted: ClusterSpec): Promise<void> {
  const { spec, askedSpec } = cluster.record;
  const name = cloudOf(spec);
  const settingsIn = ({ provider }: ClusterSpec): JsonObject | undefined =>
    name && typeof provider !== 'string' ? provider[name] : undefined;
  const allowedRanges = settingsIn(wanted)?.allowedRanges;
  if (!name || allowedRanges === undefined) return;
  const changed = (one: ClusterSpec): ClusterSpec => ({
    ...one,
    provider: { [name]: { ...settingsIn(one), allowedRanges } },
  });
  await cluster.update({ spec: changed(spec), askedSpec: askedSpec && changed(askedSpec) });
}

/** slipway can dial a new address, but the API's names are in certificates and on every node. */
async function follow(change: Change, now: CloudAddresses, task: Task): Promise<void> {
  const { spec } = change.cluster.record;
  const { addresses } = spec;
  if (!addresses) return;
  for (const [before, after] of [
    [addresses.api, now.api],
    [addresses.public?.name, now.public?.name],
  ]) {
    const message = `The API's balancer was made anew, and is at ${after}. The cluster still knows it as ${before}.`;
    if (before !== after) task.emit({ type: 'warning', code: 'api-address-changed', message });
  }
  const address = now.public?.address;
  if (!addresses.public || address === addresses.public.address) return;
  await change.cluster.update({
    spec: { ...spec, addresses: { ...addresses, public: { ...addresses.public, address } } },
  });
  const records = (await change.cluster.provider.cloud?.dnsRecords()) ?? [];
  if (records.length > 0) task.emit({ type: 'warning', code: 'dns-records-changed', message: recordsToMake(records) });
  await change.reconnect();
}

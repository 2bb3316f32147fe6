// What a cluster must hold for a cloud to add machines to its pools unaided.

import { approverName, poolTokenRole } from '../../assets/addons/approver.ts';
import { poolAdmission } from '../../assets/boot/pools.ts';
import type { AssetInputs, Assets } from '../../assets/graph.ts';
import { manifestsToApply } from '../../assets/manifests.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { Pending, within } from '../../base/wait.ts';
import { someOf } from '../../base/words.ts';
import { Applier } from '../../kube/apply.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { nameOf } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import { stagePrograms } from '../../node/programs.ts';
import type { Release } from '../../release/release.ts';
import { selfScalingPools } from '../../spec/cloud.ts';
import type { Change } from '../change/change.ts';
import { addonsVersion } from '../change/versions.ts';
import { requireDevices } from '../devices/wait.ts';
import { withDrivers } from '../drivers.ts';
import {
  type ClusterMachine,
  isInstance,
  logIn,
  type MachinePlace,
  machinesOf,
  newcomersOf,
  takeCensus,
} from '../machines.ts';
import { waitUntilServing } from '../serving.ts';
import { runStep } from '../steps.ts';
import { serveBundle } from './pool-bundle.ts';

type Reach = Pick<Change, 'cluster' | 'client'>;

const joinLimitMs = 20 * 60_000;

/** Gives the SHA-256 of the bundle. */
export async function stockControlPlanes(
  { cluster }: Pick<Reach, 'cluster'>,
  { spec, topology }: AssetInputs,
  release: Release,
  task: Task,
): Promise<string> {
  const stock = await withDrivers(release, { groups: selfScalingPools(spec), settings: cluster.settings }, task);
  const machines = topology.controlPlanes.map(({ name }) => cluster.provider.machine(name, task.signal));
  return serveBundle(cluster.folder, stock, await Promise.all(machines), task);
}

/** From now on, a pool's new machines join, with the settings of `assets` and that bundle. */
export async function admitPools(client: KubeClient, assets: Assets, sha256: string, task: Task): Promise<void> {
  const { agent } = await manifestsToApply(assets);
  const ofApprover = agent.filter((object) => [approverName, poolTokenRole].includes(nameOf(object)));
  await new Applier(client).applyAll([...ofApprover, ...(await poolAdmission(assets, sha256))], task);
}

/** Brings that up to date with the record. A new machine gets the add-ons' version, as their pods run its programs. */
export async function publishPools(change: Change, task: Task): Promise<void> {
  const { record } = change.cluster;
  if (selfScalingPools(record.spec).length === 0) return;
  const version = addonsVersion(record);
  const release = await change.release(version);
  await change.withAssets(version, async (assets) =>
    admitPools(change.client, assets, await stockControlPlanes(change, assets.inputs, release, task), task),
  );
}

/** The same as a step. */
export async function republishPools(change: Change): Promise<void> {
  if (selfScalingPools(change.cluster.record.spec).length === 0) return;
  const title = "Give the pools' future machines the present version and settings";
  await runStep(change.context, { id: 'pools', title, failure: 'install', run: (task) => publishPools(change, task) });
}

/**
 * For add-ons that are about to get the version of `assets`: a pool's future machines get it, and so do those that have
 * joined since the `staged` ones got its programs.
 */
export async function leadAddons(change: Change, assets: Assets, staged: string[], task: Task): Promise<void> {
  const { cluster, client } = change;
  const { spec, versions } = assets.inputs;
  if (selfScalingPools(spec).length === 0) return;
  const release = await change.release(versions.kubernetes);
  const sha256 = await stockControlPlanes(change, assets.inputs, release, task);
  await new Applier(client).applyAll(await poolAdmission(assets, sha256), task);
  const isLate = (place: ClusterMachine): boolean =>
    isInstance(spec, place) && place.hostKey !== undefined && !staged.includes(place.name);
  for (const place of (await machinesOf(cluster, task)).filter(isLate)) {
    await stagePrograms(await place.open(), release, task);
    const message = `${place.name} has joined meanwhile, and its kubelet keeps its version. Run the command again to move it.`;
    task.emit({ type: 'warning', code: 'node-joined-late', message });
  }
}

/** Until these machines of pools have joined, and serve as any other node does. */
export async function waitForInstances(
  { cluster, client }: Reach,
  inputs: AssetInputs,
  names: string[],
  task: Task,
): Promise<void> {
  const { signal } = task;
  const probe = async (): Promise<MachinePlace[] | Pending> => {
    const newcomers = await newcomersOf(cluster, await takeCensus(cluster, client, signal));
    // It tells that key last.
    const joined = newcomers.filter(({ name, hostKey, address }) => names.includes(name) && hostKey && address);
    const awaited = names.filter((name) => !joined.some((place) => place.name === name));
    return awaited.length === 0 ? joined : new Pending(`${someOf(awaited)} to join`);
  };
  const hint = `slipway cannot log in to a machine before it has joined. Its console, or "journalctl -u slipway-boot" there, says what it waits for.`;
  const places = await within(
    task,
    joinLimitMs,
    (limited) => waitOnApi(limited, probe),
    (state) =>
      new SlipwayError('pool-not-joined', `After ${joinLimitMs / 60_000} minutes, slipway was ${state}.`, { hint }),
  );
  const machines = await Promise.all(places.map((place) => logIn(cluster, place, task)));
  await waitUntilServing(client, machines, inputs, task);
  for (const name of names) {
    await waitOnApi(task, async () => {
      const answer = client.text('GET', `/api/v1/nodes/${name}/proxy/healthz`, { signal });
      return (await unlessStatus([500, 502, 503], answer)) ?? new Pending(`${name} to get its serving certificate`);
    });
  }
  await requireDevices(client, { spec: inputs.spec, nodes: names }, task);
}

import { poolConfig } from '../../assets/boot/pools.ts';
import type { PoolState } from '../../providers/cloud-machines.ts';
import { selfScalingPools } from '../../spec/cloud.ts';
import { applyCloudAddons } from '../change/addons.ts';
import { drain } from '../change/drain.ts';
import { isOfGone, type PlannedChange } from '../change/planned.ts';
import { addonsVersion } from '../change/versions.ts';
import { revokePoolCredentials } from '../cloud/pool-credential.ts';
import { publishPools, waitForInstances } from '../cloud/pools.ts';
import { machinesInCloud } from '../cloud/provision.ts';
import { grows } from './pool-changes.ts';
import { forgetNode } from './remove-nodes.ts';
import type { Work } from './work.ts';

/** Makes a self-scaling pool, raises it to its count, or only publishes its settings. */
export async function updatePool(work: Work, planned: PlannedChange): Promise<void> {
  const { name } = planned;
  const { change, goal } = work;
  const { cluster } = change;
  const version = addonsVersion(cluster.record);
  const count = goal.pools.find((pool) => pool.name === name)?.count ?? 0;
  await change.release(version);
  await work.step(`pool/${name}`, `Bring the pool ${name} up to date`, async (task) => {
    const cloud = machinesInCloud(cluster);
    const look = async (): Promise<PoolState | undefined> =>
      (await cloud.pools(task)).find((pool) => pool.name === name);
    await publishPools(change, task);
    if (!grows(planned)) return;
    const before = await look();
    if (before && before.capacity >= count) return;
    await change.withAssets(version, async (assets) => {
      // The cloud's controller finds only the kinds of machine that it has been told of.
      if (!before) await applyCloudAddons(change, assets, task);
      await cloud.ensurePool(name, await poolConfig(name, assets), count, task);
      const old = before?.instances.map((one) => one.name) ?? [];
      const added = (await look())?.instances.map((one) => one.name).filter((one) => !old.includes(one)) ?? [];
      await waitForInstances(change, assets.inputs, added, task);
    });
  });
}

export function deleteInstance(work: Work, planned: PlannedChange): Promise<void> {
  const { change, options } = work;
  const { name } = planned;
  return work.step(`delete/${name}`, `Remove ${name}`, async (task) => {
    if (!isOfGone(planned)) await drain(change, name, options, task);
    await change.cluster.provider.removeMachine?.(name, task);
    await forgetNode(change, name, task);
  });
}

/** Its machines have gone by now. */
export function deletePool(work: Work, name: string): Promise<void> {
  const { cluster } = work.change;
  return work.step(
    `pool/${name}`,
    `Remove the pool ${name}`,
    async (task) => {
      await machinesInCloud(cluster).removePool(name, task);
      if (selfScalingPools(work.goal).length === 0) await revokePoolCredentials(work.change, task);
    },
    'infrastructure',
  );
}

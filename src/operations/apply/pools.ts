import { poolConfig } from '../../assets/boot/pools.ts';
import type { PoolState } from '../../providers/cloud-machines.ts';
import { selfScalingPools } from '../../spec/cloud.ts';
import { drain } from '../change/drain.ts';
import { addonsVersion } from '../change/versions.ts';
import { publishPools, revokePoolCredentials, waitForInstances } from '../cloud/pools.ts';
import { cloudOf } from '../cloud/provision.ts';
import { isOfGone, type PlannedChange } from './change.ts';
import { forgetNode } from './remove-nodes.ts';
import type { Work } from './work.ts';

/** Makes a self-scaling pool, or raises it to its count. */
export async function growPool(work: Work, name: string): Promise<void> {
  const { change, goal } = work;
  const { cluster } = change;
  const version = addonsVersion(cluster.record);
  const count = goal.pools.find((pool) => pool.name === name)?.count ?? 0;
  await change.release(version);
  await work.step(`pool/${name}`, `Bring the pool ${name} up to date`, async (task) => {
    const cloud = cloudOf(cluster);
    const look = async (): Promise<PoolState | undefined> =>
      (await cloud.pools(task)).find((pool) => pool.name === name);
    await publishPools(change, task);
    const before = await look();
    if (before && before.capacity >= count) return;
    await change.withAssets(version, async (assets) => {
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
  const { cluster, client } = work.change;
  return work.step(
    `pool/${name}`,
    `Remove the pool ${name}`,
    async (task) => {
      await cloudOf(cluster).removePool(name, task);
      if (selfScalingPools(work.goal).length === 0) await revokePoolCredentials(client, task);
    },
    'infrastructure',
  );
}

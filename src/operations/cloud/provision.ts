import { poolConfig } from '../../assets/boot/pools.ts';
import type { Assets } from '../../assets/graph.ts';
import { manifestsToApply } from '../../assets/manifests.ts';
import type { CloudMachines, PoolConfigs } from '../../providers/cloud-machines.ts';
import { selfScalingPools } from '../../spec/cloud.ts';
import { nodesOf } from '../../spec/nodes.ts';
import { asStored } from '../../spec/stored.ts';
import { assetsOf } from '../cluster-files.ts';
import { metadataAsset } from '../stages/metadata.ts';
import { type RunContext, stepRunner } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { recordsToMake } from './dns.ts';
import { bootAll } from './hardware.ts';

export function machinesInCloud({ provider, record }: StoredCluster): CloudMachines {
  if (!provider.cloud) throw new RangeError(`${record.name} is in no cloud`);
  return provider.cloud;
}

export async function poolConfigs(assets: Assets): Promise<PoolConfigs> {
  const pools = selfScalingPools(assets.inputs.spec);
  return new Map(await Promise.all(pools.map(async ({ name }) => [name, await poolConfig(name, assets)] as const)));
}

/** Makes all of a cluster in its cloud but Kubernetes. Nodes' files are made afterwards, from what the machines are like. */
export async function provision(cluster: StoredCluster, context: RunContext): Promise<void> {
  // What there is to say of the files is said when they are written.
  const assets = await assetsOf(cluster, (event) => event.type === 'notice' || context.emit(event));
  // A fault in one of the user's shows before anything is made.
  const [configs] = await assets.settling(() => Promise.all([poolConfigs(assets), manifestsToApply(assets)]));
  // With this file alone, all that follows can be deleted.
  await assets.settling(() => assets.get(metadataAsset(cluster.record)));
  await cluster.update({ state: 'creating' });
  const step = stepRunner(context, 'infrastructure', 'cloud/');
  const { hardware } = machinesInCloud(cluster);
  await step('network', hardware ? 'Prepare for the machines' : 'Make the network', async (task) => {
    // A cluster that has no identity of its own is refused before it has anything.
    await cluster.provider.cloudSecret?.files({}, task);
    await cluster.update({ spec: asStored(await machinesInCloud(cluster).makeNetwork(task)) });
    const records = await machinesInCloud(cluster).dnsRecords();
    if (records.length > 0) task.emit({ type: 'notice', message: recordsToMake(records) });
  });
  const names = nodesOf(cluster.record.spec).map(({ name }) => name);
  if (hardware) return bootAll(cluster, names, context);
  await step('machines', 'Make the machines', (task) => machinesInCloud(cluster).makeMachines(configs, task));
}

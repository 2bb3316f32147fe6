import type { Task } from '../../base/events.ts';
import { listAt } from '../../base/json.ts';
import { nameOf } from '../../kube/objects.ts';
import { assetVersions } from '../change/versions.ts';
import { machineStates } from '../machine-states.ts';
import { tryCensus } from '../machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { Observed, Stored } from './planner.ts';

export async function storedOf({ record, provider }: StoredCluster): Promise<Stored> {
  const traits = await provider.machineTraits();
  return { spec: record.spec, owed: record.owed ?? [], versions: assetVersions(record), traits };
}

export async function observeCluster(cluster: StoredCluster, task: Task): Promise<Observed> {
  const [machines, census, pools] = await Promise.all([
    machineStates(cluster, task),
    tryCensus(cluster, task.signal),
    cluster.provider.cloud?.pools(task),
  ]);
  const ranges = census?.nodes.map((node) => [nameOf(node), listAt(node, 'spec', 'podCIDRs').map(String)] as const);
  return { machines, nodes: ranges && new Map(ranges), pools };
}

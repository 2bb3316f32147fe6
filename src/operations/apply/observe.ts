import { topologyOf } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { listAt } from '../../base/json.ts';
import { run } from '../../base/process.ts';
import { nameOf } from '../../kube/objects.ts';
import { installFolder } from '../../release/layout.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { assetVersions } from '../change/versions.ts';
import { machineNames } from '../infrastructure.ts';
import { tryCensus } from '../machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { MachineState, Observed, Stored } from './planner.ts';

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

export async function machineStates(cluster: StoredCluster, task: Task): Promise<Map<string, MachineState>> {
  const { spec } = cluster.record;
  const origin = machineOrigin(spec);
  if (origin === 'self-booting') return new Map();
  const { runningMachines, stoppedMachines = [] } = await cluster.provider.observe(task);
  const stateOf = async (name: string): Promise<MachineState> => {
    if (origin === 'given') return runningMachines.includes(name) ? hostState(cluster, name, task) : 'unreachable';
    if (runningMachines.includes(name)) return 'running';
    return stoppedMachines.includes(name) ? 'stopped' : 'lost';
  };
  const states = machineNames(topologyOf(spec)).map(async (name) => [name, await stateOf(name)] as const);
  return new Map(await Promise.all(states));
}

/** A host that was reinstalled, or cleared by hand, no longer bears the cluster's mark. */
export async function hostState({ provider, record }: StoredCluster, name: string, task: Task): Promise<MachineState> {
  const machine = await provider.machine(name, task.signal);
  const command = machine.wrap(['sh', '-c', `[ ! -e "$1" ] || cat "$1"`, 'sh', `${installFolder}/owner`]);
  const owner = await run(command, { task, env: machine.env, purpose: `look at ${name}` });
  return owner.trim() === record.id ? 'running' : 'lost';
}

import { topologyOf } from '../assets/topology.ts';
import { SlipwayError } from '../base/errors.ts';
import { type Task, timeLimit } from '../base/events.ts';
import { run } from '../base/process.ts';
import { installFolder } from '../release/layout.ts';
import { machineOrigin } from '../spec/providers.ts';
import { machineNames } from './infrastructure.ts';
import type { StoredCluster } from './stored-cluster.ts';

const loginLimitMs = 10_000;

/** A `lost` machine is gone, or its disk is. Nothing is known of a host that is `unreachable`. */
export type MachineState = 'running' | 'stopped' | 'lost' | 'unreachable';

export async function machineStates(cluster: StoredCluster, task: Task): Promise<Map<string, MachineState>> {
  const { spec } = cluster.record;
  const origin = machineOrigin(spec);
  if (origin === 'self-booting') return new Map();
  const { runningMachines, stoppedMachines = [] } = await cluster.provider.observe(task);
  const stateOf = async (name: string): Promise<MachineState> => {
    if (origin === 'given') return runningMachines.includes(name) ? hostState(cluster, name, task) : 'unreachable';
    if (runningMachines.includes(name)) return 'running';
    const told = stoppedMachines.includes(name) ? 'stopped' : 'lost';
    if (!cluster.provider.cloud?.hardware || !(await answersAsNode(cluster, name, task))) return told;
    if (told === 'stopped') return 'running';
    throw new SlipwayError('machine-not-shown', `${name} runs as a node, but its platform does not show it.`, {
      kind: 'infrastructure',
      hint: "On vSphere, let slipway's user see its VM. On bare metal, use the cluster's latest folder. Or power it off, to have it made anew.",
    });
  };
  const states = machineNames(topologyOf(spec)).map(async (name) => [name, await stateOf(name)] as const);
  return new Map(await Promise.all(states));
}

/** A node that counts as gone is neither drained nor spared, so a BMC's or vCenter's word is not enough. */
function answersAsNode(cluster: StoredCluster, name: string, task: Task): Promise<boolean> {
  return hostState(cluster, name, { ...task, signal: timeLimit(loginLimitMs, task.signal) }).then(
    (state) => state === 'running',
    () => {
      task.signal.throwIfAborted();
      return false;
    },
  );
}

/** A host that was reinstalled, or cleared by hand, no longer bears the cluster's mark. */
export async function hostState({ provider, record }: StoredCluster, name: string, task: Task): Promise<MachineState> {
  const machine = await provider.machine(name, task.signal);
  const command = machine.wrap(['sh', '-c', `[ ! -e "$1" ] || cat "$1"`, 'sh', `${installFolder}/owner`]);
  const owner = await run(command, { task, env: machine.env, purpose: `look at ${name}` });
  return owner.trim() === record.id ? 'running' : 'lost';
}

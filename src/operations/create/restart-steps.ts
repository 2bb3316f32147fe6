import type { Assets } from '../../assets/graph.ts';
import type { Topology } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { someOf } from '../../base/words.ts';
import { type BootTimes, releaseDeadLeaders, waitForFreshState } from '../../kube/after-boot.ts';
import { waitForApi } from '../../kube/waits.ts';
import { wake } from '../../node/probes.ts';
import type { Machine } from '../../providers/provider.ts';
import { awaitDevices } from '../devices/wait.ts';
import { balancerMachine, machineNames, machineOf, networkOf } from '../infrastructure.ts';
import type { ClusterRecord } from '../record.ts';
import { waitUntilServing } from '../serving.ts';
import type { Step, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { type Access, addPortsStep } from './ports-step.ts';

const cutShortPatienceMs = 45_000;

/** Machines by name. */
export interface Restarted {
  running: string[];
  lost: string[];
}

interface Booted {
  machine: Machine;
  bootTime: number;
}

/** Starts what has stopped of a finished cluster. It installs and applies nothing, so the user's changes stand. */
export function addRestartSteps(
  steps: Steps,
  cluster: StoredCluster,
  assets: Assets,
  { serve = true } = {},
): { ports: Step<Access>; last: [Step<Restarted>] } {
  const { provider } = cluster;
  const { spec, topology } = assets.inputs;
  const networkSpec = networkOf(spec, topology);
  const network = steps.add({
    id: 'network',
    title: 'Make the network',
    failure: 'infrastructure',
    async run(task): Promise<string[]> {
      await provider.ensureNetwork(networkSpec, task);
      if (!provider.local && !provider.cloud) return machineNames(topology);
      const { runningMachines, stoppedMachines = [] } = await provider.observe(task);
      return [...runningMachines, ...stoppedMachines];
    },
  });
  const ports = addPortsStep(steps, cluster, assets, [network]);
  const machines = [...topology.nodes.map(machineOf), ...balancerMachine(topology)].map((wanted) =>
    steps.add({
      id: `machine/${wanted.name}`,
      title: `Start ${wanted.name}`,
      // An engine's ports are looked at while no machine is taking them.
      needs: [ports],
      failure: 'infrastructure',
      async run(task): Promise<Booted[]> {
        if (!network.value.includes(wanted.name)) return [];
        const machine = await provider.ensureMachine(wanted, networkSpec, task);
        const bootTime = await wake(machine, task);
        return bootTime === undefined ? [] : [{ machine, bootTime }];
      },
    }),
  );
  const serving = steps.add({
    id: 'serve',
    title: serve ? 'Wait for the cluster to serve' : 'Count the machines',
    needs: machines,
    failure: 'unstable',
    async run(task): Promise<Restarted> {
      const booted = machines.flatMap(({ value }) => value);
      const running = booted.map(({ machine }) => machine.name);
      const lost = machineNames(topology).filter((name) => !running.includes(name));
      const nodes = booted.filter(({ machine }) => machine.name !== topology.balancer?.name);
      const cutShort = operationCutShort(cluster.record);
      if (serve && cutShort) await waitForApiOnly(ports.value, nodes, cutShort, task);
      else if (serve) {
        reportLost(lost, topology, task);
        await waitForService(ports.value, nodes, assets, task);
      }
      await ports.value.startRelay();
      return { running, lost };
    },
  });
  return { ports, last: [serving] };
}

async function waitForService({ client }: Access, nodes: Booted[], { inputs }: Assets, task: Task): Promise<void> {
  await releaseDeadLeaders(client, bootsOf(nodes), task);
  await waitForApi(client, 'ready', task);
  await waitForFreshState(client, bootsOf(nodes), task);
  const machines = nodes.map(({ machine }) => machine);
  await waitUntilServing(client, machines, inputs, task);
  await awaitDevices(client, { spec: inputs.spec, nodes: machines.map(({ name }) => name) }, task);
}

/** An operation that was cut short may have left nodes drained, or the only control plane stopped. */
async function waitForApiOnly({ client }: Access, nodes: Booted[], operation: string, task: Task): Promise<void> {
  const message = `"slipway ${operation}" did not finish, and the cluster may not serve until you run it again.`;
  task.emit({ type: 'warning', code: 'change-unfinished', message });
  const patience = AbortSignal.timeout(cutShortPatienceMs);
  const limited = { ...task, signal: AbortSignal.any([task.signal, patience]) };
  try {
    await releaseDeadLeaders(client, bootsOf(nodes), limited);
    await waitForApi(client, 'ready', limited);
  } catch (error) {
    if (!patience.aborted || task.signal.aborted) throw error;
  }
}

function operationCutShort({ upgrades, owed }: ClusterRecord): string | undefined {
  const upgrade = upgrades?.at(-1);
  if (upgrade?.state === 'unfinished') return `upgrade --to ${upgrade.to}`;
  if (upgrade?.state === 'rolling-back') return 'rollback';
  return owed?.length ? 'apply' : undefined;
}

function bootsOf(nodes: Booted[]): BootTimes {
  return new Map(nodes.map(({ machine, bootTime }) => [machine.name, bootTime]));
}

/** Fails if the API cannot do without them. */
function reportLost(lost: string[], { controlPlanes, balancer }: Topology, task: Task): void {
  if (lost.length === 0) return;
  const message = `${someOf(lost)} ${lost.length > 1 ? 'have been removed, or lost their disks' : 'has been removed, or lost its disk'}.`;
  const hasQuorum = controlPlanes.filter(({ name }) => !lost.includes(name)).length > controlPlanes.length / 2;
  if (hasQuorum && !lost.includes(balancer?.name ?? '')) {
    task.emit({ type: 'warning', code: 'disk-lost', message: `${message} "slipway apply" makes what is missing.` });
    return;
  }
  throw new SlipwayError('disk-lost', message, {
    kind: 'infrastructure',
    hint: hasQuorum
      ? '"slipway apply" makes what is missing.'
      : 'Restore a snapshot with "slipway snapshot restore", or delete the cluster and create it again.',
  });
}

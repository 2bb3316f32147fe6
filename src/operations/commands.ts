import { delimiter } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import { briefTask, quietTask } from '../base/events.ts';
import { exists } from '../base/files.ts';
import type { Command } from '../base/process.ts';
import type { Machine } from '../providers/provider.ts';
import { machineOrigin } from '../spec/providers.ts';
import { findNamed, isInstance, machinesOf, plannedMachines, providedMachines, requireNamed } from './machines.ts';
import type { StoredCluster } from './stored-cluster.ts';

/** The cluster's own kubectl, and the environment that aims it at the cluster. */
export async function kubectlCommand(
  cluster: StoredCluster,
  args: readonly string[],
): Promise<{ command: Command; env: NodeJS.ProcessEnv }> {
  const { folder, provider, record, settings } = cluster;
  if (!record.server || !(await exists(folder.kubeconfig))) throw cluster.unfinished();
  // Like slipway, it goes straight to the API, whatever proxy the environment names.
  const { endpointAddress, virtualAddress } = record.spec.networking.apiServer;
  const places = [
    new URL(record.server).hostname,
    endpointAddress,
    virtualAddress,
    record.spec.addresses?.public?.address,
  ];
  const direct = [...places, settings.env.NO_PROXY ?? settings.env.no_proxy].filter(Boolean).join(',');
  // KUBECONFIG is a list, which a colon in the path would split. Otherwise it is better, as plugins read it too.
  const file = folder.kubeconfig.includes(delimiter) ? [`--kubeconfig=${folder.kubeconfig}`] : [];
  const flags = [...file, ...(await cluster.kubectlFlags())];
  return {
    command: [provider.hostProgram('kubectl', record.release.version), ...flags, ...args],
    env: { ...settings.env, KUBECONFIG: folder.kubeconfig, NO_PROXY: direct },
  };
}

/** Runs `command` on a machine, which may be named without the cluster's name in front. */
export async function machineCommand(
  cluster: StoredCluster,
  node: string,
  command: Command,
  terminal: boolean,
): Promise<{ command: Command; env: NodeJS.ProcessEnv | undefined }> {
  const machine = await machineNamed(cluster, node);
  return { command: machine.wrap(command, { terminal }), env: machine.env };
}

async function machineNamed(cluster: StoredCluster, node: string): Promise<Machine> {
  // Only the API knows the others, and it may be slow to answer.
  const planned = findNamed(plannedMachines(cluster.record.spec), node, cluster);
  if (!planned) return requireNamed(await machinesOf(cluster, quietTask()), node, cluster).open();
  await requireRunning(cluster, [planned.name]);
  return cluster.provider.machine(planned.name);
}

/** The machines of these nodes, or of all, if they run. */
export async function runningNodes(cluster: StoredCluster, nodes: readonly string[] | undefined): Promise<Machine[]> {
  // The API knows only of those that would be left out below.
  const isKnown = !nodes && machineOrigin(cluster.record.spec) === 'local';
  const all = (isKnown ? providedMachines(cluster) : await machinesOf(cluster, quietTask())).filter(
    ({ role }) => role === 'control-plane' || role === 'worker',
  );
  const wanted = nodes?.map((node) => requireNamed(all, node, cluster).name);
  // A node that the user joined to the provider's is not slipway's to log in to, unless it is asked for.
  const isPlanned = all.some(({ cameByItself }) => !cameByItself);
  const chosen = all.filter(
    (one) => wanted?.includes(one.name) ?? (!(isPlanned && one.cameByItself) || isInstance(cluster.record.spec, one)),
  );
  await requireRunning(
    cluster,
    chosen.flatMap(({ name, cameByItself }) => (cameByItself ? [] : [name])),
  );
  return Promise.all(chosen.map((machine) => machine.open()));
}

async function requireRunning({ provider, record }: StoredCluster, names: string[]): Promise<void> {
  // Of any other machine, the failure to log in says more.
  if (machineOrigin(record.spec) !== 'local') return;
  const { runningMachines } = await provider.observe(briefTask());
  const stopped = names.find((name) => !runningMachines.includes(name));
  if (!stopped) return;
  throw new SlipwayError('node-stopped', `${stopped} is not running.`, {
    kind: 'infrastructure',
    hint: `"slipway start --name ${record.name}" starts what has stopped.`,
  });
}

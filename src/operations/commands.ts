import { topologyOf } from '../assets/topology.ts';
import { SlipwayError } from '../base/errors.ts';
import { exists } from '../base/files.ts';
import type { Command } from '../base/process.ts';
import { machineNames } from './infrastructure.ts';
import { quietTask } from './steps.ts';
import type { StoredCluster } from './stored-cluster.ts';

/** The cluster's own kubectl, and the environment that aims it at the cluster. */
export async function kubectlCommand(
  cluster: StoredCluster,
  args: readonly string[],
): Promise<{ command: Command; env: NodeJS.ProcessEnv }> {
  const { folder, provider, record, settings } = cluster;
  if (!record.server || !(await exists(folder.kubeconfig))) throw cluster.unfinished();
  // The API is on this host, so no proxy may stand before it.
  const direct = [new URL(record.server).hostname, settings.env.NO_PROXY ?? settings.env.no_proxy]
    .filter(Boolean)
    .join(',');
  return {
    command: [provider.hostProgram('kubectl', record.release.version), ...args],
    env: { ...settings.env, KUBECONFIG: folder.kubeconfig, NO_PROXY: direct },
  };
}

/** Runs `command` on a machine, which may be named without the cluster's name in front. */
export async function machineCommand(
  cluster: StoredCluster,
  node: string,
  command: Command,
  terminal: boolean,
): Promise<Command> {
  const names = machineNames(topologyOf(cluster.record.spec));
  const name = [node, `${cluster.record.name}-${node}`].find((candidate) => names.includes(candidate));
  if (!name) {
    throw new SlipwayError('node-not-found', `The cluster ${cluster.record.name} has no node ${node}.`, {
      kind: 'usage',
      hint: `It has ${names.join(', ')}.`,
    });
  }
  if (!(await cluster.provider.observe(quietTask())).runningMachines.includes(name)) {
    throw new SlipwayError('node-stopped', `${name} is not running.`, {
      kind: 'infrastructure',
      hint: `"slipway create cluster --name ${cluster.record.name}" starts what has stopped.`,
    });
  }
  return (await cluster.provider.machine(name)).wrap(command, { terminal });
}

import type { AssetInputs } from '../assets/graph.ts';
import { runsCoreDns, runsKubeProxy } from '../assets/manifests.ts';
import type { Task } from '../base/events.ts';
import { Pending, waitFor } from '../base/wait.ts';
import type { KubeClient } from '../kube/client.ts';
import { waitForCloudController } from '../kube/cloud-nodes.ts';
import { waitForNamespace, waitForNodes, waitForSystemPod } from '../kube/waits.ts';
import { missingForService } from '../node/probes.ts';
import type { Machine } from '../providers/provider.ts';
import { podRouting } from '../spec/cloud.ts';
import { hasCloudController } from '../spec/providers.ts';

/** Resolves once a pod can be made, and would find DNS and the other nodes' pods from any node. Given `withinMs`, only the first is certain. */
export async function waitUntilServing(
  client: KubeClient,
  machines: Machine[],
  inputs: AssetInputs,
  task: Task,
  withinMs?: number,
): Promise<void> {
  await waitForNamespace(client, 'default', task);
  if (withinMs === undefined) return waitForNetwork(client, machines, inputs, task);
  if (withinMs === 0) return;
  const patience = AbortSignal.timeout(Math.min(Math.ceil(withinMs), 2 ** 31 - 1));
  try {
    await waitForNetwork(client, machines, inputs, { ...task, signal: AbortSignal.any([task.signal, patience]) });
  } catch (error) {
    if (!patience.aborted || task.signal.aborted) throw error;
    task.emit({ type: 'warning', code: 'not-ready', message: 'Timed out waiting for the cluster to be ready.' });
  }
}

async function waitForNetwork(client: KubeClient, machines: Machine[], inputs: AssetInputs, task: Task): Promise<void> {
  // What the user brings may be installed only after create returns.
  if (inputs.spec.networking.cni === 'none' || !runsKubeProxy(inputs)) return;
  const names = machines.map(({ name }) => name);
  await waitForNodes(client, names, task);
  if (hasCloudController(inputs.spec))
    await waitForCloudController(client, names, { routes: podRouting(inputs.spec) === 'network' }, task);
  if (runsCoreDns(inputs)) await waitForSystemPod(client, 'kube-dns', task);
  const probe = async (machine: Machine): Promise<true | Pending> => {
    const lack = await missingForService(machine, inputs, task);
    return lack === undefined || new Pending(`${lack} on ${machine.name}`);
  };
  await Promise.all(machines.map((machine) => waitFor(task, () => probe(machine))));
  // A machine that is made anew takes over a Node that still said Ready when it was first looked at.
  await waitForNodes(client, names, task);
}

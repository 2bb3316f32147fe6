import type { AssetInputs } from '../../assets/graph.ts';
import { runsCoreDns, runsKubeProxy } from '../../assets/manifests.ts';
import type { Task } from '../../base/events.ts';
import { Pending, waitFor } from '../../base/wait.ts';
import type { KubeClient } from '../../kube/client.ts';
import { waitForNamespace, waitForNodes, waitForSystemPod } from '../../kube/waits.ts';
import { missingForService } from '../../node/probes.ts';
import type { Machine } from '../../providers/provider.ts';

/** Resolves once a pod can be made, and would find DNS and the other nodes' pods from any node. */
export async function waitUntilServing(
  client: KubeClient,
  machines: Machine[],
  inputs: AssetInputs,
  task: Task,
): Promise<void> {
  await waitForNamespace(client, 'default', task);
  // What the user brings may be installed only after create returns.
  if (inputs.spec.networking.cni === 'none' || !runsKubeProxy(inputs)) return;
  await waitForNodes(
    client,
    machines.map(({ name }) => name),
    task,
  );
  if (runsCoreDns(inputs)) await waitForSystemPod(client, 'kube-dns', task);
  const probe = async (machine: Machine): Promise<true | Pending> => {
    const lack = await missingForService(machine, inputs, task);
    return lack === undefined || new Pending(`${lack} on ${machine.name}`);
  };
  await Promise.all(machines.map((machine) => waitFor(task, () => probe(machine))));
}

import type { Assets } from '../assets/graph.ts';
import { clusterConfiguration, initConfiguration, kubeadmText, nodeConfiguration } from '../assets/kubeadm.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import type { Task } from '../base/events.ts';
import { Pending, waitFor } from '../base/wait.ts';
import { textAt } from '../kube/objects.ts';
import { kubernetesStaticPods } from '../kube/static-pods.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { secret } from './entries.ts';
import { controlPlaneFiles } from './files.ts';
import { runScript } from './scripts.ts';
import { staticPodPatches } from './static-pod-patches.ts';

const script = 'control-plane.sh';

/**
 * Sends a control plane its keys and configs, and renders its static pods where the kubelet does not look.
 * One that kubeadm has `joined` keeps the keys that it has.
 */
export async function renderControlPlane(
  machine: Machine,
  assets: Assets,
  node: PlacedNode,
  task: Task,
  { joined = false } = {},
): Promise<void> {
  const { inputs } = assets;
  const files = joined ? joinedFiles(assets, node) : await controlPlaneFiles(assets, node);
  const args = ['render', inputs.versions.kubernetes, textAt(nodeConfiguration(inputs, node), 'patches', 'directory')];
  await runScript(machine, { script, args, files, purpose: `render the static pods of ${machine.name}` }, task);
}

function joinedFiles({ inputs }: Assets, node: PlacedNode): ArchiveEntry[] {
  const config = kubeadmText(inputs, initConfiguration(node), clusterConfiguration(inputs));
  return [secret('/etc/kubernetes/slipway/kubeadm.yaml', config), ...staticPodPatches(inputs.versions)];
}

/** Stops the static pods gracefully, etcd last and only if asked, and starts the rendered ones. It does not wait for those. */
export async function switchControlPlane(machine: Machine, { etcd }: { etcd: boolean }, task: Task): Promise<void> {
  const args = ['switch', machine.name, ...(etcd ? ['etcd'] : []), ...kubernetesStaticPods];
  await runScript(machine, { script, args, purpose: `replace the static pods of ${machine.name}` }, task);
}

/** Stops every static pod, until a `switchControlPlane` with etcd. */
export async function stopControlPlane(machine: Machine, task: Task): Promise<void> {
  const args = ['stop', machine.name, 'etcd'];
  await runScript(machine, { script, args, purpose: `stop the static pods of ${machine.name}` }, task);
}

/** The first of the API server, the controller manager and the scheduler that is not ready. Given several tries, it fails if that keeps crashing. */
export async function controlPlaneLack(machine: Machine, task: Task, tries = 1): Promise<string | undefined> {
  const call = { script: 'control-plane-ready.sh', args: [machine.name, String(tries)] };
  const purpose = `start the control plane on ${machine.name}`;
  return (await runInline(machine, { ...call, purpose }, task)).trim() || undefined;
}

export async function isApiReady(machine: Machine, task: Task): Promise<boolean> {
  return (await controlPlaneLack(machine, task)) !== 'kube-apiserver';
}

export async function waitForControlPlane(machine: Machine, task: Task): Promise<void> {
  await waitFor(task, async () => {
    const lack = await controlPlaneLack(machine, task, 8);
    return lack === undefined || new Pending(`${lack} on ${machine.name}`);
  });
}

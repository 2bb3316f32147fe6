import type { Assets } from '../assets/graph.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { kubeletSettings } from './files.ts';
import { kubeletService } from './kubelet-service.ts';
import { containerdFiles } from './runtime-files.ts';
import { runScript } from './scripts.ts';

/** Gives a running node the containerd and kubelet of `assets`, with their settings. */
export async function restartNode(machine: Machine, assets: Assets, node: PlacedNode, task: Task): Promise<void> {
  const files = [...(await containerdFiles(assets)), ...(await kubeletSettings(assets, node))];
  const call = { script: 'restart-node.sh', args: ['containerd', 'kubelet'], files };
  await runScript(machine, { ...call, purpose: `restart ${machine.name}'s services` }, task);
}

/** The same for a node that kubeadm joined. It keeps its kubelet's config, and any containerd of its own. */
export async function restartJoinedNode(machine: Machine, assets: Assets, node: PlacedNode, task: Task): Promise<void> {
  const purpose = `restart ${machine.name}'s services`;
  const own = await runInline(machine, { script: 'joiner.sh', args: ['own-services'], purpose }, task);
  const hasOwnRuntime = own.includes('containerd');
  const files = [...(hasOwnRuntime ? [] : await containerdFiles(assets)), ...kubeletService(assets.inputs, node)];
  const args = [...(hasOwnRuntime ? [] : ['containerd']), 'kubelet'];
  await runScript(machine, { script: 'restart-node.sh', args, files, purpose }, task);
}

export async function requireNoKubeletCrashes(machine: Machine, task: Task): Promise<void> {
  await runInline(machine, { script: 'kubelet-crashes.sh', purpose: `start the kubelet of ${machine.name}` }, task);
}

import type { Assets } from '../assets/graph.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { kubeletSettings } from './files.ts';
import { kubeletService } from './kubelet-service.ts';
import { containerdFiles } from './runtime-files.ts';
import { runScript, scriptEntry, scriptsFolder } from './scripts.ts';

interface RestartOptions {
  /** A node that kubeadm has joined keeps its kubelet's config, and any containerd of its own. */
  joined?: boolean;
  /** Stops a control plane's static pods gracefully first, and has the new kubelet start them. */
  staticPods?: boolean;
}

/** Gives a running node the containerd and kubelet of `assets`, with their settings. */
export async function restartNode(
  machine: Machine,
  assets: Assets,
  node: PlacedNode,
  task: Task,
  { joined = false, staticPods = false }: RestartOptions = {},
): Promise<void> {
  const purpose = `restart ${machine.name}'s services`;
  const own = joined ? await runInline(machine, { script: 'joiner.sh', args: ['own-services'], purpose }, task) : '';
  const services = own.includes('containerd') ? ['kubelet'] : ['containerd', 'kubelet'];
  const files = [
    ...(services.includes('containerd') ? await containerdFiles(assets) : []),
    ...(joined ? kubeletService(assets.inputs, node) : await kubeletSettings(assets, node)),
  ];
  const script = 'restart-node.sh';
  const call = staticPods
    ? {
        script: 'control-plane.sh',
        args: ['around', machine.name, 'sh', `${scriptsFolder}/${script}`, ...services],
        files: [...files, await scriptEntry(script)],
      }
    : { script, args: services, files };
  await runScript(machine, { ...call, purpose }, task);
}

export async function requireNoKubeletCrashes(machine: Machine, task: Task): Promise<void> {
  await runInline(machine, { script: 'kubelet-crashes.sh', purpose: `start the kubelet of ${machine.name}` }, task);
}

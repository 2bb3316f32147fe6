import type { Assets } from '../assets/graph.ts';
import { nodeConfiguration } from '../assets/kubeadm.ts';
import { publishedKubeadmConfig } from '../assets/kubelet.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import type { Task } from '../base/events.ts';
import { textAt } from '../kube/objects.ts';
import type { Machine } from '../providers/provider.ts';
import { runScript } from './scripts.ts';

export interface Installation {
  /** Without a node, the machine is the balancer. */
  node?: PlacedNode;
  files: ArchiveEntry[];
  /** An OCI archive. */
  images?: Buffer;
}

/** Starts a machine's services, without waiting for any other machine. Safe to run again. */
export async function install(
  machine: Machine,
  assets: Assets,
  { node, files, images }: Installation,
  task: Task,
): Promise<void> {
  const userPatches = node ? textAt(nodeConfiguration(assets.inputs, node), 'patches', 'directory') : '';
  const archive = images ? [{ path: '/run/slipway/images.tar', content: images, mode: 0o600 }] : [];
  const args = [node?.role ?? 'balancer', userPatches];
  await runScript(
    machine,
    { script: 'install.sh', args, files: [...files, ...archive], purpose: `install ${machine.name}` },
    task,
  );
}

/** Gives the cluster the ConfigMaps and rights that a stock `kubeadm join` relies on. */
export async function publishJoinSettings(controlPlane: Machine, assets: Assets, task: Task): Promise<void> {
  const path = '/etc/kubernetes/slipway/published.yaml';
  const files = [{ path, content: await assets.get(publishedKubeadmConfig), mode: 0o600 }];
  await runScript(
    controlPlane,
    { script: 'publish.sh', args: [path], files, purpose: "publish kubeadm's settings" },
    task,
  );
}

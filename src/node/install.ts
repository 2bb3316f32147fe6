import { createReadStream } from 'node:fs';
import type { Assets } from '../assets/graph.ts';
import { nodeConfiguration } from '../assets/kubeadm.ts';
import { publishedKubeadmConfig } from '../assets/kubelet.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { Task } from '../base/events.ts';
import { textAt } from '../kube/objects.ts';
import type { Machine } from '../providers/provider.ts';
import type { Release } from '../release/release.ts';
import { balancerFiles, nodeFiles } from './files.ts';
import { ImageStore } from './image-store.ts';
import { installReadiness } from './readiness.ts';
import { runtimeFiles } from './runtime-files.ts';
import { runScript } from './scripts.ts';
import { installVirtualAddresses } from './virtual-address.ts';

/** Starts containerd with `images`, an OCI archive. It needs no key, so it need not wait for any to be made. */
export async function installRuntime(
  machine: Machine,
  assets: Assets,
  runtime: { node: PlacedNode; images: Buffer; proxy: Record<string, string> },
  task: Task,
): Promise<void> {
  const archive = { path: '/run/slipway/images.tar', content: runtime.images, mode: 0o600 };
  const files = [...(await runtimeFiles(assets, runtime.node, runtime.proxy)), archive];
  await runScript(machine, { script: 'runtime.sh', files, purpose: `start containerd on ${machine.name}` }, task);
}

/** The images that a bundle brings besides slipway's own. With no way out, nothing could pull them again. */
export async function installExtraImages(machine: Machine, { extraImages = [] }: Release, task: Task): Promise<void> {
  if (extraImages.length === 0) return;
  const store = await ImageStore.of(machine, task);
  for (const { id, names, file } of extraImages) {
    if (!names.every((name) => store.hasImageAs(id, name))) await store.import(createReadStream(file), task);
    await store.pin(names, task);
  }
}

/** Starts the kubelet, and unless told not to a control plane's static pods, without waiting for any other machine. */
export async function installNode(
  machine: Machine,
  assets: Assets,
  node: PlacedNode,
  task: Task,
  { staticPods = true } = {},
): Promise<void> {
  const args = [
    staticPods ? node.role : 'worker',
    textAt(nodeConfiguration(assets.inputs, node), 'patches', 'directory'),
  ];
  const files = await nodeFiles(assets, node);
  await runScript(machine, { script: 'install.sh', args, files, purpose: `install ${machine.name}` }, task);
  await installVirtualAddresses(machine, assets.inputs, node, task);
  if (node.role === 'control-plane') await installReadiness(machine, assets.inputs, task);
}

/** One that runs reads its config again, and keeps its connections. */
export async function installBalancer(machine: Machine, assets: Assets, task: Task): Promise<void> {
  const files = await balancerFiles(assets);
  await runScript(machine, { script: 'install.sh', args: ['balancer'], files, purpose: 'start haproxy' }, task);
}

/** Gives the cluster the ConfigMaps and rights that a stock `kubeadm join` relies on. */
export async function publishJoinSettings(controlPlane: Machine, assets: Assets, task: Task): Promise<void> {
  const path = '/etc/kubernetes/slipway/published.yaml';
  const files = [{ path, content: await assets.get(publishedKubeadmConfig), mode: 0o600 }];
  await runScript(
    controlPlane,
    {
      script: 'publish.sh',
      args: [path, assets.inputs.versions.kubernetes],
      files,
      purpose: "publish kubeadm's settings",
    },
    task,
  );
}

import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { type AssetInputs, Assets } from '../assets/graph.ts';
import { clusterConfiguration, initConfiguration, kubeadmText } from '../assets/kubeadm.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { builtInImages } from '../release/images.ts';
import type { Release } from '../release/release.ts';
import type { DriverSupply } from './devices/driver.ts';
import { installDevices } from './devices/install.ts';
import { secret } from './entries.ts';
import { ImageStore } from './image-store.ts';
import { installExtraImages, installRuntime } from './install.ts';
import { kubeletService } from './kubelet-service.ts';
import { installPrograms } from './own-system.ts';
import { proxyVariables } from './proxy.ts';
import { runScript } from './scripts.ts';
import { staticPodPatches } from './static-pod-patches.ts';
import { installVirtualAddresses } from './virtual-address.ts';

/**
 * Gives a machine all that it needs before a stock `kubeadm join`.
 * A containerd or a kubelet of its own is kept; gives the names of those.
 */
export async function prepareJoiner(
  machine: Machine,
  { inputs, node, release, supply }: { inputs: AssetInputs; node: PlacedNode; release: Release; supply: DriverSupply },
  task: Task,
): Promise<string[]> {
  const purpose = `prepare ${machine.name}`;
  const own = (await runInline(machine, { script: 'joiner.sh', args: ['own-services'], purpose }, task))
    .split('\n')
    .filter(Boolean);
  const [images] = await Promise.all([builtInImages(release), installPrograms(machine, release, task)]);
  await installDevices(machine, { group: node.group, traits: inputs.traits, supply }, task);
  if (own.includes('containerd')) await (await ImageStore.of(machine, task)).import(Readable.from([images]), task);
  else
    await installRuntime(
      machine,
      new Assets(undefined, inputs),
      { node, images, proxy: proxyVariables({}, inputs) },
      task,
    );
  await installExtraImages(machine, release, task);
  const files = [
    ...(own.includes('kubelet') ? [] : kubeletService(inputs, node)),
    ...(node.role === 'control-plane' ? staticPodPatches(inputs.versions) : []),
  ];
  await runScript(machine, { script: 'joiner.sh', args: ['finish'], files, purpose }, task);
  await installVirtualAddresses(machine, inputs, node, task);
  return own;
}

/** Has kubeadm put the cluster's keys in a Secret for two hours, and gives the key that they are encrypted with. */
export async function uploadKeys(
  controlPlane: Machine,
  address: string,
  inputs: AssetInputs,
  task: Task,
): Promise<string> {
  const certificateKey = randomBytes(32).toString('hex');
  const init = { ...initConfiguration({ ...inputs.topology.controlPlanes[0], address }), certificateKey };
  const path = '/run/slipway/upload.yaml';
  const files = [secret(path, kubeadmText(inputs, init, clusterConfiguration(inputs)))];
  await runScript(
    controlPlane,
    { script: 'upload-keys.sh', args: [path], files, purpose: "upload the cluster's keys" },
    task,
  );
  return certificateKey;
}

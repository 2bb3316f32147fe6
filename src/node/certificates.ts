import type { Assets } from '../assets/graph.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { Task } from '../base/events.ts';
import type { Machine } from '../providers/provider.ts';
import { controlPlaneFiles, kubeletKeys, signerPatchPath } from './files.ts';
import { runScript } from './scripts.ts';

const script = 'certificates.sh';

/** False also where the API server runs, but shows a certificate that no client accepts. */
export async function servesApi(machine: Machine, task: Task): Promise<boolean> {
  const purpose = `ask the API server on ${machine.name}`;
  return (await runScript(machine, { script, args: ['serves'], purpose }, task)).includes('yes');
}

/** Puts all of a node's certificates in place, with the kubeconfigs that hold them. It restarts nothing. */
export async function sendKeys(machine: Machine, assets: Assets, node: PlacedNode, task: Task): Promise<void> {
  const parts = await Promise.all([
    kubeletKeys(assets, node),
    node.role === 'control-plane' ? controlPlaneFiles(assets, node) : [],
  ]);
  const files = parts.flat();
  const stale = files.some(({ path }) => path === signerPatchPath) ? [] : [signerPatchPath];
  await runScript(machine, { script, args: ['take', ...stale], files, purpose: `give ${machine.name} its keys` }, task);
}

/** One that has lost etcd takes a minute to end gracefully. It keeps no data. */
export async function killApiServer(machine: Machine, task: Task): Promise<void> {
  const purpose = `end the API server on ${machine.name}`;
  await runScript(machine, { script, args: ['kill-api', machine.name], purpose }, task);
}

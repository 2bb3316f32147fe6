import type { AssetInputs } from '../../assets/graph.ts';
import { nodeConfiguration } from '../../assets/kubeadm.ts';
import type { PlacedNode } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { type Json, type JsonObject, listAt } from '../../base/json.ts';
import { Pending } from '../../base/wait.ts';
import { type KubeClient, mergePatch, unlessStatus } from '../../kube/client.ts';
import { textAt } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import type { PlannedChange } from '../change/planned.ts';
import { labelsOf } from '../create/register.ts';

export function taintsOf(inputs: AssetInputs, node: PlacedNode): Json[] {
  return listAt(nodeConfiguration(inputs, node), 'nodeRegistration', 'taints');
}

export function taintId(taint: Json): string {
  return `${textAt(taint, 'key')}:${textAt(taint, 'effect')}`;
}

/** What slipway sets on a node under these inputs. */
export function formerMarks(inputs: AssetInputs, node: PlacedNode): NonNullable<PlannedChange['former']> {
  return { labels: Object.keys(labelsOf(node, inputs)), taints: taintsOf(inputs, node).map(taintId) };
}

/** A merge patch that gives a Node the config's labels and taints, and takes off only those that were slipway's. */
export function marksPatch(
  object: Json,
  inputs: AssetInputs,
  node: PlacedNode,
  former: PlannedChange['former'],
): JsonObject {
  const taints = taintsOf(inputs, node);
  const ours = new Set([...(former?.taints ?? []), ...taints.map(taintId)]);
  const dropped = Object.fromEntries((former?.labels ?? []).map((label) => [label, null]));
  return {
    metadata: {
      // The taints are one list, in which controllers write too.
      resourceVersion: textAt(object, 'metadata', 'resourceVersion'),
      labels: { ...dropped, ...labelsOf(node, inputs) },
    },
    spec: { taints: [...listAt(object, 'spec', 'taints').filter((taint) => !ours.has(taintId(taint))), ...taints] },
  };
}

/** Waits for the node to have registered. */
export async function markNode(
  client: KubeClient,
  inputs: AssetInputs,
  node: PlacedNode,
  former: PlannedChange['former'],
  task: Task,
): Promise<void> {
  const [path, { signal }] = [`/api/v1/nodes/${node.name}`, task];
  await waitOnApi(task, async () => {
    const object = await unlessStatus([404], client.json('GET', path, { signal }));
    if (!object) return new Pending(`${node.name} to register`);
    const request = { body: marksPatch(object, inputs, node, former), contentType: mergePatch };
    const patched = await unlessStatus([404, 409], client.text('PATCH', path, { ...request, signal }));
    return patched ?? new Pending(`others to stop changing ${node.name}`);
  });
}

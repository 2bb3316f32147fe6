import type { AssetInputs } from '../../assets/graph.ts';
import { podRanges } from '../../assets/pod-network.ts';
import { hasWorkers, type PlacedNode } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { Pending } from '../../base/wait.ts';
import { ApiError, type KubeClient, mergePatch, unlessStatus } from '../../kube/client.ts';
import { waitOnApi } from '../../kube/waits.ts';
import { poolLabel } from '../../spec/nodes.ts';
import { machineOrigin } from '../../spec/providers.ts';

/**
 * Gives each node its labels as soon as it has registered, and a local one its pod ranges.
 * Resolves to false if any range is the controller manager's choice, and not the one planned.
 */
export async function completeNodes(client: KubeClient, inputs: AssetInputs, task: Task): Promise<boolean> {
  const ranges = podRanges(inputs);
  // Once the controller manager has given one range, a planned one may be another node's already.
  let asPlanned = machineOrigin(inputs.spec) === 'local';
  const complete = async (node: PlacedNode): Promise<string | Pending> => {
    const podCIDRs = ranges.get(node.name) ?? [];
    const body = {
      metadata: { labels: labelsOf(node, inputs) },
      ...(asPlanned && { spec: { podCIDR: podCIDRs[0] ?? '', podCIDRs } }),
    };
    const options = { body, contentType: mergePatch, signal: task.signal };
    const patch = unlessStatus([403, 404], client.text('PATCH', `/api/v1/nodes/${node.name}`, options));
    try {
      return (await patch) ?? new Pending(`${node.name} to register`);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 422 && 'spec' in body)) throw error;
      asPlanned = false;
      return complete(node);
    }
  };
  await Promise.all(inputs.topology.nodes.map((node) => waitOnApi(task, () => complete(node))));
  return asPlanned;
}

/** Set through the API, as a kubelet may not give itself a role or any other label of Kubernetes' own. */
export function labelsOf(node: PlacedNode, inputs: AssetInputs): Record<string, string> {
  return {
    ...(node.role === 'control-plane' && {
      'node-role.kubernetes.io/control-plane': '',
      ...(hasWorkers(inputs) && { 'node.kubernetes.io/exclude-from-external-load-balancers': '' }),
    }),
    [poolLabel]: node.pool,
    ...node.group.labels,
  };
}

import type { Task } from '../base/events.ts';
import { type Json, listAt } from '../base/json.ts';
import { Pending } from '../base/wait.ts';
import { someOf } from '../base/words.ts';
import type { KubeClient } from './client.ts';
import { conditionOf, nameOf, textAt } from './objects.ts';
import { list, waitOnApi } from './waits.ts';

export const untilFound = 'node.cloudprovider.kubernetes.io/uninitialized';
const untilRouted = 'node.kubernetes.io/network-unavailable';

/** Until the cloud's controller has found these nodes' machines and, if it is to, has routed their pods. */
export function waitForCloudController(
  client: KubeClient,
  names: string[],
  { routes }: { routes: boolean },
  task: Task,
): Promise<true> {
  const has = (node: Json, key: string): boolean =>
    listAt(node, 'spec', 'taints').some((taint) => textAt(taint, 'key') === key);
  const isRouted = (node: Json): boolean =>
    textAt(conditionOf(node, 'NetworkUnavailable'), 'status') === 'False' && !has(node, untilRouted);
  return waitOnApi(task, async () => {
    const nodes = (await list(client, '/api/v1/nodes', task.signal)).filter((node) => names.includes(nameOf(node)));
    const unknown = nodes.filter((node) => has(node, untilFound)).map(nameOf);
    if (unknown.length > 0) return new Pending(`the cloud controller to find ${someOf(unknown)}`);
    const unrouted = routes ? nodes.filter((node) => !isRouted(node)).map(nameOf) : [];
    return unrouted.length === 0 || new Pending(`the cloud controller to route the pods of ${someOf(unrouted)}`);
  });
}

import type { Task } from '../../base/events.ts';
import type { Json } from '../../base/json.ts';
import { Pending } from '../../base/wait.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isReady, textAt } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';

const path = '/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3Dkube-proxy';

const uidOf = (pod: Json): string => textAt(pod, 'metadata', 'uid');

/**
 * After a gap in the API, kube-proxy backs off for up to a minute, and would go on sending to pods that a drain has
 * ended. A new one looks at once, and the node's rules stay meanwhile.
 */
export async function renewProxies(client: KubeClient, task: Task): Promise<void> {
  const { signal } = task;
  const old = (await waitOnApi(task, () => list(client, path, signal))).filter(isReady).map(uidOf);
  if (old.length === 0) return;
  await waitOnApi(task, () => client.text('DELETE', path, { signal }));
  await waitOnApi(task, async () => {
    const renewed = (await list(client, path, signal)).filter((pod) => isReady(pod) && !old.includes(uidOf(pod)));
    return renewed.length >= old.length || new Pending(`kube-proxy (${renewed.length} of ${old.length} pods replaced)`);
  });
}

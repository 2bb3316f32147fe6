import { messageOf } from '../../base/errors.ts';
import type { Emit } from '../../base/events.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { isTerminating, nameOf } from '../../kube/objects.ts';
import { list } from '../../kube/waits.ts';

/** On the namespaces of a change's checks. As there is one change at a time, any that another finds are leftovers. */
export const changeLabel = 'slipway/checks-change';

export async function removeLeftoverChecks(client: KubeClient, emit: Emit, signal: AbortSignal): Promise<void> {
  const found = await list(client, `/api/v1/namespaces?labelSelector=${encodeURIComponent(changeLabel)}`, signal);
  const leftovers = found.filter((namespace) => !isTerminating(namespace));
  await Promise.all(leftovers.map((namespace) => removeNamespace(client, nameOf(namespace), emit)));
}

/** Does not wait for it to be gone, and only warns of a failure. */
export async function removeNamespace(client: KubeClient, namespace: string, emit: Emit): Promise<void> {
  const path = `/api/v1/namespaces/${namespace}`;
  try {
    await unlessStatus([404, 409], client.text('DELETE', path, { timeoutMs: 5000 }));
    // The namespace's controller would take five seconds to get to them.
    await client.text('DELETE', `${path}/pods`, { timeoutMs: 5000 });
  } catch (error) {
    const message = `The namespace ${namespace} may be left: ${messageOf(error)}`;
    emit({ type: 'warning', code: 'not-cleaned-up', message });
  }
}

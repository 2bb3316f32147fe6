import { type Json, listAt, numberAt, valueAt } from '../base/json.ts';
import { ApiError, type KubeClient } from './client.ts';
import { fullNameOf, hasFinished, isReady, isTerminating, nameOf, textAt, uidOf } from './objects.ts';
import { selects } from './selector.ts';
import { list } from './waits.ts';

export function controllerOf(pod: Json): Json | undefined {
  return listAt(pod, 'metadata', 'ownerReferences').find((owner) => valueAt(owner, 'controller') === true);
}

/** Whether a drain has yet to see this pod go. DaemonSets' pods, static pods and finished ones stay. */
export function mustLeave(pod: Json): boolean {
  if (textAt(controllerOf(pod), 'kind') === 'DaemonSet') return false;
  if (textAt(pod, 'metadata', 'annotations', 'kubernetes.io/config.mirror')) return false;
  // The kubelet ends the grace period once it has let go of the pod's volumes. Only finalizers hold it after that.
  if (isTerminating(pod)) return valueAt(pod, 'metadata', 'deletionGracePeriodSeconds') !== 0;
  return !hasFinished(pod);
}

export async function podsToLeave(client: KubeClient, node: string, signal: AbortSignal): Promise<Json[]> {
  const path = `/api/v1/pods?fieldSelector=${encodeURIComponent(`spec.nodeName=${node}`)}`;
  return (await list(client, path, signal)).filter(mustLeave);
}

export function listBudgets(client: KubeClient, signal: AbortSignal): Promise<Json[]> {
  return list(client, '/apis/policy/v1/poddisruptionbudgets', signal);
}

/** Of `budgets`, those that cover the pod. One with no selector covers none. */
export function budgetsOf(pod: Json, budgets: readonly Json[]): Json[] {
  return budgets.filter((budget) => {
    const selector = valueAt(budget, 'spec', 'selector');
    const isNeighbour = textAt(budget, 'metadata', 'namespace') === textAt(pod, 'metadata', 'namespace');
    return isNeighbour && selector && selects(selector, pod);
  });
}

const countIn = (budget: Json, field: string): number => numberAt(budget, 'status', field);

/** `budget shop/web (needs 2 healthy, has 1)` */
export function describeBudget(budget: Json): string {
  const [needed, healthy] = [countIn(budget, 'desiredHealthy'), countIn(budget, 'currentHealthy')];
  return `budget ${fullNameOf(budget)} (needs ${needed} healthy, has ${healthy})`;
}

/** Why no wait would get this pod evicted, if that is so. `isOnlyNode` says that it has nowhere else to go. */
export function whyNeverEvicted(pod: Json, budgets: readonly Json[], isOnlyNode: boolean): string | undefined {
  const own = budgetsOf(pod, budgets);
  const [budget] = own;
  // A budget may let go of a pod that is not ready.
  if (!budget || !isReady(pod) || isTerminating(pod)) return undefined;
  if (own.length > 1) return `Kubernetes evicts no pod that has several budgets (${own.map(fullNameOf).join(', ')})`;
  const needed = countIn(budget, 'desiredHealthy');
  const allowsNone =
    ['0', '0%'].includes(String(valueAt(budget, 'spec', 'maxUnavailable'))) ||
    valueAt(budget, 'spec', 'minAvailable') === '100%' ||
    (needed > 0 && needed >= countIn(budget, 'expectedPods'));
  if (allowsNone) return `budget ${fullNameOf(budget)} needs every one of its pods`;
  return isOnlyNode && needed > 0
    ? `budget ${fullNameOf(budget)} needs pods to stay, and there is no other node`
    : undefined;
}

/** Asks once. Gives the API's reason if it says no for now. */
export async function evict(client: KubeClient, pod: Json, signal: AbortSignal): Promise<string | undefined> {
  const namespace = textAt(pod, 'metadata', 'namespace');
  const body = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name: nameOf(pod), namespace },
    // A StatefulSet gives the name to the pod's successor.
    deleteOptions: { preconditions: { uid: uidOf(pod) } },
  };
  try {
    await client.text('POST', `/api/v1/namespaces/${namespace}/pods/${nameOf(pod)}/eviction`, { body, signal });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status === 404 || error.status === 409) return undefined;
    // Not only a budget's 429 passes: a namespace that is being deleted, or a webhook, says 403.
    return error.reason;
  }
}

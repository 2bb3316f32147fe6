import { messageOf } from '../base/errors.ts';
import { type Json, listAt } from '../base/json.ts';
import { mayAwaitKubelet, recentStart } from '../kube/back-off.ts';
import { ApiError, type KubeClient } from '../kube/client.ts';
import { conditionOf, isReady, isTerminating, nameOf, podState, textAt } from '../kube/objects.ts';
import { apiUnreadiness, list } from '../kube/waits.ts';

const apiTimeoutMs = 5000;

/** What is amiss with the API and the system pods. `cure` follows the news of an expired certificate. */
export async function apiFaults(connect: () => Promise<KubeClient>, cure: string): Promise<string[]> {
  try {
    const client = await connect();
    try {
      const signal = AbortSignal.timeout(3 * apiTimeoutMs);
      const lack = await apiUnreadiness(client, signal, apiTimeoutMs);
      if (lack && (await showsExpiredCertificate(client)))
        return [`The API server shows an expired certificate.${cure}`];
      if (lack) return [`The API server is down (${lack}).`];
      const pods = await failingPods(client, signal);
      return pods.map((pod) => `The pod ${nameOf(pod)} is not ready (${podState(pod)}).`);
    } finally {
      client.close();
    }
  } catch (error) {
    return [`The API could not be asked: ${messageOf(error)}`];
  }
}

/** A machine's copy may be older than the folder's. */
function showsExpiredCertificate(client: KubeClient): Promise<boolean> {
  return client.text('GET', '/livez/ping', { timeoutMs: 1000 }).then(
    () => false,
    (error: unknown) => error instanceof ApiError && error.errno === 'CERT_HAS_EXPIRED',
  );
}

async function failingPods(client: KubeClient, signal: AbortSignal): Promise<Json[]> {
  const failing = (await list(client, '/api/v1/namespaces/kube-system/pods', signal)).filter(isFailing);
  const isCatchingUp = failing.some(mayAwaitKubelet) && (await recentStart(client, signal));
  return isCatchingUp ? failing.filter((pod) => !mayAwaitKubelet(pod)) : failing;
}

/** A pod has a minute to become ready, also after a reboot, unless it is backing off; and one past its grace period to end. */
function isFailing(pod: Json): boolean {
  if (isReady(pod) || podState(pod) === 'Succeeded') return false;
  const isRecent = (time: string): boolean => Date.now() - Date.parse(time) <= 60_000;
  if (isTerminating(pod)) return !isRecent(textAt(pod, 'metadata', 'deletionTimestamp'));
  if (podState(pod).endsWith('BackOff')) return true;
  const isStartingAgain =
    isRecent(textAt(conditionOf(pod, 'Ready'), 'lastTransitionTime')) &&
    listAt(pod, 'status', 'containerStatuses').some((one) => isRecent(textAt(one, 'state', 'running', 'startedAt')));
  return !isStartingAgain && !isRecent(textAt(pod, 'metadata', 'creationTimestamp'));
}

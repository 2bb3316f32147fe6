// After a gap in the API, its clients back off, and meanwhile act on what they knew before it.
import type { Task } from '../base/events.ts';
import { type Json, listAt } from '../base/json.ts';
import { Pending, someOf } from '../base/wait.ts';
import { type KubeClient, unlessStatus } from './client.ts';
import { isReady, isTerminating, labelOf, textAt } from './objects.ts';
import { list, waitOnApi } from './waits.ts';

/** From an API server's start: its way to readiness, client-go's longest pause of 60 s, and a cached "no such name". */
const catchUpMs = 120_000;

interface BackOff {
  /** When all will have caught up by themselves, as `Date.now()` counts. */
  until: number;
  /** Those of kube-proxy and CoreDNS that ran before. */
  pods: Json[];
}

const podsOf = (apps: string): string =>
  `/api/v1/namespaces/kube-system/pods?labelSelector=${encodeURIComponent(`k8s-app in (${apps})`)}`;

const nodeOf = (pod: Json): string => textAt(pod, 'spec', 'nodeName');

function startedBefore(time: number, pod: Json): boolean {
  const [container] = listAt(pod, 'status', 'containerStatuses');
  return Date.parse(textAt(container, 'state', 'running', 'startedAt')) < time;
}

/** Found by looking, so it does not matter which command, or which killed run, restarted the API server. */
export function findBackOff(client: KubeClient, task: Task): Promise<BackOff | undefined> {
  return waitOnApi(task, async () => {
    const since = await apiStartTime(client, task);
    if (since === undefined || Date.now() > since + catchUpMs) return undefined;
    const all = await list(client, podsOf('kube-proxy,kube-dns'), task.signal);
    const pods = all.filter((pod) => isReady(pod) && startedBefore(since, pod));
    // The server's clock may be ahead.
    return pods.length > 0 ? { until: Math.min(since, Date.now()) + catchUpMs, pods } : undefined;
  });
}

/** An old API server, or one with that gate off, does not tell. */
async function apiStartTime(client: KubeClient, { signal }: Task): Promise<number | undefined> {
  const metrics = await unlessStatus([403, 404], client.text('GET', '/metrics/slis', { signal }));
  const seconds = /^process_start_time_seconds (\S+)/m.exec(metrics ?? '')?.[1];
  return seconds === undefined ? undefined : Number(seconds) * 1000;
}

/**
 * A kube-proxy that backs off would go on sending to pods that a drain has ended. A new one looks at once, and the
 * node's rules stay meanwhile. A node that does not start one is waited for only as long as the back-off can last.
 */
export async function renewProxies(client: KubeClient, task: Task): Promise<void> {
  const backOff = await findBackOff(client, task);
  const nodes = backOff?.pods.filter((pod) => labelOf(pod, 'k8s-app') === 'kube-proxy').map(nodeOf) ?? [];
  if (!backOff || nodes.length === 0) return;
  const { signal } = task;
  await waitOnApi(task, () => client.text('DELETE', podsOf('kube-proxy'), { signal }));
  await waitOnApi(task, async () => {
    const pods = await list(client, podsOf('kube-proxy'), signal);
    const renewed = new Set(pods.filter((pod) => isReady(pod) && !isTerminating(pod)).map(nodeOf));
    const left = nodes.filter((node) => !renewed.has(node));
    return left.length === 0 || Date.now() > backOff.until || new Pending(`a new kube-proxy on ${someOf(left)}`);
  });
}

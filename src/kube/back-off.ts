// After a gap in the API, its clients back off, and meanwhile act on what they knew before it.
import { text } from 'node:stream/consumers';
import type { Task } from '../base/events.ts';
import { type Json, listAt } from '../base/json.ts';
import { Pending } from '../base/wait.ts';
import { someOf } from '../base/words.ts';
import { type KubeClient, unlessStatus } from './client.ts';
import { isReady, isTerminating, labelOf, nameOf, podState, textAt, uidOf } from './objects.ts';
import { list, waitOnApi } from './waits.ts';

/**
 * From an API server's start: its way to readiness, a cached "no such name", and two of client-go's pauses of up to
 * 60 s. One comes before the watch is tried again, and one before the list that its outdated revision calls for.
 */
export const catchUpMs = 180_000;

const systemPods = '/api/v1/namespaces/kube-system/pods';

interface BackOff {
  /** How long until all have caught up by themselves. */
  leftMs: number;
  /** Those of kube-proxy and CoreDNS that ran before. */
  pods: Json[];
}

const podsOf = (apps: string): string => `${systemPods}?labelSelector=${encodeURIComponent(`k8s-app in (${apps})`)}`;

const nodeOf = (pod: Json): string => textAt(pod, 'spec', 'nodeName');

/** Its start is by its node's clock, which may be behind. */
function ranBefore(time: number, pod: Json): boolean {
  const [container] = listAt(pod, 'status', 'containerStatuses');
  const times = [textAt(pod, 'metadata', 'creationTimestamp'), textAt(container, 'state', 'running', 'startedAt')];
  return times.every((each) => Date.parse(each) < time);
}

/** Found by looking, so it does not matter which command, or which killed run, restarted the API server. */
export async function findBackOff(client: KubeClient, { signal }: Task): Promise<BackOff | undefined> {
  const restart = await recentStart(client, signal);
  if (!restart) return undefined;
  const { started, leftMs } = restart;
  const all = await list(client, podsOf('kube-proxy,kube-dns'), signal);
  const pods = all.filter((pod) => isReady(pod) && ranBefore(started, pod));
  return pods.length > 0 ? { leftMs, pods } : undefined;
}

/** The API server's start by its own clock, if it tells and its clients may still be catching up. */
export async function recentStart(
  client: KubeClient,
  signal: AbortSignal,
): Promise<{ started: number; leftMs: number } | undefined> {
  const response = await unlessStatus([403, 404, 500], client.open('GET', '/metrics/slis', { signal }));
  const metrics = response ? await text(response).catch(() => '') : '';
  const started = Number(/^process_start_time_seconds (\S+)/m.exec(metrics)?.[1]) * 1000;
  const leftMs = Math.ceil(started + catchUpMs - Date.parse(response?.headers.date ?? ''));
  return leftMs > 0 ? { started, leftMs } : undefined;
}

/**
 * A kubelet that backs off has not heard of a pod's end, nor of a new one, be that the mirror of its own static pod.
 * It may also have yet to replace a mirror, which then shows the last state of a pod that is gone.
 */
export function mayAwaitKubelet(pod: Json): boolean {
  const isUnheardOf = nodeOf(pod) !== '' && textAt(pod, 'status', 'startTime') === '';
  const isMirror = textAt(pod, 'metadata', 'annotations', 'kubernetes.io/config.mirror') !== '';
  return isTerminating(pod) || isUnheardOf || (isMirror && !/BackOff|Err/.test(podState(pod)));
}

/**
 * A kube-proxy that backs off would go on sending to pods that a drain has ended. A new one looks at once, and the
 * node's rules stay meanwhile. A node that does not start one is waited for only as long as the back-off can last.
 */
export async function renewProxies(client: KubeClient, task: Task): Promise<void> {
  const { signal } = task;
  const { pods = [], leftMs = 0 } = (await waitOnApi(task, () => findBackOff(client, task))) ?? {};
  const old = pods.filter((pod) => labelOf(pod, 'k8s-app') === 'kube-proxy');
  if (old.length === 0) return;
  const deadline = performance.now() + leftMs;
  const remove = (pod: Json): Promise<unknown> =>
    unlessStatus([404], client.text('DELETE', `${systemPods}/${nameOf(pod)}`, { signal }));
  await waitOnApi(task, () => Promise.all(old.map(remove)));
  const oldIds = new Set(old.map(uidOf));
  await waitOnApi(
    task,
    async () => {
      const [proxies, nodes] = await Promise.all([
        list(client, podsOf('kube-proxy'), signal),
        list(client, '/api/v1/nodes', signal),
      ]);
      const renewed = new Set(proxies.filter((pod) => isReady(pod) && !oldIds.has(uidOf(pod))).map(nodeOf));
      const alive = new Set(nodes.filter(isReady).map(nameOf));
      const left = old.map(nodeOf).filter((node) => alive.has(node) && !renewed.has(node));
      return left.length === 0 || performance.now() > deadline || new Pending(`a new kube-proxy on ${someOf(left)}`);
    },
    250,
  );
}

import type { Task } from '../base/events.ts';
import { type Json, listAt } from '../base/json.ts';
import { Pending, waitFor } from '../base/wait.ts';
import { someOf } from '../base/words.ts';
import { ApiError, type KubeClient } from './client.ts';
import { isReady, nameOf, podState, textAt } from './objects.ts';

/** Like `waitFor`, for a probe of the API: a request that may succeed later is one more thing to wait for. */
export function waitOnApi<T>(task: Task, probe: () => Promise<T | Pending>, intervalMs?: number): Promise<T> {
  return waitFor(
    task,
    () =>
      probe().catch((error: unknown) => {
        if (error instanceof ApiError && error.transient) return new Pending(`the API (${error.reason})`);
        throw error;
      }),
    intervalMs,
  );
}

export async function list(client: KubeClient, path: string, signal: AbortSignal): Promise<Json[]> {
  return listAt(await client.json('GET', path, { signal }), 'items');
}

const noAnswer = 'no answer';

/** Gives what the API server still lacks, or `undefined` once it is ready. */
export async function apiUnreadiness(
  client: KubeClient,
  signal: AbortSignal,
  timeoutMs: number,
): Promise<string | undefined> {
  try {
    await client.text('GET', '/readyz', { signal, timeoutMs });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const failing = [...error.reason.matchAll(/^\[-\](\S+)/gm)].map(([, check = '']) =>
      check.replace('poststarthook/', ''),
    );
    if (failing.length > 0) return `not ready: ${someOf(failing)}`;
    return error.status === 0 ? noAnswer : error.reason;
  }
}

/** An API server answers some seconds before it is ready. */
export function waitForApi(client: KubeClient, state: 'answering' | 'ready', task: Task): Promise<true> {
  const probe = async (): Promise<true | Pending> => {
    const lack = await apiUnreadiness(client, task.signal, 10_000);
    if (lack === undefined || (state === 'answering' && lack !== noAnswer)) return true;
    return new Pending(`the API server (${lack})`);
  };
  // Each answer to /readyz costs a starting server dear.
  return waitFor(task, probe, state === 'ready' ? 400 : 100);
}

export function waitForNodes(client: KubeClient, names: string[], task: Task): Promise<true> {
  return waitOnApi(task, async () => {
    const nodes = new Map((await list(client, '/api/v1/nodes', task.signal)).map((node) => [nameOf(node), node]));
    const unready = names.filter((name) => !takesPods(nodes.get(name)));
    return unready.length === 0 || new Pending(`${someOf(unready)} to be Ready`);
  });
}

function takesPods(node: Json | undefined): boolean {
  const taints = listAt(node, 'spec', 'taints').map((taint) => textAt(taint, 'key'));
  return isReady(node) && !taints.includes('node.kubernetes.io/not-ready');
}

/** Waits for one of a system application's pods to be ready. */
export function waitForSystemPod(client: KubeClient, app: string, task: Task): Promise<true> {
  const path = `/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3D${app}`;
  return waitOnApi(task, async () => {
    const pods = await list(client, path, task.signal);
    return pods.some(isReady) || new Pending(pods[0] ? `${nameOf(pods[0])} (${podState(pods[0])})` : `a pod of ${app}`);
  });
}

/** A pod is refused in a namespace until it has its service account, and does not start without the CA's ConfigMap. */
export async function waitForNamespace(
  client: KubeClient,
  namespace: string,
  task: Task,
  { mountsToken = true } = {},
): Promise<void> {
  const needed = { serviceaccounts: 'default', ...(mountsToken && { configmaps: 'kube-root-ca.crt' }) };
  for (const [kind, name] of Object.entries(needed)) {
    const path = `/api/v1/namespaces/${namespace}/${kind}?fieldSelector=metadata.name%3D${name}`;
    const missing = new Pending(`the controller manager to prepare namespace ${namespace}`);
    await waitOnApi(task, async () => (await list(client, path, task.signal)).length > 0 || missing);
  }
}

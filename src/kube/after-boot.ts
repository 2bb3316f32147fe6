import type { Task } from '../base/events.ts';
import { type Json, listAt, valueAt } from '../base/json.ts';
import { Pending } from '../base/wait.ts';
import { someOf } from '../base/words.ts';
import { type KubeClient, mergePatch, unlessStatus } from './client.ts';
import { leadingComponents, leasePath } from './leaders.ts';
import { nameOf, textAt } from './objects.ts';
import { list, waitOnApi } from './waits.ts';

/** When each node last booted, by its own clock. What the API has from it of an earlier time is from a dead process. */
export type BootTimes = ReadonlyMap<string, number>;

/** A leader names itself `<node>_<uuid>`. */
export function isHeldByTheDead(lease: Json, boots: BootTimes): boolean {
  const [node = ''] = textAt(lease, 'spec', 'holderIdentity').split('_');
  return Date.parse(textAt(lease, 'spec', 'renewTime')) < (boots.get(node) ?? 0);
}

/** Whether a pod's status still shows a container from before its node booted. */
export function isFromBeforeBoot(pod: Json, boots: BootTimes): boolean {
  // The API keeps these times in whole seconds.
  const boot = Math.floor((boots.get(textAt(pod, 'spec', 'nodeName')) ?? 0) / 1000) * 1000;
  return (
    textAt(pod, 'status', 'phase') === 'Running' &&
    valueAt(pod, 'metadata', 'deletionTimestamp') === undefined &&
    listAt(pod, 'status', 'containerStatuses').some(
      (container) => Date.parse(textAt(container, 'state', 'running', 'startedAt')) < boot,
    )
  );
}

/** Frees the leases of leaders that died with their machine, which their successors would wait out for 15 s. */
export async function releaseDeadLeaders(client: KubeClient, boots: BootTimes, task: Task): Promise<void> {
  const { signal } = task;
  const release = async (name: string): Promise<void> => {
    const lease = await unlessStatus([404], client.json('GET', leasePath(name), { signal, timeoutMs: 3000 }));
    if (!lease || !isHeldByTheDead(lease, boots)) return;
    // With the version, it fails if a living one has taken the lease since.
    const metadata = { resourceVersion: textAt(lease, 'metadata', 'resourceVersion') };
    const options = { body: { metadata, spec: { holderIdentity: '' } }, contentType: mergePatch };
    await unlessStatus([409], client.text('PATCH', leasePath(name), { ...options, signal }));
  };
  await Promise.all(leadingComponents.map((name) => waitOnApi(task, () => release(name))));
}

/** Resolves once the cluster has living leaders, and no pod's status is from before its node booted. */
export function waitForFreshState(client: KubeClient, boots: BootTimes, task: Task): Promise<true> {
  return waitOnApi(task, async () => {
    for (const name of leadingComponents) {
      const lease = await unlessStatus([404], client.json('GET', leasePath(name), { signal: task.signal }));
      if (lease && !textAt(lease, 'spec', 'holderIdentity')) return new Pending(`${name} to lead`);
    }
    const pods = await list(client, '/api/v1/pods?fieldSelector=status.phase%3DRunning', task.signal);
    const stale = pods.filter((pod) => isFromBeforeBoot(pod, boots));
    return stale.length === 0 || new Pending(`the kubelets to report on ${someOf(stale.map(nameOf))}`);
  });
}

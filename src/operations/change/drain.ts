import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { type Json, type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { Pending } from '../../base/wait.ts';
import { someOf } from '../../base/words.ts';
import { renewProxies } from '../../kube/back-off.ts';
import { type KubeClient, mergePatch, unlessStatus } from '../../kube/client.ts';
import {
  budgetsOf,
  controllerOf,
  describeBudget,
  evict,
  listBudgets,
  podsToLeave,
  whyNeverEvicted,
} from '../../kube/eviction.ts';
import { fullNameOf, isCordoned, isReady, isTerminating, labelOf, nameOf, textAt, uidOf } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import type { DrainOptions } from '../checks/api.ts';
import { checkLabel } from '../checks/pods.ts';
import type { Change } from './change.ts';

type Reach = Pick<Change, 'client' | 'context'>;

/** Tells slipway's cordon from the user's, also to a later run. */
const cordonMark = 'slipway/cordoned';

/** Refuses, before anything is changed, nodes with pods that a drain would lose or could never evict. */
export async function requireDrainable(
  change: Reach,
  nodeNames: readonly string[],
  { force }: DrainOptions,
  task: Task,
): Promise<void> {
  const [nodes, budgets, pods] = await waitOnApi(task, () =>
    Promise.all([
      list(change.client, '/api/v1/nodes', task.signal),
      listBudgets(change.client, task.signal),
      Promise.all(nodeNames.map((node) => podsToLeave(change.client, node, task.signal))).then((all) => all.flat()),
    ]),
  );
  if (!force) refuseUnmanaged(pods);
  const stuck = pods.flatMap((pod) => {
    // What a killed run's checks left is removed before any drain.
    if (textAt(pod, 'metadata', 'namespace').startsWith('slipway-check-')) return [];
    const reason = whyNeverEvicted(pod, budgets, nodes.length === 1);
    return reason ? [`\n  ${placeOf(pod)}: ${reason}`] : [];
  });
  if (stuck.length === 0) return;
  throw new SlipwayError('drain-blocked', `These pods can never be evicted:${stuck.join('')}`, {
    kind: 'unstable',
    hint: 'Give the workload more replicas, or loosen or delete its PodDisruptionBudget.',
  });
}

/** Does `work` on an empty node, which takes pods again afterwards, also if the work fails. */
export async function whileDrained<T>(
  change: Change,
  nodeName: string,
  options: DrainOptions,
  task: Task,
  work: () => Promise<T>,
): Promise<T> {
  await drain(change, nodeName, options, task);
  const result = await uncordonOnFailure(change, nodeName, task, work);
  await uncordon(change, nodeName, task);
  return result;
}

/** Empties a node and leaves it cordoned, as for its removal. If that fails, the node takes pods again. */
export async function drain(change: Change, nodeName: string, options: DrainOptions, task: Task): Promise<void> {
  const began = performance.now();
  // Several API servers restart in turn, which leaves no gap.
  if (change.cluster.record.spec.controlPlane.count === 1) await renewProxies(change.client, task);
  await uncordonOnFailure(change, nodeName, task, async () => {
    await cordon(change, nodeName, task);
    await evictAll(change, nodeName, options, began, task);
  });
}

/** Lifts the cordons that a killed run left. The user's stay. */
export async function uncordonLeftovers(change: Reach, task: Task): Promise<void> {
  const nodes = await waitOnApi(task, () => list(change.client, '/api/v1/nodes', task.signal));
  await Promise.all(nodes.filter(isMarked).map((node) => uncordon(change, nameOf(node), task)));
}

async function uncordonOnFailure<T>(change: Reach, node: string, task: Task, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await uncordon(change, node, { ...task, progress: () => {}, signal: AbortSignal.timeout(15_000) }).catch((cause) =>
      task.emit({
        type: 'warning',
        code: 'left-cordoned',
        message: `${node} may still be cordoned: ${messageOf(cause)}`,
      }),
    );
    throw error;
  }
}

function isMarked(node: Json): boolean {
  return textAt(node, 'metadata', 'annotations', cordonMark) !== '';
}

function cordon(change: Reach, name: string, task: Task): Promise<void> {
  const patch = { metadata: { annotations: { [cordonMark]: 'true' } }, spec: { unschedulable: true } };
  return patchNodeIf(change, name, (node) => !isCordoned(node), patch, task);
}

function uncordon(change: Reach, name: string, task: Task): Promise<void> {
  const patch = { metadata: { annotations: { [cordonMark]: null } }, spec: { unschedulable: null } };
  return patchNodeIf(change, name, isMarked, patch, task);
}

function nodeNamed({ client }: Reach, name: string, signal: AbortSignal): Promise<Json | undefined> {
  return unlessStatus([404], client.json('GET', `/api/v1/nodes/${name}`, { signal }));
}

async function patchNodeIf(
  change: Reach,
  name: string,
  holds: (node: Json) => boolean,
  body: JsonObject,
  task: Task,
): Promise<void> {
  await waitOnApi(task, async () => {
    const node = await nodeNamed(change, name, task.signal);
    if (!node || !holds(node)) return;
    await change.client.text('PATCH', `/api/v1/nodes/${name}`, { body, contentType: mergePatch, signal: task.signal });
  });
}

async function evictAll(change: Reach, name: string, options: DrainOptions, began: number, task: Task): Promise<void> {
  // By default it gives up before its step does, which leaves time for the work and says more.
  const patienceMs = options.drainTimeoutMs ?? 0.8 * (change.context.timeoutMs ?? Number.POSITIVE_INFINITY);
  const deadline = (options.drainTimeoutMs === undefined ? began : performance.now()) + patienceMs;
  let first: Set<string> | undefined;
  await waitOnApi(
    task,
    async () => {
      const [node, all] = await Promise.all([
        nodeNamed(change, name, task.signal),
        podsToLeave(change.client, name, task.signal),
      ]);
      first ??= new Set(all.map(uidOf));
      const pods = all
        // A pod that tolerates the cordon may come back for ever.
        .filter((pod) => first?.has(uidOf(pod)) || !toleratesCordon(pod))
        // On a lost node, no kubelet will say that a pod has ended.
        .filter((pod) => isReady(node) || !isTerminating(pod));
      if (pods.length === 0) return true;
      if (!options.force) refuseUnmanaged(pods);
      const blocked = await evictEach(change.client, pods, task.signal);
      const awaited = blocked.length > 0 ? someOf(blocked) : `${someOf(pods.map(fullNameOf))} to end`;
      if (performance.now() < deadline) return new Pending(awaited);
      const lines = blocked.length > 0 ? blocked : pods.map((pod) => `${fullNameOf(pod)}, which has not ended`);
      const message = `${name} was not drained after ${patienceMs / 1000} s. It still has:\n  ${lines.join('\n  ')}`;
      throw new SlipwayError('drain-blocked', message, {
        kind: 'unstable',
        hint: 'Make room for the pods elsewhere, loosen their budget, or allow more with --drain-timeout and --timeout.',
      });
    },
    250,
  );
}

/** All at once. Gives a phrase for each pod that was refused. */
async function evictEach(client: KubeClient, pods: readonly Json[], signal: AbortSignal): Promise<string[]> {
  const staying = pods.filter((pod) => !isTerminating(pod));
  const reasons = await Promise.all(staying.map((pod) => evict(client, pod, signal)));
  const budgets = reasons.some(Boolean) ? await listBudgets(client, signal) : [];
  return staying.flatMap((pod, index) => {
    const reason = reasons[index];
    if (reason === undefined) return [];
    const holders = /disruption ?budget/i.test(reason) ? budgetsOf(pod, budgets).map(describeBudget) : [];
    return [
      `pod ${fullNameOf(pod)}, ${holders.length > 0 ? `held by ${holders.join(' and ')}` : `refused: ${reason}`}`,
    ];
  });
}

function toleratesCordon(pod: Json): boolean {
  return listAt(pod, 'spec', 'tolerations').some(
    (toleration) =>
      ['', 'node.kubernetes.io/unschedulable'].includes(textAt(toleration, 'key')) &&
      valueAt(toleration, 'effect') !== 'NoExecute',
  );
}

function placeOf(pod: Json): string {
  return `${fullNameOf(pod)} on ${textAt(pod, 'spec', 'nodeName')}`;
}

function refuseUnmanaged(pods: readonly Json[]): void {
  // Those of a "slipway check" that was killed are no loss.
  const lines = pods
    .filter((pod) => !controllerOf(pod) && !isTerminating(pod) && labelOf(pod, checkLabel) === undefined)
    .map((pod) => `\n  ${placeOf(pod)}`);
  if (lines.length === 0) return;
  throw new SlipwayError(
    'unmanaged-pods',
    `No controller would make these pods again after a drain:${lines.join('')}`,
    {
      kind: 'unstable',
      hint: 'Run them from a Deployment or a Job, delete them, or give them up with --force.',
    },
  );
}

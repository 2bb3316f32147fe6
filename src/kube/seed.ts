import type { Task } from '../base/events.ts';
import { type Json, type JsonObject, objectAt, valueAt } from '../base/json.ts';
import { Pending } from '../base/wait.ts';
import { ApiError, type KubeClient } from './client.ts';
import { nameOf, textAt, uidOf } from './objects.ts';
import { waitOnApi } from './waits.ts';

/**
 * Makes the pods of a new DaemonSet or Deployment as its controller would, seconds before the controller manager and
 * the scheduler have started. The controller then finds them up to date. A Deployment's go on the first nodes.
 */
export async function seedPods(
  client: KubeClient,
  workload: Json,
  nodes: readonly string[],
  task: Task,
): Promise<void> {
  const kind = textAt(workload, 'kind');
  if (!['DaemonSet', 'Deployment'].includes(kind) || valueAt(workload, 'status', 'observedGeneration')) return;
  const namespace = textAt(workload, 'metadata', 'namespace');
  const create = (group: string, resource: string, body: JsonObject): Promise<Json> =>
    waitOnApi(task, () =>
      client
        .json('POST', `${group}/namespaces/${namespace}/${resource}`, { body, signal: task.signal })
        .catch((error: unknown) => {
          // Admission refuses pods until the server has made its priority classes.
          if (error instanceof ApiError && error.status === 403)
            return new Pending(`the API to take ${resource} (${error.reason})`);
          if (error instanceof ApiError && error.status === 409) return null;
          throw error;
        }),
    );

  const owner = kind === 'DaemonSet' ? workload : await create('/apis/apps/v1', 'replicasets', replicaSetOf(workload));
  // An interrupted run made the ReplicaSet, and its controller makes what that run did not.
  if (owner === null) return;
  const generation = textAt(workload, 'metadata', 'annotations', 'deprecated.daemonset.template.generation');
  const template = withLabels(
    objectAt(owner, 'spec', 'template'),
    kind === 'DaemonSet' ? { 'pod-template-generation': generation } : {},
  );
  const metadata = {
    ...objectAt(template, 'metadata'),
    generateName: `${nameOf(owner)}-`,
    ownerReferences: [ownedBy(owner)],
  };
  for (const nodeName of nodes.slice(0, Number(valueAt(owner, 'spec', 'replicas') ?? nodes.length))) {
    await create('/api/v1', 'pods', { metadata, spec: { ...objectAt(template, 'spec'), nodeName } });
  }
}

/** The Deployment controller knows its ReplicaSet by the template, whatever the hash. */
function replicaSetOf(deployment: Json): JsonObject {
  const hash = { 'pod-template-hash': 'first' };
  const template = withLabels(objectAt(deployment, 'spec', 'template'), hash);
  const labels = objectAt(template, 'metadata', 'labels');
  return {
    metadata: { name: `${nameOf(deployment)}-first`, labels, ownerReferences: [ownedBy(deployment)] },
    spec: { replicas: valueAt(deployment, 'spec', 'replicas') ?? 1, selector: { matchLabels: labels }, template },
  };
}

function ownedBy(owner: Json): JsonObject {
  const [kind, uid] = [textAt(owner, 'kind'), uidOf(owner)];
  return { apiVersion: 'apps/v1', kind, name: nameOf(owner), uid, controller: true, blockOwnerDeletion: true };
}

function withLabels(template: JsonObject, more: JsonObject): JsonObject {
  const labels = { ...objectAt(template, 'metadata', 'labels'), ...more };
  return { ...template, metadata: { ...objectAt(template, 'metadata'), labels } };
}

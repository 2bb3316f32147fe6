import { type Json, type JsonObject, listAt, numberAt, valueAt } from '../base/json.ts';
import { someOf } from '../base/words.ts';
import { type KubeClient, unlessStatus } from './client.ts';
import { conditionOf, isControlPlane, isReady, nameOf, podState, restartsOf, textAt, uidOf } from './objects.ts';
import { staticPods } from './static-pods.ts';
import { list } from './waits.ts';

/** A part of a cluster, as it is at one moment. */
export interface Component {
  name: string;
  available: boolean;
  condition: string;
  /** Changes when any of its containers starts again, which may happen between two looks. */
  incarnation: string;
}

export interface WantedNodes {
  count: number;
  /** Where they are known, no other node can stand in for one of them. */
  names?: string[] | undefined;
}

export interface Expected {
  controlPlanes: WantedNodes;
  workers: WantedNodes;
  /** Those that run pods count. */
  manifests: JsonObject[];
  /** Without one, nodes need only have registered, and no workload is looked at. */
  hasPodNetwork: boolean;
}

const workloadKinds: Record<string, string> = {
  'v1 Pod': 'pods',
  'apps/v1 Deployment': 'deployments',
  'apps/v1 DaemonSet': 'daemonsets',
  'apps/v1 StatefulSet': 'statefulsets',
  'apps/v1 ReplicaSet': 'replicasets',
  'batch/v1 Job': 'jobs',
};

export async function readComponents(
  client: KubeClient,
  nodes: Json[],
  expected: Expected,
  signal: AbortSignal,
): Promise<Component[]> {
  const listed = new Map<string, Json[]>();
  const podsIn = async (namespace: string): Promise<Json[]> => {
    const pods = listed.get(namespace) ?? (await list(client, `/api/v1/namespaces/${namespace}/pods`, signal));
    listed.set(namespace, pods);
    return pods;
  };
  const among = ({ names }: WantedNodes, hasRole: (node: Json) => boolean): Json[] =>
    nodes.filter((node) => names?.includes(nameOf(node)) ?? hasRole(node));
  const controlPlanes = among(expected.controlPlanes, isControlPlane);
  const workers = among(expected.workers, (node) => !isControlPlane(node));
  const system = await podsIn('kube-system');
  const components = [
    nodeGroup('nodes/control-plane', controlPlanes, expected.controlPlanes, expected.hasPodNetwork),
    ...(expected.workers.count > 0
      ? [nodeGroup('nodes/worker', workers, expected.workers, expected.hasPodNetwork)]
      : []),
    ...controlPlanes.flatMap((node) =>
      staticPods.map((program) => {
        const pod = system.find((other) => nameOf(other) === `${program}-${nameOf(node)}`);
        return workload(`${program}/${nameOf(node)}`, 'pods', pod, system);
      }),
    ),
  ];
  for (const manifest of expected.hasPodNetwork ? expected.manifests : []) {
    const version = textAt(manifest, 'apiVersion');
    const resource = workloadKinds[`${version} ${textAt(manifest, 'kind')}`];
    if (!resource) continue;
    const namespace = encodeURIComponent(textAt(manifest, 'metadata', 'namespace') || 'default');
    const name = encodeURIComponent(nameOf(manifest));
    const path = `/${version === 'v1' ? 'api' : 'apis'}/${version}/namespaces/${namespace}/${resource}/${name}`;
    const live = await unlessStatus([404], client.json('GET', path, { signal }));
    // Such a Job is deleted once it has ended.
    if (!live && valueAt(manifest, 'spec', 'ttlSecondsAfterFinished') !== undefined) continue;
    components.push(workload(`${resource.slice(0, -1)}/${namespace}/${name}`, resource, live, await podsIn(namespace)));
  }
  return components;
}

function nodeGroup(name: string, nodes: Json[], wanted: WantedNodes, mustBeReady: boolean): Component {
  const good = mustBeReady ? nodes.filter(isReady) : nodes;
  const [bad] = nodes.filter((node) => !good.includes(node));
  const absent = wanted.names?.filter((one) => !nodes.some((node) => nameOf(node) === one));
  const remarks = [
    `${good.length} of ${wanted.count} ${mustBeReady ? 'Ready' : 'registered'}`,
    nodes.length < wanted.count && `${absent ? someOf(absent) : wanted.count - nodes.length} yet to join`,
    bad && `${nameOf(bad)}: ${textAt(conditionOf(bad, 'Ready'), 'message') || 'not Ready'}`,
  ];
  return {
    name,
    available: good.length >= wanted.count,
    condition: remarks.filter(Boolean).join('; '),
    incarnation: good.map((node) => textAt(conditionOf(node, 'Ready'), 'lastTransitionTime')).join(),
  };
}

function workload(name: string, resource: string, live: Json | undefined, neighbours: Json[]): Component {
  if (!live) return { name, available: false, condition: 'not there yet', incarnation: '' };
  const pods = resource === 'pods' ? [live] : neighbours.filter((pod) => belongsTo(live, pod));
  const { available, summary } = progressOf(resource, live);
  const ailing = available || resource === 'pods' ? undefined : pods.find((pod) => !isReady(pod));
  const restarts = pods.reduce((sum: number, pod) => sum + restartsOf(pod), 0);
  const remarks = [
    summary,
    ailing && `${nameOf(ailing)}: ${unreadiness(ailing)}`,
    textAt(conditionOf(live, 'ReplicaFailure') ?? conditionOf(live, 'Failed'), 'message'),
    restarts > 0 && `restarts: ${restarts}`,
  ];
  const incarnation = pods.map((pod) => `${uidOf(pod)}:${restartsOf(pod)}`).join();
  return { name, available, condition: remarks.filter(Boolean).join('; '), incarnation };
}

function progressOf(resource: string, live: Json): { available: boolean; summary: string } {
  if (resource === 'pods') {
    if (isReady(live)) return { available: true, summary: 'Ready' };
    return { available: podState(live) === 'Succeeded', summary: unreadiness(live) };
  }
  if (resource === 'jobs') {
    const available = textAt(conditionOf(live, 'Complete'), 'status') === 'True';
    return { available, summary: available ? 'complete' : 'not complete' };
  }
  if (numberAt(live, 'status', 'observedGeneration') < numberAt(live, 'metadata', 'generation'))
    return { available: false, summary: 'its controller has not seen it yet' };
  const [have, want] =
    resource === 'daemonsets'
      ? [numberAt(live, 'status', 'numberAvailable'), numberAt(live, 'status', 'desiredNumberScheduled')]
      : [numberAt(live, 'status', 'availableReplicas'), numberAt(live, 'spec', 'replicas')];
  return { available: have >= want, summary: `${have} of ${want} available` };
}

function unreadiness(pod: Json): string {
  return podState(pod) === 'Running' ? 'running, but not ready' : podState(pod);
}

/** A Deployment's pods are owned by a ReplicaSet, which is named after it and their hash. */
function belongsTo(owner: Json, pod: Json): boolean {
  const replicaSet = `${nameOf(owner)}-${textAt(pod, 'metadata', 'labels', 'pod-template-hash')}`;
  const [kind, name] =
    textAt(owner, 'kind') === 'Deployment' ? ['ReplicaSet', replicaSet] : [textAt(owner, 'kind'), nameOf(owner)];
  return listAt(pod, 'metadata', 'ownerReferences').some(
    (reference) => textAt(reference, 'kind') === kind && textAt(reference, 'name') === name,
  );
}

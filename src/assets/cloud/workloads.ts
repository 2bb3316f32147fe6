import type { JsonObject } from '../../base/json.ts';
import { namespace, rbac } from '../addons/objects.ts';
import type { AssetInputs } from '../graph.ts';
import { controlPlaneTaint } from '../kubeadm.ts';

/** A cloud's own programs, which tie Kubernetes to it. They exist only as published images. */
export interface CloudAddons {
  hasDisks: boolean;
  images(kubernetes: string): string[];
  objects(inputs: AssetInputs): JsonObject[];
}

/** What a container needs to call its cloud. */
export interface Access {
  env: JsonObject[];
  volumeMounts: JsonObject[];
  volumes: JsonObject[];
}

/** On such a program's workload and pods. */
export const publishedLabel = 'slipway/published-image';

/** On a storage class: the Deployment of kube-system without which it gives no volume. */
export const driverAnnotation = 'slipway/driver';

/** Keys of the cloud's Secret, as a proxy's URL may hold a password. */
export const proxyNames = ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY'];

export function may(verbs: string, group: string, ...resources: string[]): JsonObject {
  return { apiGroups: [group], resources, verbs: verbs.split(' ') };
}

/** Binds a service account to a Role of kube-system, which is made too if `rules` are given. */
export function roleFor(account: string, role: string, rules?: JsonObject[]): JsonObject[] {
  const binding = {
    metadata: { name: rules ? role : `slipway:${account}:${role}`, namespace },
    roleRef: { apiGroup: rbac, kind: 'Role', name: role },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
  };
  return [
    ...(rules ? [{ apiVersion: `${rbac}/v1`, kind: 'Role', metadata: { name: role, namespace }, rules }] : []),
    { apiVersion: `${rbac}/v1`, kind: 'RoleBinding', ...binding },
  ];
}

/** To be elected by these Leases, and to touch no other. */
export function election(account: string, leases: string[]): JsonObject[] {
  const onLeases = (verbs: string): JsonObject => may(verbs, 'coordination.k8s.io', 'leases');
  return roleFor(account, `slipway:${account}`, [
    onLeases('create'),
    { ...onLeases('get update'), resourceNames: leases },
  ]);
}

/** It has no privileges, and reaches the API before kube-proxy runs. `fields` may say otherwise. */
export function container(
  { topology }: AssetInputs,
  { env = [], ...fields }: { name: string; image: string; env?: JsonObject[] } & JsonObject,
): JsonObject {
  return {
    imagePullPolicy: 'IfNotPresent',
    env: [
      { name: 'KUBERNETES_SERVICE_HOST', value: topology.api.ipv4 },
      { name: 'KUBERNETES_SERVICE_PORT', value: String(topology.api.port) },
      ...env,
    ],
    resources: { requests: { cpu: '10m', memory: '32Mi' } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    ...fields,
  };
}

export const nodeNameVariable = { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } };

/** The cloud's credentials go no further than the control planes. It starts before they have a pod network. */
export function onControlPlanes(name: string, { topology }: AssetInputs, pod: JsonObject): JsonObject {
  const taints = [
    controlPlaneTaint,
    ...[
      'node.cloudprovider.kubernetes.io/uninitialized',
      'node.kubernetes.io/not-ready',
      'node.kubernetes.io/network-unavailable',
    ].map((key) => ({ key, effect: 'NoSchedule' })),
    ...(topology.controlPlanes[0]?.group.taints ?? []),
  ];
  const apart = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { 'k8s-app': name } } };
  const placed = {
    nodeSelector: { [controlPlaneTaint.key]: '' },
    priorityClassName: 'system-cluster-critical',
    tolerations: taints.map(({ key, effect }) => ({ key, effect, operator: 'Exists' })),
    // Two on a node would want the same ports.
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } },
  };
  return workload(
    'Deployment',
    name,
    { ...placed, ...pod },
    {
      replicas: Math.min(2, topology.controlPlanes.length),
      strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } },
    },
  );
}

export function onAllNodes(name: string, pod: JsonObject): JsonObject {
  const placed = { priorityClassName: 'system-node-critical', tolerations: [{ operator: 'Exists' }] };
  return workload(
    'DaemonSet',
    name,
    { ...placed, ...pod },
    { updateStrategy: { rollingUpdate: { maxUnavailable: '50%' } } },
  );
}

function workload(kind: string, name: string, pod: JsonObject, rollout: JsonObject): JsonObject {
  const labels = { 'k8s-app': name, [publishedLabel]: 'true' };
  const spec = { serviceAccountName: name, hostNetwork: true, dnsPolicy: 'Default', enableServiceLinks: false, ...pod };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace, labels },
    spec: { ...rollout, selector: { matchLabels: { 'k8s-app': name } }, template: { metadata: { labels }, spec } },
  };
}

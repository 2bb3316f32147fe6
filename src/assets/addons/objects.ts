import { digestOf } from '../../base/digest.ts';
import type { JsonObject } from '../../base/json.ts';
import { agentImage, programImage, programMounts } from '../../release/layout.ts';
import type { AssetInputs } from '../graph.ts';

export const namespace = 'kube-system';
export const rbac = 'rbac.authorization.k8s.io';

export function clusterRoleBinding(name: string, role: string, subject: JsonObject): JsonObject {
  const roleRef = { apiGroup: rbac, kind: 'ClusterRole', name: role };
  return { apiVersion: `${rbac}/v1`, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects: [subject] };
}

/** A service account bound to a cluster role, which is made too if `rules` are given. */
export function accountWithRole(name: string, role: string, rules?: JsonObject[]): JsonObject[] {
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    ...(rules ? [{ apiVersion: `${rbac}/v1`, kind: 'ClusterRole', metadata: { name: role }, rules }] : []),
    clusterRoleBinding(`slipway:${name}`, role, { kind: 'ServiceAccount', name, namespace }),
  ];
}

/** A role in kube-system, bound to one subject. */
export function roleFor(name: string, subject: JsonObject, rules: JsonObject[]): JsonObject[] {
  const metadata = { name, namespace };
  const roleRef = { apiGroup: rbac, kind: 'Role', name };
  return [
    { apiVersion: `${rbac}/v1`, kind: 'Role', metadata, rules },
    { apiVersion: `${rbac}/v1`, kind: 'RoleBinding', metadata, roleRef, subjects: [subject] },
  ];
}

/**
 * Lets nodes read ConfigMaps that hold no secret, in kube-system or, as a ClusterRole, anywhere.
 * A kubelet can learn of a pod before the node authorizer does; it is then refused the pod's ConfigMaps, and backs off.
 */
export function readableByNodes(kind: 'Role' | 'ClusterRole', resourceNames: string[]): JsonObject[] {
  const metadata = { name: 'slipway:node-configs', ...(kind === 'Role' && { namespace }) };
  const rules = [{ apiGroups: [''], resources: ['configmaps'], resourceNames, verbs: ['get', 'list', 'watch'] }];
  const binding = {
    roleRef: { apiGroup: rbac, kind, name: metadata.name },
    subjects: [{ kind: 'Group', name: 'system:nodes' }],
  };
  return [
    { apiVersion: `${rbac}/v1`, kind, metadata, rules },
    { apiVersion: `${rbac}/v1`, kind: `${kind}Binding`, metadata, ...binding },
  ];
}

export function configMap(name: string, data: Record<string, string>): JsonObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

export function admissionPolicy(name: string, spec: JsonObject): JsonObject[] {
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name }];
  const binding = { policyName: name, validationActions: ['Deny'] };
  return [
    { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec },
    { apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding },
  ];
}

/** A node's path. It is mounted in the same place, unless `mount` says otherwise. */
export interface NodeFolder {
  path: string;
  type: string;
  mount?: JsonObject;
}

/** They are given by volume name. */
export function nodeFolders(folders: Record<string, NodeFolder>): {
  volumes: JsonObject[];
  volumeMounts: JsonObject[];
} {
  const entries = Object.entries(folders);
  return {
    volumes: entries.map(([name, { path, type }]) => ({ name, hostPath: { path, type } })),
    volumeMounts: entries.map(([name, { path, mount }]) => ({ name, mountPath: path, ...mount })),
  };
}

interface Program {
  /** Of the service account and the ConfigMap, which is mounted at `configPath`. */
  name: string;
  image: 'agent' | 'coredns' | 'kube-proxy';
  configPath: string;
  container: JsonObject;
  /** By default the IPv4 one, which a pod in its node's network reaches in any cluster. */
  apiAddress?: string;
  hostPaths?: Record<string, NodeFolder>;
}

/** The spec of a pod that runs one of the node's programs. It reaches the API without kube-proxy, and knows its node. */
export function programPod(inputs: AssetInputs, program: Program): JsonObject {
  const version = program.image === 'agent' ? undefined : inputs.versions.kubernetes;
  const { volumes, volumeMounts } = programMounts(version);
  const hostPaths = nodeFolders(program.hostPaths ?? {});
  const container = {
    name: program.name,
    image: version ? programImage(program.image, version) : agentImage,
    imagePullPolicy: 'Never',
    env: [
      { name: 'KUBERNETES_SERVICE_HOST', value: program.apiAddress ?? inputs.topology.api.ipv4 },
      { name: 'KUBERNETES_SERVICE_PORT', value: String(inputs.topology.api.port) },
      { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
    ] as JsonObject[],
    volumeMounts: [
      ...volumeMounts,
      { name: 'config', mountPath: program.configPath, readOnly: true },
      ...hostPaths.volumeMounts,
    ],
    ...program.container,
  };
  return {
    serviceAccountName: program.name,
    enableServiceLinks: false,
    containers: [container],
    volumes: [...volumes, { name: 'config', configMap: { name: program.name } }, ...hostPaths.volumes],
  };
}

/** Pods that have it are replaced when `config` changes. */
export function configAnnotation(config: JsonObject): Record<string, string> {
  return { 'slipway/config': digestOf(JSON.stringify(config)).slice(0, 16) };
}

/** Runs on every node, in the node's network, before the node is ready. */
export function onEveryNode(name: string, pod: JsonObject, config: JsonObject): JsonObject {
  const labels = { 'k8s-app': name };
  const spec = {
    ...pod,
    hostNetwork: true,
    priorityClassName: 'system-node-critical',
    tolerations: [{ operator: 'Exists' }],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace, labels },
    spec: {
      selector: { matchLabels: labels },
      // A node's rules and routes stay while its pod is replaced.
      updateStrategy: { rollingUpdate: { maxUnavailable: '50%' } },
      template: { metadata: { labels, annotations: configAnnotation(config) }, spec },
    },
  };
}

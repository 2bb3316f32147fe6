import { type Json, listAt, numberAt, valueAt } from '../base/json.ts';

/** The text at a path of an API object, or '' if there is none. */
export function textAt(value: Json | undefined, ...path: string[]): string {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : '';
}

export function nameOf(object: Json | undefined): string {
  return textAt(object, 'metadata', 'name');
}

export function conditionOf(object: Json | undefined, type: string): Json | undefined {
  return listAt(object, 'status', 'conditions').find((condition) => textAt(condition, 'type') === type);
}

/** For nodes and pods. */
export function isReady(object: Json | undefined): boolean {
  return textAt(conditionOf(object, 'Ready'), 'status') === 'True';
}

/** A node's first address within the cluster. */
export function addressOf(node: Json | undefined): string {
  const internal = listAt(node, 'status', 'addresses').find((entry) => textAt(entry, 'type') === 'InternalIP');
  return textAt(internal, 'address');
}

export function labelOf(object: Json | undefined, label: string): string | undefined {
  const value = valueAt(object, 'metadata', 'labels', label);
  return typeof value === 'string' ? value : undefined;
}

export function isControlPlane(node: Json | undefined): boolean {
  return labelOf(node, 'node-role.kubernetes.io/control-plane') !== undefined;
}

/** Why a pod is not doing its work, in a few words. */
export function podState(pod: Json | undefined): string {
  const waiting = listAt(pod, 'status', 'containerStatuses').map((status) =>
    textAt(status, 'state', 'waiting', 'reason'),
  );
  return waiting.find(Boolean) || textAt(conditionOf(pod, 'PodScheduled'), 'message') || textAt(pod, 'status', 'phase');
}

export function uidOf(object: Json | undefined): string {
  return textAt(object, 'metadata', 'uid');
}

/** `namespace/name` */
export function fullNameOf(object: Json | undefined): string {
  return `${textAt(object, 'metadata', 'namespace')}/${nameOf(object)}`;
}

export function isTerminating(object: Json | undefined): boolean {
  return textAt(object, 'metadata', 'deletionTimestamp') !== '';
}

export function hasFinished(pod: Json | undefined): boolean {
  return ['Succeeded', 'Failed'].includes(textAt(pod, 'status', 'phase'));
}

export function isCordoned(node: Json | undefined): boolean {
  return valueAt(node, 'spec', 'unschedulable') === true;
}

export function restartsOf(pod: Json | undefined): number {
  const statuses = [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
  return statuses.reduce<number>((sum, status) => sum + numberAt(status, 'restartCount'), 0);
}

import type { Json, JsonObject } from '../base/json.ts';
import type { KubeClient } from '../kube/client.ts';
import { nameOf, textAt, uidOf } from '../kube/objects.ts';

export function referenceTo(kind: string, object: Json): JsonObject {
  const [namespace, uid] = [textAt(object, 'metadata', 'namespace'), uidOf(object)];
  return { apiVersion: 'v1', kind, namespace, name: nameOf(object), uid };
}

export type Warn = (object: Json, message: string) => Promise<void>;

/** Gives a function that says a thing about an object once, where `kubectl describe` shows it. */
export function warner(client: KubeClient, about: { kind: string; reason: string; component: string }): Warn {
  const said = new Set<string>();
  return async (object, message) => {
    const key = `${uidOf(object)} ${message}`;
    if (said.has(key)) return;
    const body = {
      metadata: { generateName: 'slipway-' },
      involvedObject: referenceTo(about.kind, object),
      type: 'Warning',
      reason: about.reason,
      source: { component: about.component },
      lastTimestamp: new Date().toISOString(),
      message,
    };
    await client.text('POST', `/api/v1/namespaces/${textAt(object, 'metadata', 'namespace')}/events`, { body });
    said.add(key);
  };
}

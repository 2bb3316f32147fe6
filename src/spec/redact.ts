import { isJsonObject } from '../base/json.ts';
import type { ClusterSpec } from './spec.ts';

/** A credential of a registry, in containerd's config. */
const credentialLine = /\b(password|auth|identitytoken|authorization)\b"?\s*=/i;

/** The spec without what holds a secret: inline Secrets, and containerd patches with credentials. */
export function withoutSecrets(spec: ClusterSpec): { spec: ClusterSpec; leftOut: string[] } {
  const leftOut: string[] = [];
  const keep = <T>(field: string, items: T[], isSecret: (item: T) => boolean): T[] =>
    items.filter((item, index) => {
      if (isSecret(item)) leftOut.push(`${field}[${index}]`);
      return !isSecret(item);
    });
  const holdsSecret = (object: unknown): boolean =>
    isJsonObject(object) &&
    (object.kind === 'Secret' || (Array.isArray(object.items) && object.items.some(holdsSecret)));
  const manifests = keep('manifests', spec.manifests, holdsSecret);
  const containerdPatches = keep('containerdPatches', spec.containerdPatches, (patch) => credentialLine.test(patch));
  return { spec: { ...spec, manifests, containerdPatches }, leftOut };
}

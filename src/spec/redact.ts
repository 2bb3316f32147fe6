import { isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import { isSecretName } from '../base/secret-shapes.ts';
import type { ClusterSpec, NodeGroup } from './spec.ts';

/** A credential of a registry, in containerd's config. */
const credentialLine = /\b(password|auth|identitytoken|authorization)\b["']?\s*=/i;

/** The same, as a key or in a path of a JSON patch. */
const credentialField = /["/](password|auth|identitytoken|authorization)["/]/i;

const tokenField = /"(token|tlsBootstrapToken|certificateKey)":/;

/** In a platform's terms. GCP's `encryptionKey` is a map that only says where a key is kept. */
function isCredential(key: string, value: Json): boolean {
  return isSecretName(key) && !(/^encryptionKey$/i.test(key) && isJsonObject(value));
}

/** The spec without what holds a secret: logins, inline Secrets, and patches with credentials or tokens. */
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
  const containerdPatches = keep('containerdPatches', spec.containerdPatches, (patch) =>
    typeof patch === 'string' ? credentialLine.test(patch) : credentialField.test(JSON.stringify(patch)),
  );
  const withoutTokens = <G extends Pick<NodeGroup, 'kubeadmPatches'>>(group: G, path: string): G => ({
    ...group,
    kubeadmPatches: keep(`${path}kubeadmPatches`, group.kubeadmPatches, (patch) =>
      tokenField.test(JSON.stringify(patch)),
    ),
  });
  const withoutCredentials = (object: JsonObject, path: string): JsonObject => {
    const inner = (value: Json, at: string): Json => {
      if (Array.isArray(value)) return value.map((item, index) => inner(item, `${at}[${index}]`));
      if (typeof value === 'string') return bareUrl(value, at);
      return isJsonObject(value) ? withoutCredentials(value, at) : value;
    };
    const entries = Object.entries(object).flatMap(([key, value]) => {
      if (!isCredential(key, value)) return [[key, inner(value, `${path}.${key}`)]];
      leftOut.push(`${path}.${key}`);
      return [];
    });
    return Object.fromEntries(entries);
  };
  const bareUrl = (url: string, path: string): string => {
    const anonymous = url.replace(/^(\s*\w[\w+.-]*:\/\/)[^/]*@/, '$1');
    if (anonymous !== url) leftOut.push(`the login in ${path}`);
    // Its query can only be the privilege level, without which the BMC may refuse the user.
    if (/\.bmc\.address$/.test(path) && /^[^?]*\?privilegelevel=\w+$/.test(anonymous)) return anonymous;
    // A signed URL has its credential in the query.
    const bare = anonymous.replace(/^(\s*\w[\w+.-]*:\/\/[^?]*)\?.*/s, '$1');
    if (bare !== anonymous) leftOut.push(`the query of ${path}`);
    return bare;
  };
  const clean = <G extends NodeGroup>(group: G, path: string): G => ({
    ...withoutTokens(group, path),
    ...(group.machine && { machine: withoutCredentials(group.machine, `${path}machine`) }),
    ...(group.nodes && { nodes: group.nodes.map((node, index) => withoutTokens(node, `${path}nodes[${index}].`)) }),
  });
  const controlPlane = clean(spec.controlPlane, 'controlPlane.');
  const pools = spec.pools.map((pool, index) => clean(pool, `pools[${index}].`));
  const { pullSecret, certificateAuthority, ...rest } = withoutTokens(spec, '');
  const result: ClusterSpec = { ...rest, controlPlane, pools, manifests, containerdPatches };
  if (pullSecret !== undefined) leftOut.push('pullSecret');
  if (certificateAuthority) leftOut.push('certificateAuthority');
  if (isJsonObject(spec.provider)) result.provider = withoutCredentials(spec.provider, 'provider');
  for (const scheme of ['http', 'https'] as const) {
    const url = result.proxy?.[scheme];
    if (result.proxy && url) result.proxy = { ...result.proxy, [scheme]: bareUrl(url, `proxy.${scheme}`) };
  }
  if (spec.bundleUrl) result.bundleUrl = bareUrl(spec.bundleUrl, 'bundleUrl');
  return { spec: result, leftOut };
}

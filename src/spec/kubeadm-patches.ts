import { SlipwayError } from '../base/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import type { KubeadmPatch } from './spec.ts';

/** Merges one field. `path` starts with the document's kind. */
type Merge = (base: Json | undefined, patch: Json, path: string) => Json;

/** The lists that a patch adds to: replacing them would lose what the cluster needs to start. */
const listMerges: ReadonlyMap<string, Merge> = new Map([
  ['ClusterConfiguration.apiServer.certSANs', appendNames],
  ['ClusterConfiguration.apiServer.extraArgs', mergeArgs],
  ['ClusterConfiguration.apiServer.extraVolumes', mergeVolumes],
  ['ClusterConfiguration.controllerManager.extraArgs', mergeArgs],
  ['ClusterConfiguration.controllerManager.extraVolumes', mergeVolumes],
  ['ClusterConfiguration.scheduler.extraArgs', mergeArgs],
  ['ClusterConfiguration.scheduler.extraVolumes', mergeVolumes],
  ['ClusterConfiguration.etcd.local.extraArgs', mergeArgs],
  ['InitConfiguration.nodeRegistration.kubeletExtraArgs', mergeArgs],
  ['JoinConfiguration.nodeRegistration.kubeletExtraArgs', mergeArgs],
]);

/** Fields of v1beta2 and v1beta3 that v1beta4 no longer has. */
const retiredFields: ReadonlySet<string> = new Set([
  'ClusterConfiguration.apiServer.timeoutForControlPlane',
  'ClusterConfiguration.dns.type',
  'ClusterConfiguration.useHyperKubeImage',
  'JoinConfiguration.discovery.timeout',
]);

/**
 * Applies, in order, the patches of the document's kind as RFC 7386 merges, whatever API version they were
 * written for. kubeadm's own documents must be v1beta4. The result shares nothing with the arguments.
 */
export function applyKubeadmPatches(doc: JsonObject, patches: readonly KubeadmPatch[]): JsonObject {
  let result = doc;
  for (const { apiVersion: _apiVersion, metadata: _metadata, ...patch } of patches) {
    if (patch.kind === doc.kind) result = mergeObject(result, withMovedTimeout(patch), patch.kind);
  }
  return structuredClone(result);
}

function withMovedTimeout(patch: JsonObject): JsonObject {
  const timeout = isJsonObject(patch.discovery) ? patch.discovery.timeout : undefined;
  if (patch.kind !== 'JoinConfiguration' || timeout === undefined) return patch;
  return { ...patch, timeouts: { discovery: timeout, ...(isJsonObject(patch.timeouts) ? patch.timeouts : {}) } };
}

function mergeObject(base: Json | undefined, patch: JsonObject, path: string): JsonObject {
  const fields = new Map(Object.entries(isJsonObject(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    const field = `${path}.${key}`;
    if (retiredFields.has(field)) continue;
    if (value === null) fields.delete(key);
    else fields.set(key, (listMerges.get(field) ?? mergeValue)(fields.get(key), value, field));
  }
  return Object.fromEntries(fields);
}

function mergeValue(base: Json | undefined, patch: Json, path: string): Json {
  return isJsonObject(patch) ? mergeObject(base, patch, path) : patch;
}

function appendNames(base: Json | undefined, patch: Json, path: string): Json {
  if (!Array.isArray(patch) || patch.some((name) => typeof name !== 'string')) {
    throw invalid(path, 'is not a list of names', 'Write it as `certSANs: [api.example.com, 192.0.2.10]`.');
  }
  return [...new Set([...(Array.isArray(base) ? base : []), ...patch])];
}

function mergeVolumes(base: Json | undefined, patch: Json, path: string): Json {
  const volumes = new Map(namedItems(base ?? [], path));
  for (const [name, volume] of namedItems(patch, path)) volumes.set(name, mergeObject(volumes.get(name), volume, path));
  return [...volumes.values()];
}

function mergeArgs(base: Json | undefined, patch: Json, path: string): Json {
  const args = new Map([...valuesByFlag(base ?? [], path), ...valuesByFlag(patch, path)]);
  return [...args].flatMap(([name, values]) => values.map((value) => ({ name, value })));
}

/** v1beta4 lets a flag repeat, so each has a list of values. A null leaves that list empty. */
export function valuesByFlag(args: Json, path: string): Map<string, string[]> {
  const pairs: [string, Json][] = isJsonObject(args)
    ? Object.entries(args)
    : namedItems(args, path).map(([name, { value = '' }]) => [name, value]);
  const flags = new Map<string, string[]>();
  for (const [name, value] of pairs) {
    if (value !== null && typeof value === 'object') {
      throw invalid(`${path}.${name}`, 'is a list or a map', 'Write the value as on a command line, such as `a,b`.');
    }
    flags.set(name, value === null ? [] : [...(flags.get(name) ?? []), String(value)]);
  }
  return flags;
}

function namedItems(list: Json, path: string): [string, JsonObject][] {
  const hint = 'Write it as a list in which each item has a `name`.';
  if (!Array.isArray(list)) throw invalid(path, 'is not a list', hint);
  return list.map((item, index) => {
    if (!isJsonObject(item) || typeof item.name !== 'string') throw invalid(`${path}[${index}]`, 'has no name', hint);
    return [item.name, item];
  });
}

function invalid(path: string, fault: string, hint: string): SlipwayError {
  return new SlipwayError('invalid-patch', `In a kubeadm patch, ${path} ${fault}.`, { kind: 'config', hint });
}

import { isJsonObject, type Json, type JsonObject, objectAt, valueAt } from '../../../base/json.ts';
import { same } from '../arm/ids.ts';
import { stateOf, textAt } from '../arm/shapes.ts';
import { userDataTag } from './names.ts';
import type { Kind } from './resource.ts';

/** Kubernetes and the user add to these, and Azure takes them only whole. Of the others, a PATCH changes a few fields. */
const sharedKinds: readonly Kind[] = ['security-group', 'route-table', 'network', 'balancer', 'interface'];

export const methodFor = (kind: Kind): 'PUT' | 'PATCH' => (sharedKinds.includes(kind) ? 'PUT' : 'PATCH');

/** Whether all that is wanted is there. Azure adds fields of its own, and changes the case of IDs. */
export function covers(existing: Json | undefined, wanted: Json): boolean {
  if (Array.isArray(wanted))
    return wanted.every((item) => Array.isArray(existing) && existing.some((other) => covers(other, item)));
  if (isJsonObject(wanted)) return Object.entries(wanted).every(([key, item]) => covers(valueAt(existing, key), item));
  return typeof wanted === 'string' && typeof existing === 'string' ? same(existing, wanted) : existing === wanted;
}

/** What exists with what is wanted laid over it. A list loses no item: those with a wanted one's name or ID are merged. */
export function merged(existing: Json | undefined, wanted: Json): Json {
  if (isJsonObject(wanted)) {
    const over = Object.entries(wanted).map(([key, item]) => [key, merged(valueAt(existing, key), item)]);
    return { ...objectAt(existing), ...Object.fromEntries(over) };
  }
  if (!Array.isArray(wanted) || !Array.isArray(existing)) return wanted;
  const isOne = (item: Json, other: Json): boolean =>
    isJsonObject(item)
      ? ['name', 'id'].some((key) => same(textAt(item, key), textAt(other, key)))
      : covers(other, item);
  const kept = existing.map((other) => {
    const item = wanted.find((one) => isOne(one, other));
    return item === undefined ? other : merged(other, item);
  });
  return [...kept, ...wanted.filter((item) => !existing.some((other) => isOne(item, other)))];
}

/**
 * The body that brings an existing resource up to date, if it is not. A scale set keeps its capacity unless `resize`
 * is set, and a machine all but its tags and identity.
 */
export function revision(kind: Kind, existing: JsonObject, wanted: JsonObject, resize = false): JsonObject | undefined {
  if (kind === 'role-assignment') return undefined;
  const tags = withTags(objectAt(existing, 'tags'), objectAt(wanted, 'tags'));
  const hasTags = Object.entries(tags).every(([name, value]) => valueAt(existing, 'tags', name) === value);
  // Writing it again is how Azure is asked to try again. A machine that failed may still run, so that is decided later.
  const isCurrent = hasTags && (stateOf(existing) === 'succeeded' || kind === 'machine');
  if (kind === 'scale-set') return scaleSetRevision(existing, wanted, resize, tags, isCurrent);
  if (wanted.identity && !existing.identity) return { tags, identity: wanted.identity };
  if (methodFor(kind) === 'PATCH') return hasTags ? undefined : { tags };
  const properties = toKeepUp(objectAt(wanted, 'properties'));
  if (isCurrent && covers(existing.properties, properties)) return undefined;
  return { ...existing, tags, properties: merged(existing.properties, properties) };
}

/** In words, what a `revision` would change. */
export function differencesIn(existing: JsonObject, revised: JsonObject): string[] {
  const differing = (path: string[]): string[] =>
    Object.entries(objectAt(revised, ...path)).flatMap(([key, value]) =>
      key === 'properties' || covers(valueAt(existing, ...path, key), value) ? [] : `${key} changed`,
    );
  const changed = [...differing([]), ...differing(['properties'])];
  return changed.length > 0
    ? changed
    : [stateOf(existing) === 'succeeded' ? 'tags changed' : `it is ${stateOf(existing)}`];
}

function withTags(existing: JsonObject, wanted: JsonObject): JsonObject {
  const spelled = (name: string): string => Object.keys(existing).find((other) => same(other, name)) ?? name;
  return { ...existing, ...Object.fromEntries(Object.entries(wanted).map(([name, value]) => [spelled(name), value])) };
}

/**
 * Written only when their resource is made. Certificates and etcd's members depend on the addresses, and the rest is the
 * operator's to tighten: a port that they have closed must not open again.
 */
const setOnce = /^(privateIP(Address|AllocationMethod)|securityRules|networkSecurityGroup|routeTable)$/;

function toKeepUp(properties: JsonObject): JsonObject {
  const inner = (value: Json): Json =>
    Array.isArray(value) ? value.map(inner) : isJsonObject(value) ? toKeepUp(value) : value;
  return Object.fromEntries(
    Object.entries(properties).flatMap(([key, value]) => (setOnce.test(key) ? [] : [[key, inner(value)]])),
  );
}

/** Only new instances get the new model. Its network is left alone, as the cloud controller adds its pools there. */
function scaleSetRevision(
  existing: JsonObject,
  wanted: JsonObject,
  resize: boolean,
  tags: JsonObject,
  isCurrent: boolean,
): JsonObject | undefined {
  const model = (of: JsonObject, ...path: string[]): Json =>
    valueAt(of, 'properties', 'virtualMachineProfile', ...path) ?? null;
  const sku = { ...objectAt(wanted, 'sku'), capacity: valueAt(resize ? wanted : existing, 'sku', 'capacity') ?? 0 };
  const imageReference = model(wanted, 'storageProfile', 'imageReference');
  const virtualMachineProfile = {
    ...(valueAt(existing, 'tags', userDataTag) !== tags[userDataTag] && {
      osProfile: { customData: model(wanted, 'osProfile', 'customData') },
    }),
    ...(!covers(model(existing, 'storageProfile', 'imageReference'), imageReference) && {
      storageProfile: { imageReference },
    }),
  };
  const changes = {
    ...(!covers(existing.sku, sku) && { sku }),
    ...(Object.keys(virtualMachineProfile).length > 0 && { properties: { virtualMachineProfile } }),
  };
  return isCurrent && Object.keys(changes).length === 0 ? undefined : { tags, ...changes };
}

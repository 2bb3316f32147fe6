import { SlipwayError } from '../../../base/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../../../base/json.ts';
import { rejectedFields, writableFields } from '../cloud/fields.ts';
import type { ApiProfile } from '../cloud/profiles.ts';

/** The keys of these are the user's, not the API's. */
const maps = new Set(['tags', 'userAssignedIdentities', 'settings', 'protectedSettings']);

/** What ARM reports but does not take, by its path without list indexes. */
const readOnly = [
  /^(id|name|type|resources|managedBy|instanceId)$/,
  /(^|\.)(etag|provisioningState|resourceGuid|instanceView|exactVersion|backendIPConfigurations?)$/,
  /^identity\.(principalId|tenantId)$/,
  /^properties\.(vmId|uniqueId|timeCreated|latestModelApplied|modelDefinitionApplied|defaultSecurityRules)$/,
  /^properties\.(macAddress|virtualMachine|primary|hostedWorkloads|tapConfigurations|vnetEncryptionSupported)$/,
  /^properties\.dnsSettings\.(appliedDnsServers|internalDomainNameSuffix|internalFqdn)$/,
  // The links back from a part to those that use it.
  /^properties\.\w+\.properties\.(loadBalancingRules|inboundNat(Rules|Pools)|outboundRules?)$/,
  /^properties\.subnets\.properties\.ipConfigurations$/,
];
const linksBack = /^properties\.(subnets|networkInterfaces)$/;

type Keep = (path: string, key: string, holder: JsonObject) => boolean;

function filtered(object: JsonObject, keep: Keep, prefix = ''): JsonObject {
  const inner = (value: Json, path: string): Json =>
    Array.isArray(value)
      ? value.map((item) => inner(item, path))
      : isJsonObject(value)
        ? filtered(value, keep, `${path}.`)
        : value;
  const kept = Object.entries(object).filter(([key]) => keep(prefix + key, key, object));
  return Object.fromEntries(kept.map(([key, value]) => [key, maps.has(key) ? value : inner(value, prefix + key)]));
}

/** Each field's name by its path. */
function fieldsIn(body: JsonObject): Map<string, string> {
  const fields = new Map<string, string>();
  filtered(body, (path, key) => Boolean(fields.set(path, key)));
  return fields;
}

/** A resource as it was read, made fit to send back. */
export function withoutReadOnly(type: string, resource: JsonObject): JsonObject {
  const isLinkedTo = /\/(networkSecurityGroups|routeTables)$/i.test(type);
  return filtered(resource, (path, key, holder) => {
    const isOfPart =
      /^properties\.\w+\.(id|type)$/.test(path) && 'name' in holder && /^Microsoft\.Network\//i.test(type);
    const isEmpty = holder[key] === null;
    return !(
      isOfPart ||
      isEmpty ||
      readOnly.some((pattern) => pattern.test(path)) ||
      (isLinkedTo && linksBack.test(path))
    );
  });
}

export function withoutRejected(profile: ApiProfile, resource: JsonObject): JsonObject {
  const rejected = rejectedFields(profile);
  return filtered(resource, (_, key) => !rejected.has(key));
}

/** Fails unless each field is the profile's, or stands where the cloud itself had it in `asRead`. */
export function requireInProfile(profile: ApiProfile, type: string, body: JsonObject, asRead: JsonObject = {}): void {
  const [writable, read] = [writableFields(profile, type), fieldsIn(asRead)];
  const strangers = [...fieldsIn(body)].flatMap(([path, key]) => (writable.has(key) || read.has(path) ? [] : path));
  if (strangers.length === 0) return;
  const message = `A request for ${type} was not sent, as the API profile ${profile.name} lacks ${strangers.join(', ')}.`;
  throw new SlipwayError('not-in-api-profile', message, {
    kind: 'infrastructure',
    hint: 'If this cloud does take it, switch its capability on in provider.azure.cloud.capabilities.',
  });
}

import { type Asset, textAsset } from '../../assets/graph.ts';
import { digestOf } from '../../base/digest.ts';
import { type JsonObject, valueAt } from '../../base/json.ts';
import { machineOrigin, platforms } from '../../spec/providers.ts';
import { withoutSecrets } from '../../spec/redact.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { ClusterRecord } from '../record.ts';

/** A platform's settings may hold a password, so only these are copied. Each has its path in a cloud's own settings. */
const platformFields = {
  region: ['location'],
  projectID: ['project'],
  cloudName: ['cloud', 'name'],
  armEndpoint: ['cloud', 'endpoints', 'resourceManagerEndpoint'],
  resourceGroupName: ['resourceGroup'],
};

export type Described = Pick<ClusterRecord, 'id' | 'name' | 'provider' | 'createdAt'>;

/** For scripts written against openshift-install's file. Of a cluster in a cloud it has all that a delete needs. */
export function metadataAsset(cluster: Described): Asset<string> {
  return { ...textAsset('metadata.json', ({ spec }) => metadataText(cluster, spec)), inFolder: true };
}

export function metadataText({ id, name, provider, createdAt }: Described, spec: ClusterSpec): string {
  const own = { format: 1, clusterName: name, clusterID: uuidOf(`${id} ${createdAt}`), infraID: id, provider };
  return `${JSON.stringify({ ...own, ...platformOf(spec), ...whereabouts(spec) }, null, 2)}\n`;
}

function whereabouts(spec: ClusterSpec): { providerSettings?: ClusterSpec['provider'] } {
  return machineOrigin(spec) === 'cloud' ? { providerSettings: withoutSecrets(spec).spec.provider } : {};
}

function platformOf({ provider }: ClusterSpec): JsonObject {
  const name = platforms.find((one) => (typeof provider === 'string' ? one === provider : one in provider));
  if (!name || name === 'none') return {};
  const settings = typeof provider === 'string' ? undefined : provider[name];
  const entries = Object.entries(platformFields).flatMap(([field, path]) => {
    const value = valueAt(settings, field) ?? valueAt(settings, ...path);
    return value === undefined ? [] : [[field, value]];
  });
  return { [name]: Object.fromEntries(entries) };
}

/** In the form of a random one, but the same each time for one cluster. */
function uuidOf(seed: string): string {
  const hex = digestOf(seed);
  return hex.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

import { isJsonObject, type Json, type JsonObject, valueAt } from '../base/json.ts';
import { isOnAzure } from './providers.ts';
import type { ClusterSpec } from './spec.ts';

/** `own`, and of `keys` those that only `stored` has. */
function filled(own: Json | undefined, stored: Json | undefined, keys: string[]): JsonObject {
  const kept = Object.entries(isJsonObject(stored) ? stored : {}).filter(([key]) => keys.includes(key));
  return { ...Object.fromEntries(kept), ...(isJsonObject(own) ? own : {}) };
}

/** A config need not say again what its cluster was given by flags, nor hold its secrets. */
export function withKeptSettings(config: ClusterSpec, stored: ClusterSpec): ClusterSpec {
  const certificateAuthority = config.certificateAuthority ?? stored.certificateAuthority;
  if (!isOnAzure(config) || !isOnAzure(stored)) return { ...config, certificateAuthority };
  const [own, old] = [config, stored].map(({ provider }) => (typeof provider === 'string' ? {} : provider.azure));
  const [client, secret, file] = ['clientId', 'clientSecret', 'certificateFile'].map((key) =>
    valueAt(own, 'identity', key),
  );
  const isSameLogin = !secret && !file && (!client || client === valueAt(old, 'identity', 'clientId'));
  const login = isSameLogin ? ['clientId', 'clientSecret', 'certificateFile', 'privateKeyFile'] : [];
  const azure = {
    ...filled(own, old, ['subscriptionId', 'tenantId', 'location', 'resourceGroup']),
    cloud: filled(own?.cloud, old?.cloud, ['identitySystem']),
    identity: filled(own?.identity, old?.identity, login),
  };
  return { ...config, certificateAuthority, provider: { azure } };
}

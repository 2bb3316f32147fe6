import { isJsonObject, type Json, type JsonObject, valueAt } from '../base/json.ts';
import { isOnAzure, type ProviderChoice, premisesOf } from './providers.ts';
import type { ClusterSpec } from './spec.ts';

/** `own`, and of `keys` those that only `stored` has. */
function filled(own: Json | undefined, stored: Json | undefined, keys: string[]): JsonObject {
  const kept = Object.entries(isJsonObject(stored) ? stored : {}).filter(([key]) => keys.includes(key));
  return { ...Object.fromEntries(kept), ...(isJsonObject(own) ? own : {}) };
}

function mapsIn(value: unknown): JsonObject[] {
  if (Array.isArray(value)) return value.flatMap(mapsIn);
  return isJsonObject(value) ? [value, ...Object.values(value).flatMap(mapsIn)] : [];
}

/** A vCenter or BMC with no word of a password keeps the one that the cluster has for the same place and user. */
function withKeptPasswords(config: ClusterSpec, stored: ClusterSpec): ProviderChoice {
  const loginOf = ({ server, port, user, address, username }: JsonObject): string =>
    JSON.stringify([server, port, user, address, username]);
  const known = new Map(mapsIn(stored.provider).flatMap((one) => (one.password ? [[loginOf(one), one.password]] : [])));
  const provider = structuredClone(config.provider);
  for (const login of mapsIn(provider)) {
    const password = known.get(loginOf(login));
    if (password && !login.passwordFile && !login.passwordVariable) login.password ??= password;
  }
  return provider;
}

/** A config need not say again what its cluster was given by flags, nor hold its secrets. */
export function withKeptSettings(config: ClusterSpec, stored: ClusterSpec): ClusterSpec {
  const certificateAuthority = config.certificateAuthority ?? stored.certificateAuthority;
  if (premisesOf(config)) return { ...config, certificateAuthority, provider: withKeptPasswords(config, stored) };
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

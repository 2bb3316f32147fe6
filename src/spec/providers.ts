import type { JsonObject } from '../base/json.ts';

export const localProviders = ['embedded', 'docker', 'podman'] as const;

/** An install-config's. On `none`, the user boots the machines. */
export const platforms = ['none', 'baremetal', 'vsphere', 'aws', 'azure', 'gcp'] as const;

export const providerNames = [...localProviders, 'ssh', ...platforms] as const;

export type Platform = (typeof platforms)[number];
export type ProviderName = (typeof providerNames)[number];

/** All else is left to the user's SSH config. Paths are absolute. */
export interface SshSettings {
  user?: string | undefined;
  identityFile?: string | undefined;
  configFile?: string | undefined;
  knownHostsFile?: string | undefined;
  jump?: string | undefined;
}

/** A name, or one key with that provider's settings. `auto` takes an engine if one answers, else `embedded`. */
export type ProviderChoice = 'auto' | ProviderName | ({ ssh?: SshSettings } & { [Name in Platform]?: JsonObject });

export function providerNameOf(choice: ProviderChoice): ProviderName | 'auto' {
  return typeof choice === 'string' ? choice : (providerNames.find((name) => name in choice) ?? 'auto');
}

/**
 * `local` machines are made here from the node image. `given` ones are the user's hosts, with a system of their own.
 * `self-booting` ones have that too, and install themselves from boot documents at addresses that nobody knows ahead.
 * `cloud` ones are made by the provider, from an image with no Kubernetes on it.
 */
export type MachineOrigin = 'local' | 'given' | 'self-booting' | 'cloud';

export function machineOrigin({ provider }: { provider: ProviderChoice }): MachineOrigin {
  const name = providerNameOf(provider);
  if (name === 'ssh') return 'given';
  if (isOnAzure({ provider })) return 'cloud';
  return platforms.some((platform) => platform === name) ? 'self-booting' : 'local';
}

/** Whether slipway makes the machines on Azure. Settings that came from an install-config have these two keys. */
export function isOnAzure({ provider }: { provider: ProviderChoice }): boolean {
  if (typeof provider === 'string') return provider === 'azure';
  const { azure } = provider;
  return azure !== undefined && azure.baseDomain === undefined && azure.publish === undefined;
}

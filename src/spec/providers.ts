import { type JsonObject, listAt } from '../base/json.ts';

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

export const clouds = ['aws', 'azure', 'gcp'] as const;

export type CloudName = (typeof clouds)[number];

/** The platforms on the user's own hardware. They have no balancers, and their nodes are dialled directly. */
export type PremisesName = 'vsphere' | 'baremetal';

interface Sited {
  provider: ProviderChoice;
  networking?: { apiServer: { endpoint?: string | undefined; virtualAddress?: string | undefined } };
}

export function machineOrigin(spec: Sited): MachineOrigin {
  const name = providerNameOf(spec.provider);
  if (name === 'ssh') return 'given';
  if (cloudOf(spec)) return 'cloud';
  return platforms.some((platform) => platform === name) ? 'self-booting' : 'local';
}

/** The platform on which slipway makes the machines. On a cloud, who brings the API's endpoint brings them too. */
export function cloudOf(spec: Sited): CloudName | PremisesName | undefined {
  const premises = premisesOf(spec);
  if (premises) return premises;
  if (isOnAzure(spec)) return 'azure';
  const name = providerNameOf(spec.provider);
  const { endpoint, virtualAddress } = spec.networking?.apiServer ?? {};
  return (name === 'aws' || name === 'gcp') && (endpoint ?? virtualAddress) === undefined ? name : undefined;
}

/**
 * Where slipway makes the machines on the user's hardware: the config says where to clone to, or lists the hosts.
 * An install-config whose machines the user boots leaves `publish` among the settings.
 */
export function premisesOf({ provider }: Pick<Sited, 'provider'>): PremisesName | undefined {
  if (typeof provider === 'string') return undefined;
  const lists = (name: PremisesName, key: string): boolean =>
    listAt(provider[name], key).length > 0 && provider[name]?.publish === undefined;
  if (lists('vsphere', 'failureDomains')) return 'vsphere';
  return lists('baremetal', 'hosts') ? 'baremetal' : undefined;
}

/** Whether kubelets wait for a cloud controller to set their nodes up. Bare metal has none. */
export function hasCloudController(spec: Sited): boolean {
  return (cloudOf(spec) ?? 'baremetal') !== 'baremetal';
}

/** Whether the API's address is known only once the platform has made a balancer, or DHCP has answered. */
export function learnsApiAddressLate(spec: Sited): boolean {
  const { endpoint, virtualAddress } = spec.networking?.apiServer ?? {};
  if (premisesOf(spec)) return endpoint === undefined && virtualAddress === undefined;
  return ['aws', 'gcp'].includes(cloudOf(spec) ?? '');
}

/** How long to wait for machines that the user boots, by default. The user's own hardware is slower. */
export function waitMinutesOf({ provider }: Pick<Sited, 'provider'>): { bootstrap: number; install: number } {
  const name = providerNameOf(provider);
  return { bootstrap: name === 'baremetal' || name === 'vsphere' ? 60 : 45, install: name === 'baremetal' ? 60 : 40 };
}

/** Whether slipway makes the machines on Azure. An install-config whose machines the user boots leaves these two keys. */
export function isOnAzure({ provider }: Sited): boolean {
  if (typeof provider === 'string') return provider === 'azure';
  const { azure } = provider;
  return azure !== undefined && azure.baseDomain === undefined && azure.publish === undefined;
}

/** What a config for vSphere or bare metal would have to say for slipway to make its machines. */
export function lackingToMake({ provider }: Pick<Sited, 'provider'>): string | undefined {
  const name = providerNameOf(provider);
  const settings = typeof provider === 'string' ? undefined : (provider.vsphere ?? provider.baremetal);
  if (name === 'baremetal') return listAt(settings, 'hosts').length > 0 ? undefined : 'a list of hosts';
  if (name !== 'vsphere' || namesPlace(settings ?? {})) return undefined;
  return settings?.publish ? 'a place to clone to (failureDomains, or cluster and network)' : 'failureDomains';
}

/** Whether an install-config's settings for vSphere say where to clone to. */
function namesPlace(settings: JsonObject): boolean {
  return listAt(settings, 'failureDomains').length > 0 || Boolean(settings.cluster && settings.network);
}

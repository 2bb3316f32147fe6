// The words that every cloud's settings share.
import { listAt, valueAt } from '../base/json.ts';
import { type NodeSpec, nodesOf } from './nodes.ts';
import { cloudOf, machineOrigin, premisesOf } from './providers.ts';
import { dnsNames } from './publishing.ts';
import type { ClusterSpec, NodeGroup, Pool } from './spec.ts';

/** Whether the cloud itself makes and names the group's machines, which then join by themselves. */
export function isSelfScaling({ machine }: Pick<NodeGroup, 'machine'>): boolean {
  return valueAt(machine, 'set') === 'scaleSet';
}

export function hasDataDisks({ machine }: Pick<NodeGroup, 'machine'>): boolean {
  return valueAt(machine, 'etcdDisk') !== undefined || listAt(machine, 'dataDisks').length > 0;
}

export function selfScalingPools(spec: ClusterSpec): Pool[] {
  return machineOrigin(spec) === 'cloud' ? spec.pools.filter(isSelfScaling) : [];
}

/** The nodes whose names are slipway's to choose. */
export function namedNodes(spec: ClusterSpec): NodeSpec[] {
  const selfScaling = selfScalingPools(spec);
  return nodesOf({ ...spec, pools: spec.pools.filter((pool) => !selfScaling.includes(pool)) });
}

/** AWS's controller cannot find a machine by a node name of ours, and vSphere's may take another VM for it. */
export function kubeletGivesProviderId(spec: ClusterSpec): boolean {
  return cloudOf(spec) === 'aws' || cloudOf(spec) === 'vsphere';
}

/** The ID is known only once the machine exists, so it is in no asset: the provider leaves the flag here. */
export const providerIdFile = { path: '/opt/slipway/provider-id.env', variable: 'PROVIDER_ID_FLAG' } as const;

/** The API's names under the base domain, where slipway makes the machines and the config gives one. */
export function publishedNames(spec: ClusterSpec): string[] {
  const settings = typeof spec.provider === 'string' ? undefined : spec.provider[cloudOf(spec) ?? 'none'];
  const domain = machineOrigin(spec) === 'cloud' ? settings?.baseDomain : undefined;
  const names = dnsNames(spec.name, typeof domain === 'string' ? domain : undefined);
  return names ? [names.api, names.internalApi] : [];
}

/**
 * How packets reach another node's pods: by `links`, directly where two nodes share one and else through a tunnel; by
 * the routes of the cloud's `network`; or always by a `tunnel`, as a cloud's network carries no address it does not know.
 */
export type PodRouting = 'links' | 'network' | 'tunnel';

export function podRouting(spec: ClusterSpec): PodRouting {
  const { provider, controlPlane, networking } = spec;
  if (machineOrigin(spec) !== 'cloud' || premisesOf(spec) || networking.cni !== 'slipway') return 'links';
  if (cloudOf(spec) !== 'azure') return 'tunnel';
  const settings = typeof provider === 'string' ? undefined : Object.values(provider)[0];
  const wantsOverlay = settings !== undefined && 'podNetwork' in settings && settings.podNetwork === 'overlay';
  // A borrowed subnet's route table is not slipway's to set.
  return wantsOverlay || valueAt(controlPlane.machine, 'subnetId') ? 'tunnel' : 'network';
}

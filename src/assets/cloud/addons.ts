import type { JsonObject } from '../../base/json.ts';
import { type CloudName, cloudOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { AssetInputs } from '../graph.ts';
import { awsAddons } from './aws/addons.ts';
import { azureAddons } from './azure/addons.ts';
import { gcpAddons } from './gcp/addons.ts';
import { vsphereAddons } from './vsphere/addons.ts';
import type { CloudAddons } from './workloads.ts';

const byCloud: Record<CloudName | 'vsphere', (spec: ClusterSpec) => CloudAddons> = {
  aws: (spec) => awsAddons(spec),
  azure: (spec) => azureAddons(spec),
  gcp: (spec) => gcpAddons(spec),
  vsphere: (spec) => vsphereAddons(spec),
};

/** Nothing for a rehearsal, whose provider is a local one. */
function addonsOf(spec: ClusterSpec): CloudAddons | undefined {
  const cloud = cloudOf(spec);
  return cloud && cloud !== 'baremetal' ? byCloud[cloud](spec) : undefined;
}

export function cloudObjects(inputs: AssetInputs): JsonObject[] {
  return addonsOf(inputs.spec)?.objects(inputs) ?? [];
}

export function cloudImages(spec: ClusterSpec, kubernetes: string): string[] {
  return addonsOf(spec)?.images(kubernetes) ?? [];
}

/** Whether the default storage class is one of the cloud's. */
export function hasCloudDisks(spec: ClusterSpec): boolean {
  return addonsOf(spec)?.hasDisks ?? false;
}

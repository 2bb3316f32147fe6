import type { JsonObject } from '../../base/json.ts';
import { machineOrigin, type ProviderName, providerNameOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { AssetInputs } from '../graph.ts';
import { azureAddons } from './azure/addons.ts';
import type { CloudAddons } from './workloads.ts';

const byProvider: Partial<Record<ProviderName | 'auto', (spec: ClusterSpec) => CloudAddons>> = { azure: azureAddons };

/** Nothing for a rehearsal, whose provider is a local one. */
function addonsOf(spec: ClusterSpec): CloudAddons | undefined {
  return machineOrigin(spec) === 'cloud' ? byProvider[providerNameOf(spec.provider)]?.(spec) : undefined;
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

import { machineOrigin, premisesOf } from '../spec/providers.ts';
import type { ClusterSpec } from '../spec/spec.ts';

/** Whether the provider puts a balancer of its own before the API. */
export function hasCloudBalancer(spec: ClusterSpec): boolean {
  return machineOrigin(spec) === 'cloud' && !premisesOf(spec);
}

// What a platform's machines have, as far as the config tells.
import { asText, type JsonObject } from '../../base/json.ts';
import { deviceKinds } from '../devices.ts';
import { type ProviderChoice, type ProviderName, providerNameOf } from '../providers.ts';
import type { ClusterSpec, NodeGroup } from '../spec.ts';
import { awsHardware } from './aws.ts';
import { azureHardware } from './azure.ts';
import { gcpHardware } from './gcp.ts';
import type { Hardware } from './size.ts';

const bySize: Partial<Record<ProviderName | 'auto', (size: string, machine: JsonObject) => Hardware>> = {
  aws: (size) => awsHardware(size),
  azure: (size) => azureHardware(size),
  gcp: (size, machine) => gcpHardware(size, machine),
};

export interface SizedHardware extends Hardware {
  size: string;
  /** The field of `machine` that names it. */
  field: string;
}

/** Nothing where the platform's sizes are not known, or `machine` names none. */
export function hardwareOf(provider: ProviderChoice, machine: JsonObject | undefined): SizedHardware | undefined {
  const field = ['size', 'type'].find((key) => typeof machine?.[key] === 'string');
  const lookUp = bySize[providerNameOf(provider)];
  if (!machine || field === undefined || !lookUp) return undefined;
  const size = asText(machine[field]);
  return { ...lookUp(size, machine), size, field };
}

/** Gives each group that names no devices those of its size, but for the groups in `except`. */
export function withImpliedDevices(spec: ClusterSpec, except: readonly string[] = []): ClusterSpec {
  const implied = <G extends NodeGroup>(group: G, name: string): G => {
    if (group.devices || except.includes(name)) return group;
    const devices = deviceKinds.filter((kind) => hardwareOf(spec.provider, group.machine)?.has[kind]);
    return devices.length > 0 ? { ...group, devices } : group;
  };
  return {
    ...spec,
    controlPlane: implied(spec.controlPlane, 'control-plane'),
    pools: spec.pools.map((pool) => implied(pool, pool.name)),
  };
}

import * as z from 'zod';
import { digestOf } from '../../base/digest.ts';
import type { WithRef } from './api/properties.ts';
import { entityName, flag, many } from './api/shapes.ts';
import type { Data } from './api/xml.ts';
import { deviceList } from './devices.ts';

/** A later setting of a name replaces an earlier one, and an empty one is none. */
const options = many(z.object({ key: z.string(), value: z.string().catch('') })).transform(
  (all) => new Map([...new Map(all.map(({ key, value }) => [key.toLowerCase(), value]))].filter(([, value]) => value)),
);

const guestCard = z.object({
  macAddress: z.string().optional(),
  ipAddress: many(z.string()),
  ipConfig: z
    .object({
      ipAddress: many(z.object({ ipAddress: z.string(), prefixLength: z.string(), origin: z.string().optional() })),
    })
    .catch({ ipAddress: [] }),
});

/** A machine that is being cloned, or whose host or files are lost, may have no `config`. */
export const vmShape = z.object({
  name: entityName,
  'config.uuid': z.string().optional(),
  'config.instanceUuid': z.string().optional(),
  'config.template': flag.optional(),
  'config.files.vmPathName': z.string().optional(),
  'config.extraConfig': options,
  'config.hardware.device': deviceList,
  'runtime.powerState': z.string().optional(),
  'runtime.connectionState': z.string().optional(),
  'guest.toolsRunningStatus': z.string().optional(),
  'guest.net': many(guestCard),
  snapshot: z.unknown().optional(),
});
export type Vm = WithRef<typeof vmShape>;

export const isOn = (vm: Vm): boolean => vm['runtime.powerState'] === 'poweredOn';
export const hasTools = (vm: Vm): boolean => vm['guest.toolsRunningStatus'] === 'guestToolsRunning';
export const settingOf = (vm: Vm, key: string): string | undefined => vm['config.extraConfig'].get(key.toLowerCase());

/** An empty value removes the setting. */
export function settings(values: Record<string, string>): Data[] {
  return Object.entries(values).map(([key, $text]) => ({ key, value: { $type: 'xsd:string', $text } }));
}

export const marks = { cluster: 'slipway.cluster', node: 'slipway.node', stage: 'slipway.stage' } as const;

/** Each is set by the same call that does the work, so that none is done twice. */
export type Stage = 'cloned' | 'equipped' | 'ready';

/** Without the boot data, which holds a key. */
export function summaryOf(vm: Vm): object {
  return {
    name: vm.name,
    stage: settingOf(vm, marks.stage),
    power: vm['runtime.powerState'],
    connection: vm['runtime.connectionState'],
    tools: vm['guest.toolsRunningStatus'],
    addresses: vm['guest.net'].flatMap(({ ipAddress }) => ipAddress),
  };
}

/** What all of a cluster's instance UUIDs begin with, so that a list need not read every machine's settings. */
export function uuidPrefix(clusterId: string): string {
  return digestOf(`slipway ${clusterId}`).replace(/^(.{8})(.{4})(.{3})(.{3}).*/, '$1-$2-4$3-8$4-');
}

export function instanceUuid(clusterId: string, node: string): string {
  return uuidPrefix(clusterId) + digestOf(node).slice(0, 12);
}

/**
 * The node that it is, if it is the cluster's. A tag can be attached only after the clone, so the clone itself sets
 * marks and the instance UUID. Whoever copies the machine gets the marks, and a restore the tag too, but not that UUID.
 */
export function nodeOf(vm: Vm, clusterId: string, isTagged: boolean): string | undefined {
  if (!vm['config.uuid']) return isTagged ? vm.name : undefined;
  const node = settingOf(vm, marks.node);
  if (!node || settingOf(vm, marks.cluster) !== clusterId || vm['config.template']) return undefined;
  return vm['config.instanceUuid'] === instanceUuid(clusterId, node) ? node : undefined;
}

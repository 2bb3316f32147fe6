import type { Task } from '../../../base/events.ts';
import { type Drive, type Hardware, plainly } from './bmc.ts';
import type { RedfishClient } from './redfish-client.ts';
import { driveSchema, portSchema, type System, storageSchema } from './redfish-schemas.ts';

export async function hardwareOf(client: RedfishClient, system: System, task: Task): Promise<Hardware> {
  const macs = await macsOf(client, system, task);
  const drives = await drivesIn(client, system.Storage, task);
  return { macs, drives: drives.length > 0 ? drives : await drivesIn(client, system.SimpleStorage, task) };
}

export async function macsOf(client: RedfishClient, system: System, task: Task): Promise<string[]> {
  const ports = (await client.readAll(await client.members(system.EthernetInterfaces, task), portSchema, task))
    .map(({ value }) => value)
    // The host's USB link to its BMC may be all that is listed.
    .filter(({ Id, Links }) => Id !== 'ToManager' && !Links?.HostInterface);
  // Placeholders. Beside others, a port that is not enabled may be one whose link is down.
  if (ports.every(({ InterfaceEnabled }) => InterfaceEnabled === false)) return [];
  const macs = ports
    .flatMap(({ MACAddress = '', PermanentMACAddress = '' }) => [MACAddress, PermanentMACAddress])
    .map((mac) => mac.toLowerCase().replaceAll('-', ':'))
    // A BMC may know only zeros of a host that has not been on.
    .filter((mac) => /^([\da-f]{2}:){5}[\da-f]{2}$/.test(mac) && /[^0:]/.test(mac));
  return [...new Set(macs)];
}

async function drivesIn(client: RedfishClient, collection: string | undefined, task: Task): Promise<Drive[]> {
  const controllers = await client.readAll(await client.members(collection, task), storageSchema, task);
  const paths = new Set(controllers.flatMap(({ value }) => value.Drives ?? []));
  const linked = await client.readAll([...paths], driveSchema, task);
  const shown = (text: string | undefined): string | undefined => plainly(text ?? '') || undefined;
  return [...linked.map(({ value }) => value), ...controllers.flatMap(({ value }) => value.Devices ?? [])]
    .filter(({ Status }) => Status?.State !== 'Absent')
    .map(({ Name, CapacityBytes, Model, SerialNumber, MediaType }) => ({
      name: shown(Name) ?? 'a drive',
      bytes: CapacityBytes,
      model: shown(Model),
      serial: shown(SerialNumber),
      rotational: MediaType === undefined ? undefined : MediaType !== 'SSD',
    }));
}

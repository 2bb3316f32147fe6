import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { type JsonObject, listAt, objectAt } from '../../../base/json.ts';
import { Pending, waitFor } from '../../../base/wait.ts';
import type { DataDisk, DataDisks } from '../../data-disks.ts';
import type { ArmClient } from '../arm/client.ts';
import { same } from '../arm/ids.ts';
import { objectsAt, textAt } from '../arm/shapes.ts';
import { ownerTag } from '../resources/names.ts';
import { diskNames, isInstance, machineId, subscriptionOfDisk } from './disk-names.ts';

/** `open` is called at the first need, with the subscription of that disk, and again only if it has failed. */
export function azureDataDisks(open: (subscriptionId: string, task: Task) => Promise<{ arm: ArmClient }>): DataDisks {
  let opened: ReturnType<typeof open> | undefined;
  const armFor = async (disk: string, task: Task): Promise<ArmClient> => {
    const subscriptionId = subscriptionOfDisk(disk);
    if (subscriptionId === undefined) {
      throw new SlipwayError('not-managed-disk', `${disk} is not the ID of a managed disk.`, {
        hint: 'If it is a blob in a storage account, detach and delete it yourself.',
      });
    }
    opened ??= open(subscriptionId, task).catch((error: unknown) => {
      opened = undefined;
      throw error;
    });
    return (await opened).arm;
  };
  return {
    ...diskNames,
    describe: async (disk, task) => describe(await armFor(disk, task), disk, task),
    detach: async (disk, machine, task) => detach(await armFor(disk, task), disk, machine, task),
    remove: async (disk, task) => (await armFor(disk, task)).delete(disk, task),
  };
}

/** A shared disk has several. One that is no machine keeps its ID, so that it is taken for a stranger. */
function holdersOf(disk: JsonObject | undefined): DataDisk['holders'] {
  const ids = [textAt(disk, 'managedBy') ?? '', ...listAt(disk, 'managedByExtended').map(String)].filter(Boolean);
  const holders = ids.map((id) => ({
    id: machineId(id) ?? id,
    name: id.replace(/^.*\/virtualMachines\/(?=.*\D)|^.*\/virtualMachineScaleSets\//i, ''),
  }));
  return holders.filter(({ id }, index) => holders.findIndex((other) => other.id === id) === index);
}

function dataDisksOf(machine: JsonObject | undefined): JsonObject[] {
  return objectsAt(machine, 'properties', 'storageProfile', 'dataDisks');
}

function isEntryOf(disk: string, entry: JsonObject): boolean {
  return same(textAt(entry, 'managedDisk', 'id'), disk);
}

async function describe(arm: ArmClient, id: string, task: Task): Promise<DataDisk | undefined> {
  const disk = await arm.get(id, task);
  if (!disk) return undefined;
  const [name, holders] = [textAt(disk, 'name') ?? id, holdersOf(disk)];
  const machines = await Promise.all(
    holders.map((holder) => (machineId(holder.id) === undefined ? undefined : arm.get(holder.id, task))),
  );
  const tags = Object.keys(objectAt(disk, 'tags')).map((tag) => tag.toLowerCase());
  const roles: [boolean, string][] = [
    [
      textAt(disk, 'properties', 'osType') !== undefined ||
        machines.some((machine) => isEntryOf(id, objectAt(machine, 'properties', 'storageProfile', 'osDisk'))),
      'an OS disk',
    ],
    // aks-engine's name for it, and slipway's.
    [/-etcddisk$/i.test(name), "etcd's disk"],
    [
      // Kubernetes only ever attaches disks that exist.
      machines
        .flatMap(dataDisksOf)
        .some((entry) => isEntryOf(id, entry) && !same(textAt(entry, 'createOption'), 'Attach')) ||
        (tags.includes(ownerTag.toLowerCase()) && !tags.includes('kubernetes.io-created-for-pv-name')),
      'one that was made with its machine',
    ],
  ];
  return { name, holders, reservedAs: roles.find(([holds]) => holds)?.[1] };
}

async function detach(arm: ArmClient, disk: string, machine: string, task: Task): Promise<void> {
  const isHeld = async (): Promise<boolean> =>
    holdersOf(await arm.settled(disk, task)).some(({ id }) => id === machine);
  if (!(await isHeld())) return;
  // It is sent even if the list has lost the disk already, as that makes Azure finish a detach that failed half way.
  const withoutDisk = (current: JsonObject): JsonObject => {
    const dataDisks = dataDisksOf(current).flatMap((entry) => {
      if (!isEntryOf(disk, entry)) return [entry];
      return arm.profile.capabilities.toBeDetached ? [{ ...entry, toBeDetached: true }] : [];
    });
    const properties = { storageProfile: { dataDisks } };
    return isInstance(machine) ? { location: current.location ?? null, properties } : { properties };
  };
  // An instance takes no PATCH, and keeps what a PUT leaves out.
  await arm.update(machine, withoutDisk, task, isInstance(machine) ? 'PUT' : 'PATCH');
  await waitFor(task, async () => ((await isHeld()) ? new Pending('the disk to be released') : true), 1000);
}

// A virtual machine's disks and network cards, and the changes to them.
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { VsphereMachine, VsphereSettings } from '../../spec/vsphere.ts';
import { count, flag, many } from './api/shapes.ts';
import type { Data, Ref } from './api/xml.ts';

const fields = z.object({
  $type: z.string().default(''),
  key: count,
  controllerKey: count.optional(),
  unitNumber: count.optional(),
  macAddress: z.string().optional(),
  capacityInKB: count.default(0),
  /** Only a first-class disk has one, and the CSI driver's volumes are such. */
  vDiskId: z.unknown().optional(),
  backing: z.object({ fileName: z.string().optional(), thinProvisioned: flag.optional() }).catch({}),
});

/** To change a device is to send all of it back, in the order in which it came. */
const device = z.custom<Data>().transform((whole, context) => {
  const { data, error } = fields.safeParse(whole);
  if (data) return { ...data, whole };
  context.addIssue(error.message);
  return z.NEVER;
});
export const deviceList = many(device);
export type Device = z.infer<typeof device>;

export type DiskType = NonNullable<VsphereSettings['diskType']>;
export const kiBPerGiB = 2 ** 20;

const inOrder = (devices: readonly Device[]): Device[] => devices.toSorted((a, b) => a.key - b.key);

/** The first is the system's. */
export const disksIn = (devices: readonly Device[]): Device[] =>
  inOrder(devices).filter(({ $type }) => $type === 'VirtualDisk');

export const cardsIn = (devices: readonly Device[]): Device[] =>
  inOrder(devices).filter(({ $type }) => /^Virtual(Vmxnet|E1000|PCNet32|SriovEthernetCard|EthernetCard)/.test($type));

function diskBacking(type: DiskType, datastore?: Ref): Data {
  return {
    $type: 'VirtualDiskFlatVer2BackingInfo',
    // vCenter names the file, in the machine's folder.
    fileName: '',
    datastore,
    diskMode: 'persistent',
    thinProvisioned: type === 'thin',
    eagerlyScrub: type === 'eagerZeroedThick',
  };
}

/** For a clone whose disks are to be provisioned otherwise than the template's. */
export function diskLocators(template: readonly Device[], datastore: Ref, type: DiskType): Data[] {
  return disksIn(template).map(({ key }) => ({ diskId: key, datastore, diskBackingInfo: diskBacking(type) }));
}

/** Without a `fileOperation`, a disk's file stays. */
export const removal = ({ whole }: Device): Data => ({ operation: 'remove', device: whole });

/** Unit 7 of a SCSI controller is its own. */
const units = [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 15];

/** Where further disks can go, beside the system's. */
export function freeUnits(devices: readonly Device[]): number[] {
  const controller = disksIn(devices)[0]?.controllerKey;
  const taken = devices.filter(({ controllerKey }) => controllerKey === controller).map(({ unitNumber }) => unitNumber);
  return units.filter((unit) => !taken.includes(unit));
}

/** Makes a fresh clone's disks those of a node. */
export function diskChanges(
  devices: readonly Device[],
  { osDisk, dataDisks }: VsphereMachine,
  diskType: DiskType | undefined,
): Data[] {
  const [system] = disksIn(devices);
  if (!system) throw new SlipwayError('template-unfit', 'The clone has no disk.', { kind: 'infrastructure' });
  const capacityInKB = osDisk.sizeGB * kiBPerGiB;
  const inBytes = 'capacityInBytes' in system.whole && { capacityInBytes: capacityInKB * 1024 };
  const grown = { operation: 'edit', device: { ...system.whole, capacityInKB, ...inBytes } };
  const free = freeUnits(devices);
  const disks = dataDisks.map((disk, index) => ({
    operation: 'add',
    fileOperation: 'create',
    device: {
      $type: 'VirtualDisk',
      key: -100 - index,
      backing: diskBacking(disk.diskType ?? diskType ?? typeOf(system)),
      controllerKey: system.controllerKey,
      unitNumber: free[index],
      capacityInKB: disk.sizeGB * kiBPerGiB,
    },
  }));
  return [...(capacityInKB > system.capacityInKB ? [grown] : []), ...disks];
}

/**
 * For the clone itself, as keeping the template's cards would take a privilege on their networks. `networks` are the new
 * cards' backings.
 */
export function cardChanges(template: readonly Device[], networks: readonly Data[]): Data[] {
  const cards = networks.map((backing, index) => ({
    operation: 'add',
    device: {
      $type: 'VirtualVmxnet3',
      key: -200 - index,
      backing,
      connectable: { startConnected: true, allowGuestControl: true, connected: false },
      addressType: 'generated',
    },
  }));
  return [...cardsIn(template).map(removal), ...cards];
}

export function typeOf(disk: Device): DiskType {
  return disk.backing.thinProvisioned ? 'thin' : 'thick';
}

const folderOf = (file: string): string => file.slice(0, file.lastIndexOf('/') + 1);

/** Those that are not the machine's own, and that vSphere would yet destroy with it: volumes, and what someone has attached. */
export function guestDisks(devices: readonly Device[], configFile: string): Device[] {
  return disksIn(devices).filter(
    ({ vDiskId, backing }) => vDiskId !== undefined || folderOf(backing.fileName ?? '') !== folderOf(configFile),
  );
}

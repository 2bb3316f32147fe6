import { mediumLabel, seedLabel } from './boot-files.ts';
import type { DiskHints } from './offer.ts';
import type { Disk } from './reports.ts';

export type Choice = { disk: Disk } | { reason: string; hint: string };

/** For the boot document's partition and the partition table's copy. */
const spareBytes = 4 << 20;
const hintsHint = "Set the host's rootDeviceHints so that one disk meets them; serialNumber and wwn are the surest.";

/** The one disk that may be erased. Where there is any doubt, there is none. */
export function chooseDisk(seen: readonly Disk[], hints: DiskHints, imageBytes: number): Choice {
  const disks = seen.filter((disk) => disk.bytes > 0 && !disk.readonly && !isMedium(disk));
  const given = Object.entries(hints).filter(([, value]) => value !== undefined && value !== '');
  // A stick or a BMC's virtual floppy is taken only when it is named, and any disk may come up as /dev/sda.
  const mayBeRemovable = given.some(([name, value]) =>
    name === 'deviceName'
      ? String(value).startsWith('/dev/disk/')
      : name !== 'rotational' && name !== 'minSizeGigabytes',
  );
  const matching = disks
    .filter((disk) => meets(disk, hints) && (mayBeRemovable || !disk.removable))
    .filter((disk, index, all) => !all.slice(0, index).some((earlier) => isSame(earlier, disk)));
  // A server may boot from a card, and keep data on its one fixed disk.
  const mayBootElsewhere = given.length === 0 && disks.some(({ removable, bytes }) => removable && bytes >= imageBytes);
  const [disk] = matching;
  if (disks.length === 0) {
    return {
      reason: 'it has no disk that can be written',
      hint: "Check that its controller offers one, and isn't locked.",
    };
  }
  if (!disk || matching.length > 1 || mayBootElsewhere) {
    const wanted = given.map(([name, value]) => `${name} ${JSON.stringify(value)}`).join(', ');
    const found = disk ? `${matching.length} disks meet` : 'no disk meets';
    const problem = wanted ? `${found} its root device hints (${wanted})` : 'it has no root device hints';
    return { reason: `${problem}, and it has ${disks.map(describeDisk).join(' and ')}`, hint: hintsHint };
  }
  const named = describeDisk(disk);
  if (disk.bytes < imageBytes + spareBytes) {
    return { reason: `${named} is too small for an image of ${inDecimalGigabytes(imageBytes)}`, hint: hintsHint };
  }
  if (disk.sector !== 512) {
    return { reason: `${named} has sectors of ${disk.sector} bytes, and an image needs 512`, hint: hintsHint };
  }
  const rival = disks.find((other) => other !== disk && !isSame(other, disk) && holdsSeed(other));
  if (!rival) return { disk };
  return {
    reason: `${describeDisk(rival)} holds another boot document, which cloud-init might take in place of that on ${named}`,
    hint: `Install on that disk, or remove its partition that is labelled ${seedLabel}.`,
  };
}

export function describeDisk({ name, bytes, model, serial, wwn }: Disk): string {
  const facts = [inDecimalGigabytes(bytes), model, serial && `serial ${serial}`, wwn && `wwn ${wwn}`];
  return `/dev/${name} (${facts.filter(Boolean).join(', ')})`;
}

function meets(disk: Disk, hints: DiskHints): boolean {
  const is = (hint: string | undefined, ...values: string[]): boolean =>
    !hint || values.some((value) => value.toLowerCase() === hint.toLowerCase());
  const { deviceName, model = '', vendor = '', minSizeGigabytes = 0, rotational = disk.rotational } = hints;
  return (
    (!deviceName || [`/dev/${disk.name}`, ...disk.links].includes(deviceName)) &&
    disk.model.toLowerCase().includes(model.toLowerCase()) &&
    disk.vendor.toLowerCase().includes(vendor.toLowerCase()) &&
    disk.bytes >= minSizeGigabytes * 2 ** 30 &&
    disk.rotational === rotational &&
    is(hints.hctl, disk.hctl) &&
    is(hints.serialNumber, disk.serial, disk.otherSerial) &&
    // lsblk shows the long form under this name.
    is(hints.wwn, disk.wwn, disk.wwnWithExtension) &&
    is(hints.wwnWithExtension, disk.wwnWithExtension) &&
    is(hints.wwnVendorExtension, disk.wwnVendorExtension)
  );
}

function isMedium({ name, labels }: Disk): boolean {
  return /^(sr|fd)\d/.test(name) || labels.includes(mediumLabel);
}

/** One disk that is reached by two paths. */
function isSame(one: Disk, other: Disk): boolean {
  const identity = ({ wwn, wwnWithExtension, serial, bytes }: Disk): string =>
    [wwn, wwnWithExtension, serial, bytes].join('\n');
  return one.wwn !== '' && identity(one) === identity(other);
}

function holdsSeed({ labels }: Disk): boolean {
  return labels.some((label) => label.toLowerCase() === seedLabel);
}

function inDecimalGigabytes(bytes: number): string {
  return `${Number((bytes / 1e9).toFixed(bytes < 1e10 ? 2 : 0))} GB`;
}

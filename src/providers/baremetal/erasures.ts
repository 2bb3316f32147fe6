import { someOf } from '../../base/words.ts';
import type { MetalHost, RootDeviceHints } from '../../spec/baremetal.ts';
import type { Erasure } from '../cloud-machines.ts';
import type { Drive } from './bmc/bmc.ts';
import { whereIs } from './rack.ts';

/** The disk is chosen only once the installer has reported, so here it is described. */
export function erasureOf(host: MetalHost, drives: Drive[]): Erasure {
  const { name, rootDeviceHints: hints } = host;
  return { machine: name, disk: byHints(hints) + byBmc(hints, drives), where: whereIs(host) };
}

function byHints(hints: RootDeviceHints): string {
  const { deviceName, minSizeGigabytes, rotational } = hints;
  const labels = {
    serialNumber: 'serial number',
    wwn: 'WWN',
    wwnWithExtension: 'WWN with extension',
    wwnVendorExtension: "WWN's extension",
    hctl: 'SCSI address',
    vendor: 'vendor',
    model: 'model',
  };
  const given = new Map(Object.entries(hints));
  const traits = [
    ...Object.entries(labels).flatMap(([hint, label]) => (given.get(hint) ? `${label} ${given.get(hint)}` : [])),
    ...(minSizeGigabytes ? [`at least ${minSizeGigabytes} GiB`] : []),
    ...(rotational === undefined ? [] : [rotational ? 'rotating' : 'solid-state']),
  ];
  if (traits.length === 0) return deviceName ?? 'its only disk';
  return `${deviceName ?? 'the one disk that matches'} (${traits.join(', ')})`;
}

function byBmc(hints: RootDeviceHints, drives: Drive[]): string {
  if (drives.length === 0) return '';
  const listed = (some: Drive[]): string => someOf(some.map(describe));
  const fitting = drives.filter((drive) => mayMatch(drive, hints));
  // Behind a RAID controller, the host sees other disks than the BMC does.
  if (fitting.length === 0) return `, though its BMC lists none such, only ${listed(drives)}`;
  return `, by its BMC ${fitting.length > 1 ? 'among ' : ''}${listed(fitting)}`;
}

/** What the BMC does not know of a drive, such as its name in Linux, rules nothing out. */
function mayMatch({ bytes, model, serial, rotational }: Drive, hints: RootDeviceHints): boolean {
  const agrees = <T>(known: T | undefined, hint: T | undefined): boolean =>
    known === undefined || hint === undefined || known === hint;
  return (
    agrees(serial?.toLowerCase(), hints.serialNumber?.toLowerCase()) &&
    agrees(rotational, hints.rotational) &&
    (bytes ?? Number.POSITIVE_INFINITY) >= (hints.minSizeGigabytes ?? 0) * 2 ** 30 &&
    (model?.toLowerCase().includes(hints.model?.toLowerCase() ?? '') ?? true)
  );
}

function describe({ name, bytes, model, serial }: Drive): string {
  const traits = [bytes && `${Math.round(bytes / 1e9)} GB`, model, serial && `serial ${serial}`].filter(Boolean);
  return traits.length > 0 ? `${name} (${traits.join(', ')})` : name;
}

// How Kubernetes and ARM name disks and machines. ARM keeps the case of no ID, so each is put in lower case.
import type { Json } from '../../../base/json.ts';
import { azureDiskDriver } from '../../../spec/azure-integration.ts';
import type { DataDisks } from '../../data-disks.ts';
import { textAt } from '../arm/shapes.ts';

const inCompute = '/subscriptions/([^/]+)/resourcegroups/[^/]+/providers/microsoft\\.compute';
const managedDisk = new RegExp(`^${inCompute}/disks/[^/]+$`);
const singleMachine = new RegExp(`^${inCompute}/virtualmachines/[^/]+$`);
/** A disk's `managedBy` has the instance's name, `SET_3`, where its ID has the number alone. */
const instance = new RegExp(`^(${inCompute}/virtualmachinescalesets/[^/]+/virtualmachines/)(?:[^/]+_)?(\\d+)$`);

/** Nothing unless it is a managed disk. */
export function subscriptionOfDisk(disk: string): string | undefined {
  return managedDisk.exec(disk)?.[1];
}

export function machineId(text: string): string | undefined {
  const id = text.toLowerCase();
  return singleMachine.test(id) ? id : instance.test(id) ? id.replace(instance, '$1$3') : undefined;
}

export function isInstance(machine: string): boolean {
  return instance.test(machine);
}

export const diskNames: Pick<DataDisks, 'diskIn' | 'diskInUse' | 'machineOf'> = {
  diskIn(source: Json | undefined): string | undefined {
    const isOfDriver = textAt(source, 'csi', 'driver') === azureDiskDriver;
    return (isOfDriver ? textAt(source, 'csi', 'volumeHandle') : textAt(source, 'azureDisk', 'diskURI'))?.toLowerCase();
  },
  diskInUse(entry: string): string | undefined {
    const prefix = [`kubernetes.io/csi/${azureDiskDriver}^`, 'kubernetes.io/azure-disk/'].find((one) =>
      entry.startsWith(one),
    );
    return prefix && entry.slice(prefix.length).toLowerCase();
  },
  // The first cloud providers had one slash more.
  machineOf: (providerId: string): string | undefined => machineId(providerId.replace(/^azure:\/+/, '/')),
};

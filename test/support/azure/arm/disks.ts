// Managed disks, which are only records, and who holds them.
import { randomUUID } from 'node:crypto';
import { duplicateIn, groupOf, isWithin, nameOf, refuse, same } from './basics.ts';

const type = 'Microsoft.Compute/disks';
const disksOf = ({ properties: { storageProfile } }) => [storageProfile.osDisk, ...storageProfile.dataDisks];

function checkSize({ settings }, gigabytes) {
  if (gigabytes >= 1 && gigabytes <= (settings.isHub ? 1023 : 32767)) return;
  refuse(400, 'InvalidParameter', `The value '${gigabytes}' of parameter 'diskSizeGB' is out of range.`, {
    target: 'diskSizeGB',
  });
}

/** Checks a machine's disks and completes their entries. Gives the function that makes and attaches them. */
export function planDisks(state, machine, old) {
  const storage = machine.properties.storageProfile;
  const { size } = machine.inner;
  const before = old?.properties.storageProfile.dataDisks ?? [];
  storage.dataDisks = (storage.dataDisks ?? []).filter(({ toBeDetached }) => !toBeDetached);
  if (duplicateIn(storage.dataDisks.map(({ lun }) => String(lun)))) {
    refuse(400, 'InvalidParameter', 'Two data disks have the same LUN.', { target: 'dataDisk.lun' });
  }
  if (storage.dataDisks.length > size.maxDataDiskCount) {
    refuse(409, 'OperationNotAllowed', `A VM of this size may have ${size.maxDataDiskCount} data disks attached.`);
  }
  const disks = disksOf(machine).map((entry) => {
    const isSystem = entry === storage.osDisk;
    const isNew = entry.createOption !== 'Attach';
    const kept = isNew && before.find(({ lun, name }) => lun === entry.lun && same(name, entry.name ?? name));
    if (!isNew && !entry.managedDisk?.id)
      refuse(400, 'InvalidParameter', "Required parameter 'managedDisk.id' is missing.");
    const suffix = `${isSystem ? 'OsDisk_1' : `disk${entry.lun + 2}`}_${randomUUID().replaceAll('-', '')}`;
    const id =
      entry.managedDisk?.id ??
      kept?.managedDisk?.id ??
      `${groupOf(machine.id)}/providers/${type}/${entry.name ?? `${machine.name}_${suffix}`}`;
    if (!same(entry.name ?? nameOf(id), nameOf(id))) {
      refuse(
        409,
        'PropertyChangeNotAllowed',
        `Changing property '${isSystem ? 'osDisk' : 'dataDisk'}.name' is not allowed.`,
      );
    }
    const disk = state.get(id) ?? newDisk(state, machine, entry, id, isSystem);
    const holder = state.get(id)?.managedBy;
    if (state.get(id) && isNew && !same(holder, machine.id)) {
      refuse(409, 'Conflict', `Disk ${disk.name} already exists. Only CreateOption.Attach is supported.`);
    }
    if (holder && !same(holder, machine.id))
      refuse(409, 'OperationNotAllowed', `Disk ${disk.name} is attached to VM ${holder}.`);
    if (disk.sku.name.startsWith('Premium') && !/^Standard_([A-Z]+S\d|\w+\d[a-z]*s)/.test(size.name)) {
      const message = `Requested operation cannot be performed because storage account type '${disk.sku.name}' is not supported for VM size '${size.name}'.`;
      refuse(409, 'OperationNotAllowed', message);
    }
    Object.assign(entry, { name: disk.name, diskSizeGB: disk.properties.diskSizeGB, caching: entry.caching ?? 'None' });
    entry.managedDisk = { id: disk.id, storageAccountType: disk.sku.name };
    if (isSystem) entry.osType = 'Linux';
    else if (!state.settings.isHub) entry.toBeDetached = false;
    return disk;
  });
  return () => {
    for (const disk of disks) state.set(Object.assign(disk, { managedBy: machine.id }));
  };
}

function newDisk(state, { location, zones }, entry, id, isSystem) {
  const diskSizeGB = entry.diskSizeGB ?? (isSystem ? 30 : undefined);
  checkSize(state, diskSizeGB);
  if (isSystem && diskSizeGB < 30) refuse(409, 'OperationNotAllowed', "The disk is smaller than the image's 30 GB.");
  const creationData = { createOption: entry.createOption };
  return {
    ...{ id, name: nameOf(id), type, location, zones, inner: {} },
    sku: { name: entry.managedDisk?.storageAccountType ?? 'Standard_LRS' },
    properties: { diskSizeGB, creationData, provisioningState: 'Succeeded', ...(isSystem && { osType: 'Linux' }) },
  };
}

const heldBy = (state, { id }) => state.all('disks').filter(({ managedBy }) => same(managedBy, id));
const entryFor = (machine, disk) => disksOf(machine).find(({ managedDisk }) => same(managedDisk.id, disk.id));

/** A disk that was taken off the list is free only when that operation ends. */
export function finishDetaching(state, machine) {
  for (const disk of heldBy(state, machine)) if (!entryFor(machine, disk)) delete disk.managedBy;
}

/** A VM's disks outlive it unless they say otherwise. Those that were made with an instance go with it. */
export function releaseDisks(state, machine) {
  const isInstance = isWithin(machine.type, 'Microsoft.Compute/virtualMachineScaleSets');
  for (const disk of heldBy(state, machine)) {
    const { deleteOption, createOption = 'Attach' } = entryFor(machine, disk) ?? {};
    delete disk.managedBy;
    if (deleteOption === 'Delete' || (isInstance && createOption !== 'Attach'))
      state.resources.delete(disk.id.toLowerCase());
  }
}

export const diskKinds = [
  {
    type,
    created: 202,
    admit(state, wanted, old) {
      const { diskSizeGB, creationData } = wanted.properties;
      if (!creationData) refuse(400, 'InvalidParameter', "Required parameter 'creationData' is missing (null).");
      checkSize(state, diskSizeGB);
      if (diskSizeGB < old?.properties.diskSizeGB) refuse(400, 'BadRequest', 'A disk cannot be made smaller.');
      Object.assign(wanted, { sku: wanted.sku ?? { name: 'Standard_LRS' }, managedBy: old?.managedBy });
    },
    checkDelete(_, { name, managedBy }) {
      if (managedBy) refuse(409, 'OperationNotAllowed', `Disk ${name} is attached to VM ${managedBy}.`);
    },
    show(_, disk) {
      disk.properties.diskState = disk.managedBy ? 'Attached' : 'Unattached';
    },
  },
];

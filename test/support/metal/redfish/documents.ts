export const root = '/redfish/v1';
export const sessionsPath = `${root}/SessionService/Sessions`;
export const bootTargets = { Pxe: 'pxe', Cd: 'cd', Hdd: 'disk', BiosSetup: 'setup' };
export const bootChoices = {
  BootSourceOverrideEnabled: ['Disabled', 'Once', 'Continuous'],
  BootSourceOverrideTarget: ['None', ...Object.keys(bootTargets)],
  BootSourceOverrideMode: ['UEFI', 'Legacy'],
};
const Status = { State: 'Enabled', Health: 'OK' };

export function pathsOf(flavour) {
  const owners = { system: `${root}/${flavour.system}`, manager: `${root}/${flavour.manager}` };
  return { ...owners, media: `${owners[flavour.mediaOwner]}/VirtualMedia` };
}

function powerOf({ isOn, willBeOn }) {
  if (willBeOn === undefined) return isOn ? 'On' : 'Off';
  return willBeOn ? 'PoweringOn' : 'PoweringOff';
}

export function bootOf({ override, bootMode, idleBoot }) {
  return {
    BootSourceOverrideEnabled: override ? (override.isOnce ? 'Once' : 'Continuous') : 'Disabled',
    BootSourceOverrideTarget: Object.keys(bootTargets).find((key) => bootTargets[key] === override?.target) ?? 'None',
    ...(!override && idleBoot),
    BootSourceOverrideMode: bootMode,
  };
}

/** All that the service has now, by path. */
export function documentsOf({ host, flavour, sessions, otherMedia, hasMedia }) {
  const { system, manager, media } = pathsOf(flavour);
  const chassis = `${root}/Chassis/1`;
  const documents = new Map();
  const href = (path) => path + (flavour.linkEnd ?? '');
  const link = (path) => ({ '@odata.id': href(path) });
  function add(path, type, fields) {
    const [Name] = type.split('.');
    documents.set(path, {
      ...link(path),
      '@odata.type': `#${type}.${Name}`,
      Id: path.split('/').at(-1),
      Name,
      ...fields,
    });
    return link(path);
  }
  function collect(path, kind, Members) {
    add(path, `${kind}Collection`, { Id: undefined, 'Members@odata.count': Members.length, Members });
    return link(path);
  }

  function addSlot([id, MediaTypes]) {
    const path = `${media}/${id}`;
    const image = (MediaTypes.includes('CD') ? host.media : otherMedia.get(id)) ?? null;
    const action = (name) => [`#VirtualMedia.${name}`, { target: href(`${path}/Actions/VirtualMedia.${name}`) }];
    return add(path, 'VirtualMedia.v1_3_0', {
      ...{ MediaTypes, Image: image, ImageName: image?.split('/').at(-1) ?? null, Inserted: Boolean(image) },
      ...{ ConnectedVia: image ? 'URI' : 'NotConnected', WriteProtected: true },
      Actions: Object.fromEntries(['InsertMedia', 'EjectMedia'].map(action)),
    });
  }
  const slots = hasMedia && {
    VirtualMedia: collect(media, 'VirtualMedia', Object.entries(flavour.slots).map(addSlot)),
  };

  const ports = [host.spareMac, host.mac].map((mac, index) =>
    add(`${system}/EthernetInterfaces/NIC.${index + 1}`, 'EthernetInterface.v1_6_0', {
      ...{ MACAddress: mac.toUpperCase(), PermanentMACAddress: mac.toUpperCase(), Status },
      LinkStatus: mac === host.mac ? 'LinkUp' : 'LinkDown',
    }),
  );
  const Drives = host.disks.map((disk, index) =>
    add(`${system}/Storage/1/Drives/Disk.${index}`, 'Drive.v1_9_0', {
      ...{ Name: `Disk ${index}`, CapacityBytes: disk.bytes, SerialNumber: disk.serial, Status },
      ...{ Manufacturer: disk.vendor, Model: disk.model, MediaType: disk.rotational ? 'HDD' : 'SSD' },
      Identifiers: [{ DurableNameFormat: 'NAA', DurableName: disk.wwn.slice(2).toUpperCase() }],
    }),
  );
  const storage = add(`${system}/Storage/1`, 'Storage.v1_8_0', { Drives, Status });

  add(system, 'ComputerSystem.v1_13_0', {
    ...{ SystemType: 'Physical', Manufacturer: flavour.vendor, Model: 'Simulated Server', Status },
    ...{ SerialNumber: `SIM${host.number}`, PowerState: powerOf(host) },
    ProcessorSummary: { Count: 2, LogicalProcessorCount: 16 },
    MemorySummary: { TotalSystemMemoryGiB: 64 },
    Boot: {
      ...bootOf(host),
      'BootSourceOverrideTarget@Redfish.AllowableValues': bootChoices.BootSourceOverrideTarget,
    },
    EthernetInterfaces: collect(`${system}/EthernetInterfaces`, 'EthernetInterface', ports),
    Storage: collect(`${system}/Storage`, 'Storage', [storage]),
    ...(flavour.mediaOwner === 'system' && slots),
    Links: { ManagedBy: [link(manager)], Chassis: [link(chassis)] },
    Actions: {
      '#ComputerSystem.Reset': {
        target: href(`${system}/Actions/ComputerSystem.Reset`),
        'ResetType@Redfish.AllowableValues': flavour.resetTypes,
      },
    },
  });
  add(manager, 'Manager.v1_10_0', {
    ...{ ManagerType: 'BMC', FirmwareVersion: '1.00', Status },
    ...(flavour.mediaOwner === 'manager' && slots),
    Links: { ManagerForServers: [link(system)], ManagerForChassis: [link(chassis)] },
  });
  add(chassis, 'Chassis.v1_14_0', { ChassisType: 'RackMount', Links: { ComputerSystems: [link(system)] } });

  const opened = [...sessions.values()].map(({ path, UserName }) => add(path, 'Session.v1_3_0', { UserName }));
  const Sessions = collect(sessionsPath, 'Session', opened);
  add(root, 'ServiceRoot.v1_9_0', {
    ...{ '@odata.id': `${root}/`, Id: 'RootService', RedfishVersion: '1.11.0', Vendor: flavour.vendor },
    Systems: collect(`${root}/Systems`, 'ComputerSystem', [link(system)]),
    Managers: collect(`${root}/Managers`, 'Manager', [link(manager)]),
    Chassis: collect(`${root}/Chassis`, 'Chassis', [link(chassis)]),
    SessionService: add(`${root}/SessionService`, 'SessionService.v1_1_8', { ServiceEnabled: true, Sessions }),
    Links: { Sessions },
  });
  documents.set('/redfish', { v1: `${root}/` });
  return documents;
}

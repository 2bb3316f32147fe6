const disc = ['CD', 'DVD'];

/** How makers' services differ, as far as clients' authors have reported it. */
export const flavours = {
  plain: {
    vendor: 'Contoso',
    system: 'Systems/1',
    manager: 'Managers/BMC',
    mediaOwner: 'system',
    slots: { CD1: disc },
    resetTypes: ['On', 'ForceOff', 'GracefulShutdown', 'GracefulRestart', 'ForceRestart', 'ForceOn', 'PushPowerButton'],
    insertParameters: ['Image', 'Inserted', 'WriteProtected', 'TransferProtocolType', 'TransferMethod'],
    occupiedStatus: 409,
  },
  idrac: {
    vendor: 'Dell Inc.',
    scheme: 'idrac',
    system: 'Systems/System.Embedded.1',
    manager: 'Managers/iDRAC.Embedded.1',
    mediaOwner: 'manager',
    slots: { RemovableDisk: ['USBStick'], CD: disc },
    resetTypes: ['On', 'ForceOff', 'ForceRestart', 'GracefulShutdown', 'PushPowerButton', 'PowerCycle'],
    insertParameters: ['Image', 'Inserted', 'WriteProtected'],
    occupiedStatus: 500,
    refusesNoChange: true,
    imageName: /\.(iso|img)$/,
    needsRanges: true,
  },
  ilo: {
    vendor: 'HPE',
    system: 'Systems/1',
    manager: 'Managers/1',
    mediaOwner: 'manager',
    slots: { 1: ['Floppy', 'USBStick'], 2: disc },
    resetTypes: ['On', 'ForceOff', 'GracefulShutdown', 'ForceRestart', 'PushPowerButton'],
    insertParameters: ['Image'],
    occupiedStatus: 400,
    linkEnd: '/',
    needsIfMatch: true,
    saysSuccess: true,
    isBusyWhileStarting: true,
    needsRanges: true,
  },
};

// VMs and availability sets. A machine's `inner` has its size, customData, power, and counts of restarts and reimages.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { at, notSimulated, parentOf, refuse, same } from './basics.ts';
import { finishDetaching, planDisks, releaseDisks } from './disks.ts';
import { admitIdentity } from './identities.ts';
import { sizeNamed, takeCores, takeQuota } from './quota.ts';

const invalid = (target, message) => refuse(400, 'InvalidParameter', message, { target });
const reservedUsers = ['root', 'admin', 'administrator', 'user', 'test', 'guest', 'owner', 'backup', 'console', 'sys'];
const fixed = [
  ...['osProfile.computerName', 'osProfile.adminUsername', 'osProfile.linuxConfiguration.ssh.publicKeys'],
  'storageProfile.imageReference',
];

export const refuseChange = (target) =>
  refuse(409, 'PropertyChangeNotAllowed', `Changing property '${target}' is not allowed.`, { target });

/** Checks what a VM and a scale set's model have in common, and takes the secrets out. Gives the customData. */
export function admitProfile({ settings }, { osProfile, storageProfile }) {
  if (!osProfile) invalid('osProfile', "Required parameter 'osProfile' is missing (null).");
  if (!storageProfile?.imageReference)
    invalid('imageReference', "Required parameter 'imageReference' is missing (null).");
  if (osProfile.windowsConfiguration) notSimulated('Windows');
  const { adminUsername, adminPassword, customData, linuxConfiguration } = osProfile;
  if (!adminUsername || reservedUsers.includes(adminUsername))
    invalid('adminUsername', 'The Admin Username is not allowed.');
  const keys = linuxConfiguration?.ssh?.publicKeys ?? [];
  if (keys.length === 0 && !adminPassword)
    invalid('linuxConfiguration', 'Authentication needs an SSH key or a password.');
  const home = `/home/${adminUsername}/.ssh/authorized_keys`;
  for (const { path, keyData } of keys) {
    const target = 'linuxConfiguration.ssh.publicKeys';
    if (path !== home) invalid(`${target}.path`, `The destination path for SSH public keys is limited to ${home}.`);
    if (!/^ssh-(rsa|ed25519) AAAA\S+/.test(keyData))
      invalid(`${target}.keyData`, `The value of ${target}.keyData is invalid.`);
  }
  if (
    customData &&
    (customData.length > 87_380 || Buffer.from(customData, 'base64').toString('base64') !== customData)
  ) {
    invalid(
      'customData',
      'Custom data in OSProfile must be in Base64 encoding and with a maximum length of 87380 characters.',
    );
  }
  const { id, publisher, offer, sku, version } = storageProfile.imageReference;
  const isIt = (urn) =>
    same(version === 'latest' ? urn.replace(/[^:]*$/, version) : urn, [publisher, offer, sku, version].join(':'));
  if (!id && !settings.images.some(isIt)) {
    const message = `The platform image '${publisher}:${offer}:${sku}:${version}' is not available.`;
    refuse(404, 'PlatformImageNotFound', message, { target: 'imageReference' });
  }
  storageProfile.osDisk ??= { createOption: 'FromImage' };
  delete osProfile.customData;
  delete osProfile.adminPassword;
  return customData;
}

export const interfacesOfMachine = (state, { properties }) =>
  properties.networkProfile.networkInterfaces.map(({ id }) => state.get(id));

function checkPlacement(state, wanted) {
  const { id, zones, properties } = wanted;
  if (zones?.length > 0 && properties.availabilitySet)
    invalid('zones', 'A VM cannot have a zone and an availability set.');
  if (properties.availabilitySet && state.get(properties.availabilitySet.id).sku?.name !== 'Aligned') {
    refuse(409, 'OperationNotAllowed', "A VM with managed disks needs an availability set with the sku 'Aligned'.");
  }
  if (!properties.networkProfile?.networkInterfaces?.length)
    invalid('networkProfile', 'A VM needs a network interface.');
  const poolsOf = (machine) =>
    interfacesOfMachine(state, machine)
      .flatMap((nic) => nic.properties.ipConfigurations)
      .flatMap((one) => one.properties.loadBalancerBackendAddressPools ?? [])
      .map((pool) => pool.id.toLowerCase());
  for (const nic of interfacesOfMachine(state, wanted)) {
    const user = state.usersOf(nic.id).find((one) => !same(one.id, id));
    if (user) refuse(400, 'NicInUse', `Network Interface ${nic.id} is used by existing resource ${user.id}.`);
  }
  for (const pool of poolsOf(wanted).filter((one) => state.get(parentOf(one)).sku.name === 'Basic')) {
    const isApart = (one) => !same(one.properties.availabilitySet?.id, properties.availabilitySet?.id);
    if (state.all('virtualMachines').some((one) => !same(one.id, id) && isApart(one) && poolsOf(one).includes(pool))) {
      const message = `The members of ${pool}, whose load balancer is Basic, must be in one availability set.`;
      refuse(400, 'NetworkInterfaceAndLoadBalancerAreInDifferentAvailabilitySets', message);
    }
  }
}

function admit(state, wanted, old) {
  const { properties, inner } = wanted;
  const customData = admitProfile(state, properties);
  if (!/^[a-z\d][a-z\d.-]{0,63}$/i.test(properties.osProfile.computerName ?? '')) {
    invalid('computerName', 'The Linux host name is missing, too long, or has characters that it may not.');
  }
  if (old) {
    if (customData && customData !== inner.customData) refuseChange('osProfile.customData');
    for (const path of fixed)
      if (!isDeepStrictEqual(at(properties, path), at(old.properties, path))) refuseChange(path);
    if (!same(properties.availabilitySet?.id ?? '', old.properties.availabilitySet?.id ?? ''))
      refuseChange('availabilitySet.id');
  }
  checkPlacement(state, wanted);
  const size = sizeNamed(state, properties.hardwareProfile?.vmSize, 'vmSize');
  takeCores(state, size, 1, inner.size);
  Object.assign(inner, { size, customData: inner.customData ?? customData });
  admitIdentity(state, wanted, old);
  planDisks(state, wanted, old)();
  properties.vmId = old?.properties.vmId ?? randomUUID();
}

export function showInstanceView(_, { properties }, { inner, expand }) {
  if (!same(expand, 'instanceView')) return;
  const codes = [
    `ProvisioningState/${properties.provisioningState.toLowerCase()}`,
    `PowerState/${inner.power ?? 'starting'}`,
  ];
  const statuses = codes.map((code) => ({ code, level: 'Info' }));
  properties.instanceView = { computerName: properties.osProfile.computerName, statuses };
}

export function finishMachine(state, machine) {
  machine.inner.power ??= 'running';
  finishDetaching(state, machine);
}

/** What each action does to a machine's `inner`. */
export const powerActions = {
  start: () => ({ power: 'running' }),
  poweroff: () => ({ power: 'stopped' }),
  deallocate: () => ({ power: 'deallocated' }),
  restart: ({ restarts = 0 }) => ({ restarts: restarts + 1 }),
};

export const actionsOf = (changes) =>
  Object.fromEntries(
    Object.entries(changes).map(([verb, change]) => [
      verb,
      () =>
        (_, { inner }) =>
          Object.assign(inner, change(inner)),
    ]),
  );

const shouted = (id) => id.replace(/[^/]+$/, (name) => name.toUpperCase());

export const machineKinds = [
  {
    type: 'Microsoft.Compute/virtualMachines',
    names: /^[a-z\d]([-\w.]{0,62}\w)?$/i,
    admit,
    finish: finishMachine,
    actions: actionsOf(powerActions),
    show(state, machine, more) {
      showInstanceView(state, machine, more);
      // As Azure does, to the grief of those who compare ids.
      if (machine.properties.availabilitySet)
        machine.properties.availabilitySet.id = shouted(machine.properties.availabilitySet.id);
    },
    release(state, machine) {
      releaseDisks(state, machine);
      for (const { id, properties } of machine.properties.networkProfile.networkInterfaces) {
        if (properties?.deleteOption === 'Delete') state.resources.delete(id.toLowerCase());
      }
    },
  },
  {
    type: 'Microsoft.Compute/availabilitySets',
    atOnce: true,
    created: 200,
    shown: ['virtualMachines'],
    inUse: { self: [409, 'OperationNotAllowed'] },
    admit(state, { properties }, old) {
      const domains = properties.platformFaultDomainCount;
      if (domains > 3)
        invalid('platformFaultDomainCount', `The fault domain count ${domains} must fall in the range 1 to 3.`);
      if (old && old.properties.platformFaultDomainCount !== domains) refuseChange('platformFaultDomainCount');
      if (!old) takeQuota(state, 'availabilitySets');
    },
    show(state, { id, properties }) {
      properties.virtualMachines = state.usersOf(id).map((machine) => ({ id: shouted(machine.id) }));
    },
  },
  { type: 'Microsoft.Compute/images' },
];

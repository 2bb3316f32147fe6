import { digestOf } from '../../../base/digest.ts';
import type { ApiProfile } from '../cloud/profiles.ts';
import { poolsOf } from './balancers.ts';
import type { GroupLayout, Layout, MachineLayout } from './layout.ts';
import * as parts from './machine-parts.ts';
import * as named from './names.ts';
import { privateAddress, subnetLink } from './network.ts';
import { type Fields, linkTo, Open, type Resource, unlessEmpty } from './resource.ts';

export function groupResources(layout: Layout, group: GroupLayout, profile: ApiProfile): Resource[] {
  const tags = { ...group.machine.tags, [named.groupTag]: group.name };
  if (group.scaleSet) return [scaleSet(layout, group, group.scaleSet, profile, tags)];
  const machines = group.machines.flatMap((machine) =>
    machineResources(layout, group, machine, profile).map((resource) => ({
      ...resource,
      body: { tags: { ...tags, [named.machineTag]: machine.name }, ...resource.body },
    })),
  );
  if (group.machine.zones.length > 0) return machines;
  const { faultDomains = 2, updateDomains = 3, proximityPlacementGroupId } = group.machine;
  const properties = {
    platformFaultDomainCount: faultDomains,
    platformUpdateDomainCount: updateDomains,
    proximityPlacementGroup: parts.byId(proximityPlacementGroupId),
  };
  const name = named.resourceNames(layout.azure).availabilitySet(group.name);
  return [{ kind: 'availability-set', name, body: { tags, sku: { name: 'Aligned' }, properties } }, ...machines];
}

function machineResources(layout: Layout, group: GroupLayout, one: MachineLayout, profile: ApiProfile): Resource[] {
  const { machine, role } = group;
  const names = named.resourceNames(layout.azure);
  const zone = machine.zones[one.index % machine.zones.length];
  const zones = zone ? [zone] : undefined;
  const disks = [
    ...(machine.etcdDisk ? [{ ...machine.etcdDisk, name: named.etcdDiskName(one.name) }] : []),
    ...machine.dataDisks.map((disk, index) => ({ ...disk, name: named.dataDiskName(one.name, index) })),
  ];
  const { diskEncryptionSetId } = machine;
  const diskResources = disks.map(({ name, sizeGB }): Resource => {
    const encryption = diskEncryptionSetId
      ? { type: 'EncryptionAtRestWithCustomerKey', diskEncryptionSetId }
      : undefined;
    const properties = { creationData: { createOption: 'Empty' }, diskSizeGB: sizeGB, encryption };
    return { kind: 'disk', name, body: { sku: { name: parts.diskSku(machine) }, zones, properties } };
  });
  const dataDisks = disks.map(({ name, caching = 'None' }, lun) => ({
    lun,
    name,
    caching,
    createOption: 'Attach',
    managedDisk: linkTo('disk', name),
  }));
  // Any pod can use its node's identity, so workers get none.
  const userAssignedIdentities = new Open({ is: 'identities', of: { kind: 'identity', name: names.identity } });
  const hasIdentity = layout.azure.identity.managed && role === 'control-plane';
  const properties = {
    availabilitySet: zone ? undefined : linkTo('availability-set', names.availabilitySet(group.name)),
    hardwareProfile: { vmSize: machine.size },
    osProfile: { computerName: one.name, ...parts.osProfile(layout, one.name, one.userData) },
    storageProfile: {
      imageReference: parts.imageReference(machine, profile),
      osDisk: { name: named.osDiskName(one.name), ...parts.osDisk(machine) },
      dataDisks: unlessEmpty(dataDisks),
    },
    networkProfile: { networkInterfaces: [linkTo('interface', named.interfaceName(one.name))] },
    securityProfile: parts.securityProfile(machine),
    ...parts.placement(machine),
  };
  const identity = hasIdentity ? { type: 'UserAssigned', userAssignedIdentities } : undefined;
  return [
    networkInterface(layout, group, one, profile),
    ...diskResources,
    { kind: 'machine', name: one.name, body: { zones, identity, properties } },
  ];
}

function networkInterface(
  layout: Layout,
  group: GroupLayout,
  { name, address }: MachineLayout,
  profile: ApiProfile,
): Resource {
  const { apiBalancer } = named.resourceNames(layout.azure);
  const hasSshPort = group.role === 'control-plane' && !layout.azure.private;
  const sshRule = linkTo('balancer', apiBalancer, ['inboundNatRules', named.sshRuleName(name)]);
  const configuration = {
    primary: true,
    subnet: subnetLink(layout, group),
    ...privateAddress(address),
    loadBalancerBackendAddressPools: unlessEmpty(poolsOf(layout, group, profile)),
    loadBalancerInboundNatRules: hasSshPort ? [sshRule] : undefined,
  };
  const ipConfigurations = [{ name: 'ipconfig1', properties: configuration }];
  const properties = { ...parts.interfaceSettings(layout, group), ipConfigurations };
  return { kind: 'interface', name: named.interfaceName(name), body: { properties } };
}

function scaleSet(
  layout: Layout,
  group: GroupLayout,
  { capacity, userData }: NonNullable<GroupLayout['scaleSet']>,
  profile: ApiProfile,
  tags: Fields,
): Resource {
  const { machine } = group;
  const { spot } = machine;
  const name = named.resourceNames(layout.azure).scaleSet(group.name);
  const configuration = {
    primary: true,
    subnet: subnetLink(layout, group),
    loadBalancerBackendAddressPools: unlessEmpty(poolsOf(layout, group, profile)),
    publicIPAddressConfiguration: machine.publicAddresses ? { name: 'public' } : undefined,
  };
  const ipConfigurations = [{ name: 'ipconfig1', properties: configuration }];
  const dataDisks = machine.dataDisks.map(({ sizeGB, caching = 'None' }, lun) => ({
    lun,
    caching,
    createOption: 'Empty',
    diskSizeGB: sizeGB,
    managedDisk: parts.managedDisk(machine),
  }));
  const virtualMachineProfile = {
    // The cloud controller finds an instance's scale set by the start of its host name.
    osProfile: { computerNamePrefix: name, ...parts.osProfile(layout, name, userData) },
    storageProfile: {
      imageReference: parts.imageReference(machine, profile),
      osDisk: parts.osDisk(machine),
      dataDisks: unlessEmpty(dataDisks),
    },
    networkProfile: {
      networkInterfaceConfigurations: [
        { name: 'nic', properties: { primary: true, ...parts.interfaceSettings(layout, group), ipConfigurations } },
      ],
    },
    securityProfile: parts.securityProfile(machine),
    ...(spot && { priority: 'Spot', evictionPolicy: spot.evictionPolicy, billingProfile: { maxPrice: spot.maxPrice } }),
  };
  const properties = {
    // Spare instances would join the cluster and then vanish.
    overprovision: false,
    upgradePolicy: { mode: 'Manual' },
    singlePlacementGroup: machine.singlePlacementGroup,
    platformFaultDomainCount: machine.faultDomains,
    ...parts.placement(machine),
    virtualMachineProfile,
  };
  const body = {
    tags: { ...tags, [named.userDataTag]: digestOf(userData) },
    sku: { name: machine.size, tier: 'Standard', capacity },
    zones: unlessEmpty(machine.zones),
    properties,
  };
  return { kind: 'scale-set', name, body };
}

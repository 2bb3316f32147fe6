import type { ApiProfile, Capability } from './profiles.ts';

const words = (text: string): string[] => text.trim().split(/\s+/);

const envelope = words('id location name properties sku tags');

/** The fields that slipway may write on any cloud, by provider. The tests hold them to the oldest profile's schemas. */
export const commonFields: Readonly<Record<string, readonly string[]>> = {
  'microsoft.authorization': words('principalId roleDefinitionId'),
  'microsoft.compute': words(`
    adminUsername availabilitySet caching capacity computerName computerNamePrefix createOption creationData customData
    dataDisks disablePasswordAuthentication diskSizeGB dnsServers dnsSettings enableIPForwarding hardwareProfile
    imageReference ipConfigurations keyData linuxConfiguration loadBalancerBackendAddressPools lun managedDisk mode
    networkInterfaceConfigurations networkInterfaces networkProfile networkSecurityGroup offer osDisk osProfile
    overprovision path platformFaultDomainCount platformUpdateDomainCount primary publicIPAddressConfiguration
    publicKeys publisher singlePlacementGroup ssh storageAccountType storageProfile subnet tier upgradePolicy version
    virtualMachineProfile vmSize writeAcceleratorEnabled`),
  'microsoft.network': words(`
    access addressPrefix addressPrefixes addressSpace backendAddressPool backendAddressPools backendPort
    destinationAddressPrefix destinationPortRange dhcpOptions direction dnsServers dnsSettings domainNameLabel
    enableIPForwarding frontendIPConfiguration frontendIPConfigurations frontendPort idleTimeoutInMinutes inboundNatRules
    intervalInSeconds ipConfigurations loadBalancerBackendAddressPools loadBalancerInboundNatRules loadBalancingRules
    networkSecurityGroup nextHopIpAddress nextHopType numberOfProbes port primary priority privateIPAddress
    privateIPAllocationMethod probe probes protocol publicIPAddress publicIPAllocationMethod requestPath routeTable routes
    securityRules sourceAddressPrefix sourcePortRange subnet subnets`),
};

/** The fields that only a cloud with the capability takes. */
const fieldsOf: Partial<Record<Capability, readonly string[]>> = {
  acceleratedNetworking: ['enableAcceleratedNetworking'],
  deleteOption: ['deleteOption'],
  diskEncryption: words('diskEncryptionSet diskEncryptionSetId encryption encryptionAtHost securityProfile type'),
  ephemeralDisks: ['diffDiskSettings', 'option'],
  forceDetach: ['detachOption'],
  managedIdentity: ['identity', 'type', 'userAssignedIdentities'],
  proximityGroups: ['proximityPlacementGroup'],
  spot: ['billingProfile', 'evictionPolicy', 'maxPrice', 'priority'],
  standardBalancer: ['disableOutboundSnat', 'enableTcpReset', 'outboundRules'],
  toBeDetached: ['toBeDetached'],
  ultraDisks: ['additionalCapabilities', 'ultraSSDEnabled'],
  zones: ['zones'],
};

/** These are rejected even as `false` or empty, and even if the cloud itself has just sent them. */
const neverEchoed: readonly Capability[] = ['toBeDetached', 'forceDetach', 'deleteOption', 'zones'];

export function writableFields(profile: ApiProfile, type: string): Set<string> {
  const provider = type.toLowerCase().replace(/\/.*/, '');
  const capabilities = new Map(Object.entries(profile.capabilities));
  const optional = Object.entries(fieldsOf).flatMap(([name, fields]) => (capabilities.get(name) ? fields : []));
  return new Set([...envelope, ...(commonFields[provider] ?? []), ...optional]);
}

export function rejectedFields(profile: ApiProfile): Set<string> {
  return new Set(neverEchoed.flatMap((name) => (profile.capabilities[name] ? [] : (fieldsOf[name] ?? []))));
}

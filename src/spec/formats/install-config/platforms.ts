import * as z from 'zod';
import type { Platform } from '../../providers.ts';
import * as field from '../fields.ts';
import { machineAddress } from '../networking.ts';

export const text = z.string().optional();
export const anything = field.json.optional();
const texts = z.array(z.string()).optional();
const tags = z.record(z.string(), z.string()).optional();

export function anyOf(names: string[]): Record<string, typeof anything> {
  return Object.fromEntries(names.map((name) => [name, anything]));
}

/** Platforms gain settings with every release, so unknown ones are kept. Those in `unchecked` only get their spelling. */
function settings(checked: z.ZodRawShape, unchecked = ''): z.ZodOptional<z.ZodObject> {
  const others = anyOf(unchecked.match(/\S+/g) ?? []);
  return z
    .object({ ...checked, ...others })
    .catchall(field.json)
    .optional();
}

function listOf(item: z.ZodOptional<z.ZodObject>): z.ZodType {
  return z.array(item.unwrap()).optional();
}

/** What a pool says of its machines. */
export const machineSchemas = {
  none: z.strictObject({}).optional(),
  baremetal: z.strictObject({}).optional(),
  vsphere: settings({ osDisk: settings({}, 'diskSizeGB'), zones: texts }, 'cpus coresPerSocket memoryMB dataDisks'),
  aws: settings(
    { type: text, zones: texts, rootVolume: settings({}, 'iops size type throughput kmsKeyARN') },
    'amiID metadataService iamRole iamProfile additionalSecurityGroupIDs cpuOptions',
  ),
  azure: settings(
    { type: text, zones: texts, osDisk: settings({}, 'diskSizeGB diskType diskEncryptionSet securityProfile') },
    'encryptionAtHost ultraSSDCapability vmNetworkingType osImage settings identity bootDiagnostics dataDisks',
  ),
  gcp: settings(
    { type: text, zones: texts, osDisk: settings({}, 'diskType diskSizeGB encryptionKey') },
    'osImage tags secureBoot onHostMaintenance confidentialCompute serviceAccount',
  ),
} satisfies Record<Platform, z.ZodType>;

const virtualAddresses = {
  apiVIP: machineAddress.optional(),
  apiVIPs: z.array(machineAddress).optional(),
  ingressVIP: machineAddress.optional(),
  ingressVIPs: z.array(machineAddress).optional(),
  loadBalancer: settings({ type: z.enum(['OpenShiftManagedDefault', 'UserManaged']).optional() }),
};

/** A hint that was overlooked could have another disk erased, so an unknown one is an error. */
const rootDeviceHints = z.strictObject(
  anyOf(
    `deviceName hctl model vendor serialNumber minSizeGigabytes wwn wwnWithExtension wwnVendorExtension rotational`.split(
      ' ',
    ),
  ),
);

const metalHost = settings(
  {
    name: text,
    role: z.enum(['master', 'worker', 'arbiter']).optional(),
    bmc: settings(
      { address: text, username: text, password: text },
      'disableCertificateVerification passwordFile passwordVariable caFile',
    ),
    bootMACAddress: text,
    rootDeviceHints: rootDeviceHints.optional(),
  },
  'hardwareProfile bootMode networkConfig',
);

const failureDomain = settings(
  {
    name: text,
    region: text,
    zone: text,
    server: text,
    topology: settings(
      { datacenter: text, computeCluster: text, datastore: text, networks: texts },
      'resourcePool folder template tagIDs hostGroup',
    ),
  },
  'regionType zoneType',
);

const clouds = ['AzurePublicCloud', 'AzureUSGovernmentCloud', 'AzureChinaCloud', 'AzureGermanCloud', 'AzureStackCloud'];

export const platformSchemas = {
  none: z.strictObject({}).optional(),
  baremetal: settings(
    { ...virtualAddresses, hosts: listOf(metalHost), defaultMachinePlatform: machineSchemas.baremetal },
    `libvirtURI clusterProvisioningIP provisioningHostIP bootstrapProvisioningIP externalBridge externalMACAddress
     provisioningNetwork provisioningBridge provisioningMACAddress provisioningNetworkInterface provisioningNetworkCIDR
     provisioningDHCPExternal provisioningDHCPRange bootstrapOSImage clusterOSImage bootstrapExternalStaticIP
     bootstrapExternalStaticGateway bootstrapExternalStaticDNS additionalNTPServers dnsVIP bmcVerifyCA
     osImage bootServer`,
  ),
  vsphere: settings(
    {
      ...virtualAddresses,
      vCenter: text,
      username: text,
      password: text,
      datacenter: text,
      defaultDatastore: text,
      vcenters: listOf(settings({ server: text, user: text, password: text, datacenters: texts }, 'port thumbprint')),
      failureDomains: listOf(failureDomain),
      defaultMachinePlatform: machineSchemas.vsphere,
    },
    'folder cluster resourcePool network clusterOSImage diskType hosts nodeNetworking template caFile thumbprint',
  ),
  aws: settings(
    {
      region: text,
      subnets: texts,
      vpc: settings({ subnets: listOf(settings({ id: text }, 'roles')) }),
      hostedZone: text,
      hostedZoneRole: text,
      userTags: tags,
      defaultMachinePlatform: machineSchemas.aws,
    },
    `amiID serviceEndpoints propagateUserTags experimentalPropagateUserTags lbType preserveBootstrapIgnition
     bestEffortDeleteIgnition publicIpv4Pool userProvisionedDNS`,
  ),
  azure: settings(
    {
      region: text,
      cloudName: z.enum(clouds).optional(),
      armEndpoint: text,
      outboundType: z.enum(['Loadbalancer', 'NatGateway', 'NATGatewaySingleZone', 'UserDefinedRouting']).optional(),
      baseDomainResourceGroupName: text,
      resourceGroupName: text,
      networkResourceGroupName: text,
      virtualNetwork: text,
      controlPlaneSubnet: text,
      computeSubnet: text,
      userTags: tags,
      defaultMachinePlatform: machineSchemas.azure,
    },
    'clusterOSImage customerManagedKey userProvisionedDNS',
  ),
  gcp: settings(
    {
      projectID: text,
      region: text,
      network: text,
      networkProjectID: text,
      controlPlaneSubnet: text,
      computeSubnet: text,
      defaultMachinePlatform: machineSchemas.gcp,
    },
    'licenses userLabels userTags userProvisionedDNS serviceEndpoints',
  ),
} satisfies Record<Platform, z.ZodType>;

export const otherPlatforms = [
  'alibabacloud',
  'external',
  'ibmcloud',
  'kubevirt',
  'libvirt',
  'nutanix',
  'openstack',
  'ovirt',
  'powervc',
  'powervs',
];

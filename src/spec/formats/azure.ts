import * as z from 'zod';
import * as azure from '../azure-rules.ts';
import { containerImage } from '../cloud-rules.ts';
import * as rules from '../rules.ts';
import * as siteRules from '../site-rules.ts';
import * as field from './fields.ts';
import { machineAddress, range } from './networking.ts';

export const azureClouds = [
  'AzurePublicCloud',
  'AzureUSGovernmentCloud',
  'AzureChinaCloud',
  'AzureGermanCloud',
  'AzureStackCloud',
] as const;

const name = field.text('invalid-name', azure.name);
const groupName = field.text('invalid-name', azure.resourceGroup);
const url = field.text('invalid-url', azure.endpoint).optional();
const suffix = field.text('invalid-name', (text) => rules.dnsDomain(text.toLowerCase())).optional();
const file = field.text('invalid-path', rules.hostPath).optional();
const image = field.text('invalid-image', containerImage).optional();
const toggle = z.boolean().optional();
const whole = (least: number, most: number): z.ZodNumber => field.wholeNumber('invalid-value', least, most);
const count = whole(0, 1_000_000).optional();
const amount = z.number().min(0).optional();
const id = (provider: string, ...types: string[]): z.ZodString =>
  field.text('invalid-id', azure.resourceId(provider, ...types));
const tags = z.record(field.text('invalid-tag', azure.tagName), field.text('invalid-tag', azure.tagValue)).prefault({});

const endpoints = z.strictObject({
  resourceManagerEndpoint: url.describe('Azure Resource Manager.'),
  activeDirectoryEndpoint: url.describe('Where to sign in.'),
  serviceManagementEndpoint: url.describe('The audience of tokens, unless tokenAudience is given.'),
  tokenAudience: url.describe('The audience of tokens.'),
  graphEndpoint: url.describe('For the cloud controller.'),
  galleryEndpoint: url.describe('For the cloud controller.'),
  keyVaultEndpoint: url.describe('For the cloud controller.'),
  storageEndpointSuffix: suffix.describe('The domain of storage accounts.'),
  keyVaultDNSSuffix: suffix.describe('The domain of key vaults.'),
  resourceManagerVMDNSSuffix: suffix.describe('The domain of public addresses.'),
});

const cloud = z.strictObject({
  name: z
    .enum(azureClouds)
    .default('AzurePublicCloud')
    .describe('AzureStackCloud is any cloud with endpoints of its own, whatever it calls itself.'),
  portalUrl: url.describe('Of a Hub, as https://portal.<location>.<domain>/. Its endpoints are discovered from this.'),
  endpoints: endpoints.prefault({}).describe('In place of those that are known or discovered.'),
  identitySystem: z.enum(['entra', 'adfs']).optional().describe('By default what the sign-in endpoint shows.'),
  rootCertificates: field
    .text('invalid-certificate', siteRules.trustBundle)
    .optional()
    .describe("The authorities of the cloud's endpoints, in PEM, for slipway and the nodes to trust."),
  apiProfile: name.optional().describe("The API profile that requests are built from. By default the cloud's."),
  apiVersions: z
    .record(z.string(), field.text('invalid-value', azure.apiVersion))
    .prefault({})
    .describe("In place of the profile's, by resource type, such as Microsoft.Compute/disks."),
  capabilities: z.record(z.string(), z.boolean()).prefault({}).describe("In place of the profile's, by name."),
});

const identity = z.strictObject({
  managed: z
    .boolean()
    .default(false)
    .describe('The control planes get a managed identity, and need no service principal.'),
  userAssigned: name.optional().describe('The name of that identity. By default <dnsPrefix>-identity.'),
  clientId: name.optional().describe('Of the service principal. By default AZURE_CLIENT_ID.'),
  clientSecret: z.string().optional().describe('Its secret. By default AZURE_CLIENT_SECRET.'),
  certificateFile: file.describe('Its certificate in PEM, in place of a secret.'),
  privateKeyFile: file.describe("The certificate's key, if that file does not hold it."),
});

const loadBalancer = z.strictObject({
  sku: z.enum(['Basic', 'Standard']).optional().describe("By default the API profile's."),
  outboundAddresses: whole(1, 16).optional().describe('How many public addresses a Standard balancer goes out by.'),
  outboundIdleMinutes: whole(4, 120).optional().describe('After which a Standard balancer drops an idle connection.'),
});

/** Under the names that `azure.json` has for them. */
const cloudProvider = z.strictObject({
  cloudProviderBackoff: toggle.describe('Whether the controller tries a failed call again.'),
  cloudProviderBackoffMode: name.optional().describe('How it does so: default or v2.'),
  cloudProviderBackoffRetries: count.describe('How many times.'),
  cloudProviderBackoffDuration: count.describe('The first wait, in seconds.'),
  cloudProviderBackoffExponent: amount.describe('By what each wait is multiplied.'),
  cloudProviderBackoffJitter: amount.describe('The share of a wait that may be added at random.'),
  cloudProviderRateLimit: toggle.describe('Whether the controller limits its own calls.'),
  cloudProviderRateLimitQPS: amount.describe('Reads a second.'),
  cloudProviderRateLimitQPSWrite: amount.describe('Writes a second.'),
  cloudProviderRateLimitBucket: count.describe('The largest burst of reads.'),
  cloudProviderRateLimitBucketWrite: count.describe('The largest burst of writes.'),
  useInstanceMetadata: toggle.describe(
    'Whether nodes are set up from the metadata service. By default true, but not on a Hub.',
  ),
  disableOutboundSNAT: toggle.describe("Keeps a Standard balancer's rules from also serving as the way out."),
  excludeMasterFromStandardLB: toggle.describe("Keeps the control planes out of Services' Standard balancers."),
  maximumLoadBalancerRuleCount: count.describe('The most rules that a balancer gets.'),
  tags: z.string().optional().describe('For what the controller makes, as in a=b,c=d.'),
});

const addons = z.strictObject({
  cloudController: z
    .strictObject({
      image: image.describe('In place of the pinned one.'),
      flags: field.flags.prefault({}).describe('Flags for the cloud controller manager.'),
    })
    .prefault({})
    .describe('Sets up nodes, routes and balancers.'),
  diskDriver: z
    .strictObject({ enabled: z.boolean().default(true).describe('Whether it is installed.') })
    .prefault({})
    .describe('The CSI driver for managed disks.'),
});

export const azureSchema = z.strictObject({
  cloud: cloud.prefault({}).describe('Which Azure.'),
  subscriptionId: name.optional().describe('By default AZURE_SUBSCRIPTION_ID.'),
  tenantId: name.optional().describe("By default AZURE_TENANT_ID, or the subscription's."),
  location: field.text('invalid-name', azure.location).optional().describe('Such as westeurope. A create needs it.'),
  resourceGroup: groupName.optional().describe('Made if it does not exist. By default the DNS prefix.'),
  dnsPrefix: field
    .text('invalid-name', azure.dnsPrefix)
    .optional()
    .describe("The first label of the API's DNS name. By default the cluster's name."),
  signIn: z
    .enum(['auto', 'cli', 'device', 'managedIdentity'])
    .default('auto')
    .describe(
      "auto tries the AZURE_ variables, the cluster's service principal, a workload identity, then Azure's CLI.",
    ),
  identity: identity.prefault({}).describe('As whom the cluster itself calls Azure.'),
  adminUser: field.text('invalid-name', azure.userName).default('azureuser').describe('Whom sshKeys log in as.'),
  addressSpace: range.optional().describe('Of the virtual network. By default networking.nodeSubnet.'),
  dnsServers: z.array(machineAddress).prefault([]).describe("For the machines, in place of Azure's."),
  podNetwork: z
    .enum(['routed', 'overlay'])
    .default('routed')
    .describe(
      "Pods reach other nodes by the network's route table, or through a tunnel. In a subnet of your own, always through a tunnel.",
    ),
  private: z.boolean().default(false).describe('The API gets no public address.'),
  loadBalancer: loadBalancer.prefault({}).describe("The cluster's balancers."),
  cloudProvider: cloudProvider.prefault({}).describe('Settings for azure.json, under its names.'),
  addons: addons.prefault({}).describe('What ties Kubernetes to Azure.'),
  tags: tags.describe('For every resource that slipway makes.'),
});

const caching = z.enum(['None', 'ReadOnly', 'ReadWrite']).optional().describe("The host's cache for it.");
const disk = z.strictObject({ sizeGB: whole(1, 32767).describe('Its size.'), caching });

export const azureMachineSchema = z.strictObject({
  size: name
    .default('Standard_D2_v2')
    .describe('The size of each virtual machine. It may [imply `devices`](devices.md#sizes).'),
  os: z.enum(['linux', 'windows']).default('linux').describe('slipway makes no Windows nodes, and refuses to.'),
  image: z
    .strictObject({
      publisher: name.describe('Such as Canonical.'),
      offer: name.describe("One of the publisher's offers."),
      sku: name.describe("One of the offer's SKUs."),
      version: name.default('latest').describe("One of the SKU's versions."),
    })
    .optional()
    .describe("From the marketplace. By default the API profile's."),
  customImage: z
    .strictObject({
      name: name.describe("The image's name."),
      resourceGroup: groupName.describe('The group that it lies in.'),
      subscriptionId: name.optional().describe("By default the cluster's."),
      gallery: name.optional().describe('The gallery that it is in, if any.'),
      version: name.optional().describe('Its version in that gallery.'),
    })
    .optional()
    .describe('A managed image or one in a gallery, in place of image.'),
  osDisk: z
    .strictObject({
      sizeGB: whole(1, 4095).optional().describe("By default the image's."),
      caching,
      ephemeral: z.boolean().default(false).describe("Keeps it on the host's own storage."),
    })
    .prefault({})
    .describe('The disk that the machine boots from.'),
  dataDisks: z.array(disk).prefault([]).describe('Empty disks for each machine.'),
  etcdDisk: disk.optional().describe("A control plane's disk for etcd. By default etcd is on the OS disk."),
  diskEncryptionSetId: id('Microsoft.Compute', 'diskEncryptionSets').optional().describe('Your keys for the disks.'),
  encryptionAtHost: z.boolean().default(false).describe('Encrypts caches and temporary disks too.'),
  ultraSsd: z.boolean().default(false).describe('Lets Ultra disks be attached.'),
  set: z
    .enum(['availabilitySet', 'scaleSet'])
    .default('availabilitySet')
    .describe('With zones, single machines have no availability set. Only a pool can be a scale set.'),
  zones: z
    .array(field.text('invalid-zone', azure.zone).meta({ type: ['string', 'integer'] }))
    .prefault([])
    .describe('To spread the machines over.'),
  faultDomains: whole(1, 3).optional().describe('Of the set.'),
  updateDomains: whole(1, 20).optional().describe('Of an availability set.'),
  singlePlacementGroup: toggle.describe('Of a scale set.'),
  proximityPlacementGroupId: id('Microsoft.Compute', 'proximityPlacementGroups').optional().describe('To lie in.'),
  spot: z
    .strictObject({
      evictionPolicy: z
        .enum(['Delete', 'Deallocate'])
        .default('Delete')
        .describe('What becomes of an evicted machine.'),
      maxPrice: z.number().default(-1).describe('In dollars an hour.'),
    })
    .optional()
    .describe("Makes a scale set's machines Spot ones. A price of -1 is the regular one."),
  subnetId: field
    .text('invalid-id', azure.subnetId)
    .optional()
    .describe(
      "A subnet of your own, for every group or none. From /resourceGroups/ on, it is in the cluster's subscription.",
    ),
  firstAddress: machineAddress.optional().describe('Of the control planes, which take it and those after it.'),
  acceleratedNetworking: z.boolean().default(false).describe('For sizes that have it.'),
  publicAddresses: z.boolean().default(false).describe("Gives each of a scale set's machines one."),
  backendPoolIds: z
    .array(id('Microsoft.Network', 'loadBalancers', 'backendAddressPools'))
    .prefault([])
    .describe('Pools of your own balancers for the machines to join.'),
  tags: tags.describe("For the group's machines."),
});

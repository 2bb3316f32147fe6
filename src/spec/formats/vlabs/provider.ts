import { azureSchema } from '../azure.ts';
import { Absent, type DraftObject, Placed } from '../placed.ts';
import type { Part, Sections } from './part.ts';

/** As with aks-engine, the location says which sovereign cloud is meant. */
const sovereignLocations = {
  AzureChinaCloud: /^china/,
  AzureUSGovernmentCloud: /^us(gov|dod)/,
  AzureGermanCloud: /^germany(central|northeast)$/,
};

export function locationOf({ model }: Sections): string | undefined {
  return model.fields.location?.toLowerCase().replaceAll(' ', '');
}

/** `fields`, at the place of the first of them that is set. Nothing if none is. */
export function gathered(fields: Record<string, Placed | undefined>): Placed | undefined {
  const first = Object.values(fields).find(Boolean);
  return first && new Placed(fields, first.from);
}

/** The fields of `part` that `schema` has by the same name. */
function sameNamed<T>(part: Part<T>, schema: { unwrap(): { shape: object } }): Record<string, Placed | undefined> {
  const names = Object.keys(part.fields).filter((name): name is keyof T & string => name in schema.unwrap().shape);
  return Object.fromEntries(names.map((name) => [name, part.at(name)]));
}

function draftCloud(sections: Sections): Placed | undefined {
  const { model, properties, isHub } = sections;
  if (!isHub) {
    const [name] = Object.entries(sovereignLocations).find(([, shape]) => shape.test(locationOf(sections) ?? '')) ?? [];
    return name === undefined ? undefined : model.at('location', { name });
  }
  const profile = properties.below('customCloudProfile');
  const { identitySystem, customCloudRootCertificates: roots = '' } = profile.fields;
  const decoded = (root: string): string => `${Buffer.from(root, 'base64').toString().trim()}\n`;
  const endpoints = azureSchema.shape.cloud.unwrap().shape.endpoints;
  return properties.at('customCloudProfile', {
    name: 'AzureStackCloud',
    portalUrl: profile.at('portalURL') ?? new Absent(profile.pathOf('portalURL')),
    endpoints: {
      ...sameNamed(profile.below('azureEnvironmentSpecConfig').below('endpointConfig'), endpoints),
      ...sameNamed(profile.below('environment'), endpoints),
    },
    identitySystem: profile.at('identitySystem', identitySystem === 'adfs' ? 'adfs' : 'entra'),
    rootCertificates: profile.at(
      'customCloudRootCertificates',
      roots.includes('-----BEGIN') ? roots : roots.split(',').map(decoded).join(''),
    ),
  });
}

function draftIdentity({ properties, config, isHub }: Sections): DraftObject | Placed {
  const principal = properties.below('servicePrincipalProfile');
  const given = {
    clientId: principal.at('clientId'),
    clientSecret: principal.at('secret'),
    userAssigned: config.at('userAssignedID'),
    managed: config.at('useManagedIdentity'),
  };
  const fields = { ...given, managed: given.managed ?? (!isHub && !given.clientId) };
  const first = gathered(given);
  return first ? new Placed(fields, first.from) : fields;
}

/** `provider.azure`, but for its pod network and add-ons. */
export function draftProvider(sections: Sections): DraftObject {
  const { model, properties, config, master } = sections;
  const linux = properties.below('linuxProfile');
  const dns = linux.below('customNodesDNS');
  const dnsServer = dns.at('dnsServer');
  return {
    cloud: draftCloud(sections),
    location: model.at('location', locationOf(sections)),
    dnsPrefix: master.at('dnsPrefix', master.fields.dnsPrefix?.toLowerCase()),
    identity: draftIdentity(sections),
    adminUser: linux.at('adminUsername'),
    addressSpace: master.fields.vnetSubnetID && master.at('vnetCidr'),
    dnsServers: dnsServer && dns.at('dnsServer', [dnsServer]),
    private: config.below('privateCluster').at('enabled'),
    loadBalancer: gathered({
      sku: config.at('loadBalancerSku'),
      outboundAddresses: config.at('loadBalancerOutboundIPs'),
      outboundIdleMinutes: config.at('outboundRuleIdleTimeoutInMinutes'),
    }),
    cloudProvider: gathered({
      ...sameNamed(config, azureSchema.shape.cloudProvider),
      disableOutboundSNAT: config.at('cloudProviderDisableOutboundSNAT'),
    }),
    tags: model.at('tags'),
  };
}

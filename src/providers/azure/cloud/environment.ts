import { SlipwayError } from '../../../base/errors.ts';
import type { AzureCloudName, AzureSettings } from '../../../spec/azure.ts';

export type Endpoints = AzureSettings['cloud']['endpoints'];

/** A cloud's endpoints, under the names that its own programs have for them. */
export interface Environment extends Endpoints {
  name: AzureCloudName;
  resourceManagerEndpoint: string;
  /** Under ADFS it does not end in `/adfs`, which is the tenant's name. */
  activeDirectoryEndpoint: string;
  serviceManagementEndpoint: string;
  tokenAudience: string;
  identitySystem: 'entra' | 'adfs';
}

const named: Partial<Record<AzureCloudName, Endpoints>> = {
  AzurePublicCloud: {
    resourceManagerEndpoint: 'https://management.azure.com/',
    activeDirectoryEndpoint: 'https://login.microsoftonline.com/',
    serviceManagementEndpoint: 'https://management.core.windows.net/',
    resourceManagerVMDNSSuffix: 'cloudapp.azure.com',
  },
  AzureUSGovernmentCloud: {
    resourceManagerEndpoint: 'https://management.usgovcloudapi.net/',
    activeDirectoryEndpoint: 'https://login.microsoftonline.us/',
    serviceManagementEndpoint: 'https://management.core.usgovcloudapi.net/',
    resourceManagerVMDNSSuffix: 'cloudapp.usgovcloudapi.net',
  },
  AzureChinaCloud: {
    resourceManagerEndpoint: 'https://management.chinacloudapi.cn/',
    activeDirectoryEndpoint: 'https://login.chinacloudapi.cn/',
    serviceManagementEndpoint: 'https://management.core.chinacloudapi.cn/',
    resourceManagerVMDNSSuffix: 'cloudapp.chinacloudapi.cn',
  },
  AzureGermanCloud: {
    resourceManagerEndpoint: 'https://management.microsoftazure.de/',
    activeDirectoryEndpoint: 'https://login.microsoftonline.de/',
    serviceManagementEndpoint: 'https://management.core.cloudapi.de/',
    resourceManagerVMDNSSuffix: 'cloudapp.microsoftazure.de',
  },
};

/** The endpoints that are known without asking the cloud. */
export function knownEndpoints({ cloud, location }: Pick<AzureSettings, 'cloud' | 'location'>): Endpoints {
  const given = definedOnly(cloud.endpoints);
  if (cloud.portalUrl) return { ...besidePortal(new URL(cloud.portalUrl), location, given), ...given };
  const usual = named[cloud.name] ?? {};
  const originOf = ({ resourceManagerEndpoint: url }: Endpoints): string | undefined => url && new URL(url).origin;
  // Another resource manager has its own sign-in, whatever the cloud is called.
  const isElsewhere = given.resourceManagerEndpoint && originOf(given) !== originOf(usual);
  return { ...(isElsewhere ? { resourceManagerVMDNSSuffix: usual.resourceManagerVMDNSSuffix } : usual), ...given };
}

function besidePortal(portal: URL, location: string | undefined, given: Endpoints): Endpoints {
  const [, region, domain] = /^portal\.([^.]+)\.(.+)$/.exec(portal.hostname) ?? [];
  if (region && region === (location ?? region)) {
    return {
      resourceManagerEndpoint: `https://${portal.host.replace(/^portal/, 'management')}/`,
      resourceManagerVMDNSSuffix: `cloudapp.${domain}`,
      storageEndpointSuffix: `${region}.${domain}`,
      keyVaultDNSSuffix: `vault.${region}.${domain}`,
    };
  }
  if (given.resourceManagerEndpoint) return {};
  const expected = `https://portal.${location ?? '<location>'}.<domain>/`;
  throw new SlipwayError('invalid-url', `The portal ${portal.origin} is not of the form ${expected}.`, {
    kind: 'config',
    hint: "Give the Hub's user portal and its region as the location, or give the resource manager's endpoint.",
  });
}

export function definedOnly(endpoints: Endpoints): Endpoints {
  return Object.fromEntries(Object.entries(endpoints).filter(([, value]) => value));
}

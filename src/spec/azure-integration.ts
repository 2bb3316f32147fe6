// What the provider, which writes the Secret, and the manifests, which mount it, must agree on.
import type { AzureSettings } from './azure.ts';

export const azureDiskDriver = 'disk.csi.azure.com';

export const azureSecretName = 'azure-cloud-provider';

/** Where pods have the Secret. */
export const azureSecretFolder = '/etc/kubernetes/azure';

export const azureSecretFiles = {
  config: 'azure.json',
  endpoints: 'azurestackcloud.json',
  authorities: 'ca.crt',
  certificate: 'client.pem',
} as const;

/** Hub's metadata service is only a preview, so there it is off unless asked for. */
export function usesInstanceMetadata({ cloud, cloudProvider }: AzureSettings): boolean {
  return cloudProvider.useInstanceMetadata ?? (cloud.name !== 'AzureStackCloud' && cloud.portalUrl === undefined);
}

import { azureSecretFiles, azureSecretFolder, azureSecretName } from '../../../spec/azure-integration.ts';
import { accessBy } from '../access.ts';
import type { Access } from '../workloads.ts';

export const configPath = `${azureSecretFolder}/${azureSecretFiles.config}`;

/** What a container needs to call Azure. The endpoints file is read only where `azure.json` says AzureStackCloud. */
export const access: Access = accessBy({ name: azureSecretName, volume: 'azure', folder: azureSecretFolder }, [
  { name: 'AZURE_CREDENTIAL_FILE', value: configPath },
  { name: 'AZURE_ENVIRONMENT_FILEPATH', value: `${azureSecretFolder}/${azureSecretFiles.endpoints}` },
  // Go trusts the file, if it is there, besides all in the folders.
  { name: 'SSL_CERT_FILE', value: `${azureSecretFolder}/${azureSecretFiles.authorities}` },
]);

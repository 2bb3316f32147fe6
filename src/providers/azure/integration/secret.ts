import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { isJsonObject, type JsonObject, parseIfJson } from '../../../base/json.ts';
import { certificatesIn } from '../../../base/pem.ts';
import { type AzureSettings, azureSettings } from '../../../spec/azure.ts';
import { azureSecretFolder, azureSecretName, azureSecretFiles as file } from '../../../spec/azure-integration.ts';
import type { ClusterSpec } from '../../../spec/spec.ts';
import type { CloudSecret } from '../../provider.ts';
import { textAt } from '../arm/shapes.ts';
import { type ServicePrincipal, servicePrincipal } from '../cloud/credentials.ts';
import { cloudConfig, endpointsFile, type Found, managedIdentity } from './cloud-config.ts';

interface Cluster {
  /** The value of the tag on all that is the cluster's. */
  owner: string;
  spec: ClusterSpec;
  env: NodeJS.ProcessEnv;
}

export function azureSecret({ owner, spec, env }: Cluster, open: (task: Task) => Promise<Found>): CloudSecret {
  return {
    name: azureSecretName,
    async files(current, task): Promise<Record<string, string>> {
      const azure = azureSettings(spec);
      const principal = azure.identity.managed ? undefined : await principalFor(azure, current, env);
      const cloud = await open(task);
      const config = {
        ...cloudConfig(spec, cloud, owner),
        ...(principal ? signingInAs(principal) : managedIdentity(azure, cloud)),
      };
      const endpoints = endpointsFile(azure, cloud);
      const given = [azure.cloud.rootCertificates ?? '', spec.trustBundle ?? '', ...cloud.privateRoots];
      const authorities = [...new Set(given.flatMap(certificatesIn))].join('');
      return {
        [file.config]: jsonText(config),
        ...(endpoints && { [file.endpoints]: jsonText(endpoints) }),
        ...(authorities && { [file.authorities]: authorities }),
        ...(principal && 'certificatePem' in principal && { [file.certificate]: principal.certificatePem }),
      };
    },
  };
}

function jsonText(value: JsonObject): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** The variables may be another operator's own by now, so they never replace what the cluster has. */
async function principalFor(
  azure: AzureSettings,
  current: Record<string, string>,
  env: NodeJS.ProcessEnv,
): Promise<ServicePrincipal> {
  const { clientId, clientSecret, certificateFile } = azure.identity;
  const held = clientSecret || certificateFile ? undefined : principalIn(current);
  const principal = held && held.clientId === (clientId ?? held.clientId) ? held : await servicePrincipal(azure, env);
  if (principal) return principal;
  throw new SlipwayError('no-cluster-identity', 'The cluster has no identity with which to call Azure.', {
    kind: 'config',
    hint: 'Give a service principal in provider.azure.identity or in AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or ask for a managed identity.',
  });
}

function principalIn(files: Record<string, string>): ServicePrincipal | undefined {
  const config = parseIfJson(files[file.config] ?? '');
  if (!isJsonObject(config)) return undefined;
  const [clientId, clientSecret] = [textAt(config, 'aadClientId'), textAt(config, 'aadClientSecret')];
  const certificatePem = files[file.certificate];
  if (!clientId) return undefined;
  return clientSecret ? { clientId, clientSecret } : certificatePem ? { clientId, certificatePem } : undefined;
}

function signingInAs(principal: ServicePrincipal): JsonObject {
  const proof: JsonObject =
    'clientSecret' in principal
      ? { aadClientSecret: principal.clientSecret }
      : { aadClientCertPath: `${azureSecretFolder}/${file.certificate}` };
  return { aadClientId: principal.clientId, ...proof };
}

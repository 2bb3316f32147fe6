import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { readIfPresent } from '../../base/files.ts';
import { type Json, listAt, parseIfJson, valueAt } from '../../base/json.ts';
import { textAt } from '../../kube/objects.ts';
import type { AzureCloudName } from '../../spec/azure.ts';
import { azureClouds } from '../../spec/formats/azure.ts';

/** aks-engine's flags for where a cluster is, and for who acts on it. */
export interface AccessFlags {
  location?: string;
  resourceGroup?: string;
  subscriptionId?: string;
  azureEnv?: string;
  identitySystem?: 'azure_ad' | 'adfs';
  authMethod?: 'client_secret' | 'client_certificate' | 'cli' | 'device';
  clientId?: string;
  clientSecret?: string;
  certificatePath?: string;
  privateKeyPath?: string;
}

export type Principal = { clientId: string } & (
  | { clientSecret: string }
  | { certificateFile: string; privateKeyFile?: string }
);

export function misuse(message: string, hint?: string): SlipwayError {
  return new SlipwayError('invalid-option', message, { kind: 'usage', hint });
}

export function cloudIn({ azureEnv }: AccessFlags): AzureCloudName | undefined {
  const cloud = azureClouds.find((name) => name.toLowerCase() === azureEnv?.toLowerCase());
  if (cloud || !azureEnv) return cloud;
  throw misuse(`--azure-env is "${azureEnv}", which is none of ${azureClouds.join(', ')}.`);
}

/** Nothing if the flags name none. A secret may come from the environment, where no other user can read it. */
export function principalIn(flags: AccessFlags, env: NodeJS.ProcessEnv): Principal | undefined {
  const { authMethod, certificatePath, privateKeyPath } = flags;
  const isNamed = [flags.clientId, flags.clientSecret, certificatePath, privateKeyPath].some(Boolean);
  if (!isNamed && !authMethod?.startsWith('client_')) return undefined;
  const clientId = flags.clientId || env.AZURE_CLIENT_ID;
  if (!clientId) throw misuse('A service principal needs --client-id.');
  if (authMethod === 'client_certificate' || (authMethod !== 'client_secret' && (certificatePath || privateKeyPath))) {
    if (!certificatePath) throw misuse('Signing in with a certificate needs --certificate-path.');
    return {
      clientId,
      certificateFile: resolve(certificatePath),
      ...(privateKeyPath && { privateKeyFile: resolve(privateKeyPath) }),
    };
  }
  const clientSecret = flags.clientSecret || env.AZURE_CLIENT_SECRET;
  if (clientSecret) return { clientId, clientSecret };
  throw misuse(
    'A service principal needs --client-secret or --certificate-path.',
    'AZURE_CLIENT_SECRET may hold the secret.',
  );
}

/** The variables that make slipway sign in as the flags say, whatever principal the cluster itself has. */
export function signInEnv(flags: AccessFlags, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (flags.authMethod === 'cli' || flags.authMethod === 'device') return { SLIPWAY_AZURE_SIGN_IN: flags.authMethod };
  const principal = principalIn(flags, env);
  if (!principal) return {};
  const isSecret = 'clientSecret' in principal;
  return {
    SLIPWAY_AZURE_SIGN_IN: 'auto',
    AZURE_CLIENT_ID: principal.clientId,
    AZURE_CLIENT_SECRET: isSecret ? principal.clientSecret : undefined,
    AZURE_CLIENT_CERTIFICATE_PATH: isSecret ? undefined : principal.certificateFile,
    SLIPWAY_AZURE_PRIVATE_KEY_PATH: isSecret ? undefined : principal.privateKeyFile,
  };
}

/** The variable's, or the one that `az` has selected. */
export async function usualSubscription(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (env.AZURE_SUBSCRIPTION_ID) return env.AZURE_SUBSCRIPTION_ID;
  const file = join(env.AZURE_CONFIG_DIR || join(env.HOME || homedir(), '.azure'), 'azureProfile.json');
  // az writes a byte order mark.
  const profile = parseIfJson((await readIfPresent(file))?.trim() ?? '') as Json | undefined;
  const selected = listAt(profile, 'subscriptions').find((one) => valueAt(one, 'isDefault') === true);
  return textAt(selected, 'id') || undefined;
}

import { createHttpHeaders, type HttpClient } from '@azure/core-rest-pipeline';
import {
  type AccessToken,
  AzureCliCredential,
  ClientCertificateCredential,
  ClientSecretCredential,
  DeviceCodeCredential,
  ManagedIdentityCredential,
  type TokenCredential,
  WorkloadIdentityCredential,
} from '@azure/identity';
import { messageOf, SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { AzureSettings } from '../../../spec/azure.ts';
import { SharedWork } from '../../cloud/graph/shared-work.ts';
import type { Transport } from '../../cloud/transport.ts';
import type { Tokens } from '../arm/session.ts';
import { principalInEnvironment, servicePrincipal } from './credentials.ts';
import type { Environment } from './environment.ts';

interface Options {
  tenantId: string;
  authorityHost: string;
  disableInstanceDiscovery: true;
  retryOptions: { maxRetries: 0 };
  httpClient: HttpClient;
}

export interface SignIn {
  /** Follows "sign in". */
  as: string;
  hint: string;
  credential(options: Options, say: (message: string) => void): TokenCredential;
}

const ways = ['auto', 'cli', 'device', 'managedIdentity'];

/** One way is chosen and no chain is tried, so only `managedIdentity` ever calls a metadata address. */
export async function chooseSignIn(azure: AzureSettings, env: NodeJS.ProcessEnv): Promise<SignIn> {
  const { AZURE_CLIENT_ID: clientId, AZURE_FEDERATED_TOKEN_FILE: tokenFilePath } = env;
  const way = env.SLIPWAY_AZURE_SIGN_IN || azure.signIn;
  if (!ways.includes(way)) {
    throw new SlipwayError('invalid-variable', `SLIPWAY_AZURE_SIGN_IN is none of ${ways.join(', ')}.`, {
      kind: 'usage',
    });
  }
  if (way === 'managedIdentity') {
    return {
      as: "with this machine's managed identity",
      hint: 'If the machine has several, name one in AZURE_CLIENT_ID.',
      credential: () => new ManagedIdentityCredential(clientId ? { clientId } : {}),
    };
  }
  if (way === 'device') {
    return {
      as: 'with a device code',
      hint: 'Enter the code before it expires.',
      credential: (options, say) =>
        new DeviceCodeCredential({ ...options, userPromptCallback: ({ message }) => say(message) }),
    };
  }
  const isAuto = way === 'auto';
  const principal = isAuto && ((await principalInEnvironment(env)) ?? (await servicePrincipal(azure, env)));
  if (principal) {
    const { clientId: id } = principal;
    return {
      as: `as the service principal ${id}`,
      hint: 'Check its ID, and that its secret or certificate is right and has not expired.',
      credential: (options) =>
        'clientSecret' in principal
          ? new ClientSecretCredential(options.tenantId, id, principal.clientSecret, options)
          : new ClientCertificateCredential(options.tenantId, id, { certificate: principal.certificatePem }, options),
    };
  }
  if (isAuto && clientId && tokenFilePath) {
    return {
      as: `as the workload identity ${clientId}`,
      hint: 'Check AZURE_FEDERATED_TOKEN_FILE, and that the application trusts its issuer.',
      credential: (options) => new WorkloadIdentityCredential({ ...options, clientId, tokenFilePath }),
    };
  }
  return {
    as: 'through the Azure CLI',
    hint: 'Run "az login", or give a service principal in AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.',
    credential: ({ tenantId }) => new AzureCliCredential(tenantId === 'adfs' ? {} : { tenantId }),
  };
}

const renewBeforeMs = 120_000;

export function tokensOf(signIn: SignIn, environment: Environment, tenantId: string, transport: Transport): Tokens {
  const fetching = new SharedWork<AccessToken>();
  let held: AccessToken | undefined;
  let credential: TokenCredential | undefined;
  // The library hides why a request failed, and knows nothing of tasks.
  let call: { task: Task; failure?: unknown };

  const httpClient: HttpClient = {
    async sendRequest(request) {
      const { method, url, headers, body } = request;
      const sent = { method, url: new URL(url), headers: headers.toJSON(), body: body ? String(body) : undefined };
      const answer = await transport.send(sent, call.task).catch((error: unknown) => {
        call.failure = error;
        throw error;
      });
      return { request, status: answer.status, headers: createHttpHeaders(answer.headers), bodyAsText: answer.text };
    },
  };

  const fetchToken = async (task: Task): Promise<AccessToken> => {
    const authorityHost = environment.activeDirectoryEndpoint;
    call = { task };
    try {
      credential ??= signIn.credential(
        { tenantId, authorityHost, disableInstanceDiscovery: true, retryOptions: { maxRetries: 0 }, httpClient },
        (message) => call.task.emit({ type: 'notice', message }),
      );
      const token = await credential.getToken(`${environment.tokenAudience}/.default`, { abortSignal: task.signal });
      if (!token) throw new Error('it gave no token');
      return token;
    } catch (error) {
      task.signal.throwIfAborted();
      if (call.failure) throw call.failure;
      const reason = messageOf(error).replace(/\s+/g, ' ');
      throw new SlipwayError(
        'sign-in-failed',
        `Could not sign in to ${authorityHost}${tenantId} ${signIn.as}: ${reason}`,
        {
          kind: 'infrastructure',
          hint: signIn.hint,
        },
      );
    }
  };

  return {
    async get(task) {
      if (!held || held.expiresOnTimestamp < Date.now() + renewBeforeMs)
        held = await fetching.run('token', task, () => fetchToken(task));
      return held.token;
    },
    refused(token) {
      // The credential would give the same again from its cache.
      if (held?.token === token) [held, credential] = [undefined, undefined];
    },
  };
}

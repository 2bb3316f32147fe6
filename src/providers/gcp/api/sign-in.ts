import { homedir } from 'node:os';
import { join } from 'node:path';
import { type AuthClient, Compute, GoogleAuth, type JWTInput, type OAuth2ClientOptions } from 'google-auth-library';
import { messageOf, SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { unlessMissing } from '../../../base/files.ts';
import { isJsonObject, parseIfJson } from '../../../base/json.ts';
import { rememberSecretsIn } from '../../../base/redactor.ts';
import { readUserFile } from '../../../base/text.ts';
import { SharedWork } from '../../cloud/graph/shared-work.ts';
import type { Request, Transport } from '../../cloud/transport.ts';
import { type Credentials, type Endpoints, originOf } from './client.ts';

const scopes = ['https://www.googleapis.com/auth/cloud-platform'];

export interface SignIn {
  /** Follows "sign in". */
  as: string;
  hint: string;
  client(options: OAuth2ClientOptions): AuthClient;
}

/** Gives the options also to the client behind an impersonation, which the library would make without any. */
class AuthWithOptions extends GoogleAuth {
  constructor(private readonly options: OAuth2ClientOptions) {
    super({ scopes });
  }

  override fromJSON(json: JWTInput): ReturnType<GoogleAuth['fromJSON']> {
    return super.fromJSON(json, { ...this.options });
  }
}

/** The library's own search would read the process's variables, and end by probing the metadata address. */
export async function chooseSignIn(env: NodeJS.ProcessEnv): Promise<SignIn> {
  const { SLIPWAY_GCP_SIGN_IN: way, GOOGLE_APPLICATION_CREDENTIALS: named } = env;
  if (way === 'metadata') {
    return {
      as: "with this machine's service account",
      hint: 'That works only on Google Cloud, on a machine with a service account and the scope cloud-platform.',
      client: (options) => new Compute({ ...options, scopes }),
    };
  }
  if (way && way !== 'auto')
    throw new SlipwayError('invalid-variable', 'SLIPWAY_GCP_SIGN_IN is none of auto, metadata.', { kind: 'usage' });
  const home = env.HOME || homedir();
  const usual = [
    join(env.CLOUDSDK_CONFIG || join(home, '.config/gcloud'), 'application_default_credentials.json'),
    join(home, '.gcp/osServiceAccount.json'),
  ];
  for (const file of named ? [named] : usual) {
    const text = await unlessMissing(readUserFile(file)).catch((error: unknown) => {
      throw noCredentials(`Could not read ${file}: ${messageOf(error)}`);
    });
    if (text !== undefined) return signInWith(file, text);
  }
  throw noCredentials(
    named
      ? `GOOGLE_APPLICATION_CREDENTIALS names ${named}, which does not exist.`
      : 'There are no credentials for Google Cloud.',
  );
}

function signInWith(file: string, text: string): SignIn {
  // A parser's complaint would quote the file.
  const json = parseIfJson(text);
  if (!isJsonObject(json) || typeof json.type !== 'string')
    throw noCredentials(`${file} is not a JSON file of Google credentials.`);
  rememberSecretsIn([json.private_key, json.refresh_token, json.client_secret].map((secret) => ({ secret })));
  return {
    as: typeof json.client_email === 'string' ? `as ${json.client_email}` : `with ${file}`,
    hint:
      json.type === 'authorized_user'
        ? 'Run "gcloud auth application-default login" again.'
        : `Check that what ${file} holds has not been deleted or disabled, and this host's clock.`,
    client: (options) => new AuthWithOptions(options).fromJSON(json),
  };
}

function noCredentials(message: string): SlipwayError {
  return new SlipwayError('no-credentials', message, {
    kind: 'infrastructure',
    hint: 'Run "gcloud auth application-default login", or name a key file in GOOGLE_APPLICATION_CREDENTIALS. On a Google Cloud machine, set SLIPWAY_GCP_SIGN_IN=metadata.',
  });
}

export function credentialsOf(signIn: SignIn, endpoints: Endpoints, transport: Transport): Credentials {
  const fetching = new SharedWork<Record<string, string>>();
  let client: AuthClient | undefined;
  let token: string | undefined;
  // The library rewords why a request failed, and knows nothing of tasks.
  let call: { task: Task; failure?: unknown };

  const fetchImplementation: typeof fetch = async (target, init) => {
    const url = String(target).replace(/^https:\/\/(\w+)\.googleapis\.com(?=\/)/, (_, name: string) =>
      originOf(name, endpoints),
    );
    const request: Request = {
      method: (init?.method ?? 'GET') as Request['method'],
      url: new URL(url),
      headers: Object.fromEntries(new Headers(init?.headers)),
      body: init?.body ? String(init.body) : undefined,
    };
    if (init?.body instanceof URLSearchParams)
      request.headers = { 'content-type': 'application/x-www-form-urlencoded', ...request.headers };
    const { status, headers, text } = await transport.send(request, call.task).catch((error: unknown) => {
      call.failure = error;
      throw error;
    });
    return new Response(text || null, { status, headers });
  };
  const options: OAuth2ClientOptions = {
    // The transport has tried again already.
    transporterOptions: { fetchImplementation, retryConfig: { shouldRetry: () => false } },
  };

  const fetchHeaders = async (task: Task): Promise<Record<string, string>> => {
    call = { task };
    try {
      client ??= signIn.client(options);
      const headers = Object.fromEntries(await client.getRequestHeaders());
      token = headers.authorization;
      return headers;
    } catch (error) {
      task.signal.throwIfAborted();
      if (call.failure) throw call.failure;
      const message = `Could not sign in to Google Cloud ${signIn.as}: ${messageOf(error).replace(/\s+/g, ' ')}`;
      throw new SlipwayError('sign-in-failed', message, { kind: 'infrastructure', hint: signIn.hint });
    }
  };

  return {
    headers: (task) => fetching.run('token', task, () => fetchHeaders(task)),
    refused({ authorization }): void {
      // The client would give the same again from its cache.
      if (authorization === token) client = undefined;
    },
  };
}

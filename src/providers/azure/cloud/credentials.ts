import { createPrivateKey, X509Certificate } from 'node:crypto';
import { messageOf, SlipwayError } from '../../../base/errors.ts';
import { certificatesIn } from '../../../base/pem.ts';
import { rememberSecretsIn } from '../../../base/redactor.ts';
import { readUserFile } from '../../../base/text.ts';
import type { AzureSettings } from '../../../spec/azure.ts';

/** `certificatePem` is the certificate followed by its key, which is not encrypted. */
export type ServicePrincipal = { clientId: string } & ({ clientSecret: string } | { certificatePem: string });

type Identity = Partial<AzureSettings['identity']>;

/** The cluster's own: what the config gives, and the AZURE_ variables for the rest. */
export async function servicePrincipal(
  { identity }: Pick<AzureSettings, 'identity'>,
  env: NodeJS.ProcessEnv,
): Promise<ServicePrincipal | undefined> {
  const clientId = identity.clientId || env.AZURE_CLIENT_ID;
  const hasProof = identity.clientSecret || identity.certificateFile;
  // The secret in the environment is another application's if the ID beside it is.
  if (!hasProof && clientId !== (env.AZURE_CLIENT_ID || clientId)) return undefined;
  return read({ ...(hasProof ? identity : identityIn(env)), clientId }, env);
}

export function principalInEnvironment(env: NodeJS.ProcessEnv): Promise<ServicePrincipal | undefined> {
  return read(identityIn(env), env);
}

function identityIn(env: NodeJS.ProcessEnv): Identity {
  const { AZURE_CLIENT_ID, AZURE_CLIENT_SECRET, AZURE_CLIENT_CERTIFICATE_PATH } = env;
  return {
    clientId: AZURE_CLIENT_ID,
    clientSecret: AZURE_CLIENT_SECRET,
    certificateFile: AZURE_CLIENT_CERTIFICATE_PATH,
    privateKeyFile: env.SLIPWAY_AZURE_PRIVATE_KEY_PATH || undefined,
  };
}

async function read(identity: Identity, env: NodeJS.ProcessEnv): Promise<ServicePrincipal | undefined> {
  const { clientId, clientSecret, certificateFile, privateKeyFile } = identity;
  const password = env.AZURE_CLIENT_CERTIFICATE_PASSWORD;
  rememberSecretsIn({ clientSecret, password });
  if (!clientId) return undefined;
  if (clientSecret) return { clientId, clientSecret };
  if (!certificateFile) return undefined;
  const certificate = await parsed(certificateFile, 'certificate', (pem) => {
    const [first] = certificatesIn(pem);
    if (!first) throw new Error('it holds none in PEM');
    return new X509Certificate(first);
  });
  const key = await parsed(privateKeyFile ?? certificateFile, 'private key', (pem) => {
    if (!pem.includes('PRIVATE KEY-----')) throw new Error('it holds none in PEM');
    const found = createPrivateKey({ key: pem, passphrase: password ?? '' });
    if (!certificate.checkPrivateKey(found)) throw new Error("it is not the certificate's");
    return found;
  });
  return { clientId, certificatePem: certificate.toString() + key.export({ type: 'pkcs8', format: 'pem' }) };
}

async function parsed<T>(file: string, what: string, parse: (text: string) => T): Promise<T> {
  try {
    return parse(await readUserFile(file));
  } catch (error) {
    const message = `Could not use the service principal's ${what} in ${file}: ${messageOf(error)}.`;
    throw new SlipwayError('invalid-certificate', message, {
      kind: 'config',
      hint: 'Give both in PEM; "openssl pkcs12 -nodes" converts a PFX file. A password goes in AZURE_CLIENT_CERTIFICATE_PASSWORD.',
    });
  }
}

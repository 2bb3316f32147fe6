import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { errorAt, type Finding } from '../findings.ts';
import type { Subject } from './subject.ts';

function keyIn(pem: string): KeyObject | undefined {
  try {
    return createPrivateKey(pem);
  } catch {
    return undefined;
  }
}

/** That the user's own authority can sign the cluster's certificates. */
export function* checkAuthority({ spec: { certificateAuthority: given } }: Subject): Generator<Finding> {
  if (!given) return;
  const wrong = (field: keyof typeof given, message: string): Finding =>
    errorAt(['certificateAuthority', field], 'invalid-certificate', message);
  const [certificate, key] = [new X509Certificate(given.certificate), keyIn(given.privateKey)];
  if (!certificate.ca) yield wrong('certificate', 'This certificate may sign no others. Give that of an authority.');
  if (!key) {
    yield wrong('privateKey', 'This key cannot be read. Paste it in PEM, whole and with no passphrase.');
  } else if (key.asymmetricKeyType !== 'rsa' && key.asymmetricKeyDetails?.namedCurve !== 'prime256v1') {
    yield wrong('privateKey', 'slipway signs only with RSA and P-256 keys. Give an authority that has one.');
  } else if (!certificate.checkPrivateKey(key)) {
    yield wrong('privateKey', "This is not the key of the authority's certificate. Give the two that belong together.");
  }
}

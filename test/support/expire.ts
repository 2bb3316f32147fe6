import { webcrypto } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { readKeyPair } from '../../src/assets/pki.ts';

const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
export const day = 86_400_000;

/** Signs the certificates of an assets folder again, the same but for their end. `which` picks them by path. */
export async function redate(assets, notAfter, which = (path) => !path.endsWith('ca.pem')) {
  const pairAt = (path) => readKeyPair(readFileSync(join(assets, path), 'utf8'), path);
  const authorities = ['ca', 'etcd-ca', 'front-proxy-ca'].map((name) => pairAt(`pki/${name}.pem`));
  const paths = readdirSync(assets, { recursive: true }).filter((path) =>
    /^(pki|nodes)\/.*(?<!account)\.pem$/.test(path),
  );
  for (const path of paths.filter(which)) {
    const { certPem, keyPem } = pairAt(path);
    const { subjectName, issuerName, issuer, publicKey, extensions } = new x509.X509Certificate(certPem);
    const signer = authorities.find((pair) => new x509.X509Certificate(pair.certPem).subject === issuer);
    const key = x509.PemConverter.decodeFirst(signer.keyPem);
    const certificate = await x509.X509CertificateGenerator.create({
      ...{ subject: subjectName, issuer: issuerName, publicKey, extensions, signingAlgorithm: algorithm },
      notBefore: new Date(notAfter - 365 * day),
      notAfter: new Date(notAfter),
      signingKey: await webcrypto.subtle.importKey('pkcs8', key, algorithm, false, ['sign']),
    });
    writeFileSync(join(assets, path), `${certificate.toString('pem')}\n${keyPem}`);
  }
}

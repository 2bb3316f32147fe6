import { X509Certificate } from 'node:crypto';
import {
  type ConnectionOptions,
  checkServerIdentity,
  createSecureContext,
  type DetailedPeerCertificate,
  type PeerCertificate,
  rootCertificates,
} from 'node:tls';
import { certificatesIn } from '../../base/pem.ts';
import { readUserFile } from '../../base/text.ts';

/** Operators of a private cloud or a proxy put its authority into the system's store, which Node.js does not read by itself. */
const systemStores = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];

export interface Trust {
  tls: ConnectionOptions;
  /** In PEM, the authorities that the endpoints called so far have turned out to need beyond the public ones. */
  privateRoots(): string[];
}

const bare = (pem: string): string => pem.replace(/\s/g, '');

export async function trustOf(configured: string | undefined, env: NodeJS.ProcessEnv): Promise<Trust> {
  const files = [env.NODE_EXTRA_CA_CERTS, ...(env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : systemStores)];
  const texts = await Promise.all(files.map((file) => (file ? readUserFile(file).catch(() => '') : '')));
  const isPublic = new Set(rootCertificates.map(bare));
  const others = [configured ?? '', ...texts].flatMap(certificatesIn).filter((pem) => !isPublic.has(bare(pem)));
  const used = new Set<string>();
  return {
    tls: {
      secureContext: createSecureContext({ ca: [...rootCertificates, ...others] }),
      checkServerIdentity(host, certificate) {
        const root = new X509Certificate(rootOf(certificate).raw).toString();
        if (!isPublic.has(bare(root))) used.add(root);
        return checkServerIdentity(host, certificate);
      },
    },
    privateRoots: () => [...used],
  };
}

function rootOf(certificate: PeerCertificate & Partial<DetailedPeerCertificate>): PeerCertificate {
  const issuer = certificate.issuerCertificate;
  return issuer && issuer !== certificate ? rootOf(issuer) : certificate;
}

import type { JsonObject } from '../../base/json.ts';
import { type Access, proxyNames } from './workloads.ts';

const nodeAuthorities = '/etc/node-certs';

export function fromSecretKey(secret: string, key: string, optional: boolean): JsonObject {
  return { name: key, valueFrom: { secretKeyRef: { name: secret, key, optional } } };
}

/**
 * The provider's Secret in a folder, its proxy, and the node's authorities besides the image's. Those have the config's
 * `trustBundle`, which a proxy or a private endpoint may need.
 */
export function accessBy(secret: { name: string; volume: string; folder: string }, env: JsonObject[]): Access {
  return {
    env: [
      ...env,
      { name: 'SSL_CERT_DIR', value: `${nodeAuthorities}:/etc/ssl/certs:/etc/pki/tls/certs` },
      ...proxyNames.map((key) => fromSecretKey(secret.name, key, true)),
    ],
    volumeMounts: [
      { name: secret.volume, mountPath: secret.folder, readOnly: true },
      { name: 'node-certs', mountPath: nodeAuthorities, readOnly: true },
    ],
    volumes: [
      { name: secret.volume, secret: { secretName: secret.name } },
      { name: 'node-certs', hostPath: { path: '/etc/ssl/certs', type: 'DirectoryOrCreate' } },
    ],
  };
}

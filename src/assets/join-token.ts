import { createHash, randomInt, X509Certificate } from 'node:crypto';
import type { JsonObject } from '../base/json.ts';
import { namespace } from './addons/objects.ts';

/** kubeadm gives this group the rights that a joining node needs. */
export const joinersGroup = 'system:bootstrappers:kubeadm:default-node-token';

export interface JoinToken {
  token: string;
  expiresAt: string;
}

export function newJoinToken(lifetimeMs: number): JoinToken {
  const word = (length: number): string => Array.from({ length }, () => randomInt(36).toString(36)).join('');
  const expiresAt = new Date(Date.now() + lifetimeMs).toISOString().replace(/\.\d+/, '');
  return { token: `${word(6)}.${word(16)}`, expiresAt };
}

export function joinTokenSecret({ token, expiresAt }: JoinToken, description: string): JsonObject {
  const [id = '', password = ''] = token.split('.');
  const texts = {
    description,
    'token-id': id,
    'token-secret': password,
    expiration: expiresAt,
    'usage-bootstrap-authentication': 'true',
    'usage-bootstrap-signing': 'true',
    'auth-extra-groups': joinersGroup,
  };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: `bootstrap-token-${id}`, namespace },
    type: 'bootstrap.kubernetes.io/token',
    data: Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')])),
  };
}

/** What a joining node knows the cluster's CA by. */
export function caHash(caPem: string): string {
  const publicKey = new X509Certificate(caPem).publicKey.export({ type: 'spki', format: 'der' });
  return `sha256:${createHash('sha256').update(publicKey).digest('hex')}`;
}

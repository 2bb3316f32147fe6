import { randomInt, X509Certificate } from 'node:crypto';
import { digestOf } from '../base/digest.ts';
import type { Json, JsonObject } from '../base/json.ts';
import { textAt } from './objects.ts';

/** kubeadm gives this group the rights that a joining node needs. */
export const joinersGroup = 'system:bootstrappers:kubeadm:default-node-token';

export const secretsPath = '/api/v1/namespaces/kube-system/secrets';

/** Of the join token that the approver keeps fresh for self-scaling pools. Only its secret half changes. */
export const poolTokenId = 'slpool';

export interface JoinToken {
  token: string;
  expiresAt: string;
}

function word(length: number): string {
  return Array.from({ length }, () => randomInt(36).toString(36)).join('');
}

export function newToken(id = word(6)): string {
  return `${id}.${word(16)}`;
}

export function expiryIn(lifetimeMs: number): string {
  return new Date(Date.now() + lifetimeMs).toISOString().replace(/\.\d+/, '');
}

export function newJoinToken(lifetimeMs: number, id?: string): JoinToken {
  return { token: newToken(id), expiresAt: expiryIn(lifetimeMs) };
}

/** Takes a token, or its id. */
export function tokenSecretName(token: string): string {
  return `bootstrap-token-${token.split('.')[0]}`;
}

/** The Secret that has the API take a token. */
export function tokenSecret(token: string, fields: Record<string, string>, labels?: JsonObject): JsonObject {
  const [id = '', password = ''] = token.split('.');
  const texts = { ...fields, 'token-id': id, 'token-secret': password, 'usage-bootstrap-authentication': 'true' };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: tokenSecretName(token), namespace: 'kube-system', ...(labels && { labels }) },
    type: 'bootstrap.kubernetes.io/token',
    data: Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')])),
  };
}

export function joinTokenSecret({ token, expiresAt }: JoinToken, description: string, labels?: JsonObject): JsonObject {
  const fields = { expiration: expiresAt, 'usage-bootstrap-signing': 'true', 'auth-extra-groups': joinersGroup };
  return tokenSecret(token, { description, ...fields }, labels);
}

/** The token in such a Secret, if it lasts at least that much longer. */
export function tokenLasting(secret: Json | undefined, leastMs: number): string | undefined {
  const field = (key: string): string => Buffer.from(textAt(secret, 'data', key), 'base64').toString();
  const lasts = Date.parse(field('expiration')) - Date.now() >= leastMs;
  return lasts ? `${field('token-id')}.${field('token-secret')}` : undefined;
}

/** What a joining node knows the cluster's CA by. */
export function caHash(caPem: string): string {
  const publicKey = new X509Certificate(caPem).publicKey.export({ type: 'spki', format: 'der' });
  return `sha256:${digestOf(publicKey)}`;
}

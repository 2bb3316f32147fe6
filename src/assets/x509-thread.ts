// A program of its own, which CertificateMaker runs as a thread.
import { parentPort } from 'node:worker_threads';
import { type CertificateRequest, crossSign, issue, type KeyPair, makeAuthority } from './x509.ts';

export type Order =
  { authority: string } | { request: CertificateRequest; issuer: KeyPair } | { successor: KeyPair; issuer: KeyPair };

export interface Answer {
  id: number;
  pair: KeyPair;
}

function fill(order: Order): Promise<KeyPair> {
  if ('authority' in order) return makeAuthority(order.authority);
  return 'request' in order ? issue(order.request, order.issuer) : crossSign(order.successor, order.issuer);
}

parentPort?.on('message', async ({ id, order }: { id: number; order: Order }) => {
  parentPort?.postMessage({ id, pair: await fill(order) } satisfies Answer);
});

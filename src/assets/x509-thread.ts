// A program of its own, which CertificateMaker runs as a thread.
import { parentPort } from 'node:worker_threads';
import { type CertificateRequest, issue, type KeyPair, makeAuthority } from './x509.ts';

export type Order = { authority: string } | { request: CertificateRequest; issuer: KeyPair };

export interface Answer {
  id: number;
  pair: KeyPair;
}

parentPort?.on('message', async ({ id, order }: { id: number; order: Order }) => {
  const pair = await ('authority' in order ? makeAuthority(order.authority) : issue(order.request, order.issuer));
  parentPort?.postMessage({ id, pair } satisfies Answer);
});

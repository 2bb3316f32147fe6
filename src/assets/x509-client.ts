import { Worker } from 'node:worker_threads';
import { resourcePath } from '../base/resources.ts';
import type { KeyPair } from './x509.ts';
import type { Answer, Order } from './x509-thread.ts';

/** Makes certificates on a thread of their own: that takes half a second, in which machines can be started. */
export class CertificateMaker {
  private thread: Worker | undefined;
  private readonly waiting = new Map<number, { resolve(pair: KeyPair): void; reject(error: Error): void }>();
  private lastId = 0;

  make(order: Order): Promise<KeyPair> {
    this.thread ??= this.start();
    this.thread.postMessage({ id: ++this.lastId, order });
    return new Promise((resolve, reject) => this.waiting.set(this.lastId, { resolve, reject }));
  }

  close(): void {
    void this.thread?.terminate();
    this.thread = undefined;
  }

  private start(): Worker {
    const thread = new Worker(resourcePath('x509-thread.mjs'), { execArgv: [], env: {} });
    thread.on('message', ({ id, pair }: Answer) => this.waiting.get(id)?.resolve(pair));
    thread.on('error', (error) => {
      this.thread = undefined;
      for (const { reject } of this.waiting.values()) reject(error);
    });
    return thread;
  }
}

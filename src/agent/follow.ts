import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../base/errors.ts';
import { type Json, listAt, valueAt } from '../base/json.ts';
import type { KubeClient } from '../kube/client.ts';
import { textAt, uidOf } from '../kube/objects.ts';

const watchSeconds = 120;
const retryMs = 1000;

type Reconcile = (objects: Json[]) => Promise<void> | void;

/**
 * Gives `reconcile` all the objects at `path` whenever one changes, until `signal` aborts.
 * After any failure, and every two minutes, it lists afresh, so nothing is missed for long.
 */
export async function follow(
  client: KubeClient,
  path: string,
  reconcile: Reconcile,
  signal?: AbortSignal,
): Promise<void> {
  while (!signal?.aborted) {
    try {
      await listAndWatch(client, path, reconcile, signal);
    } catch (error) {
      if (signal?.aborted) return;
      console.error(`${path}: ${messageOf(error)}`);
      await sleep(retryMs);
    }
  }
}

/** The objects at a path, followed only while they are needed. */
export class OnDemand {
  /** Undefined until they have been listed. */
  objects: Json[] | undefined;
  private following: AbortController | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly path: string,
    private readonly onChange: () => void,
  ) {}

  get isAwaited(): boolean {
    return this.following !== undefined && this.objects === undefined;
  }

  need(isNeeded: boolean): void {
    if (isNeeded === (this.following !== undefined)) return;
    this.following?.abort();
    this.following = isNeeded ? new AbortController() : undefined;
    this.objects = undefined;
    const signal = this.following?.signal;
    const keep = (objects: Json[]): void => {
      if (signal?.aborted) return;
      this.objects = objects;
      this.onChange();
    };
    if (signal) void follow(this.client, this.path, keep, signal);
  }
}

/** Gives a function that asks for `work` to be done. Requests made meanwhile become one, and a failure is retried. */
export function coalesced(name: string, work: () => Promise<void>): () => void {
  let [isAsked, isRunning] = [false, false];
  const drain = async (): Promise<void> => {
    isRunning = true;
    while (isAsked) {
      isAsked = false;
      await work().catch((error: unknown) => {
        console.error(`${name}: ${messageOf(error)}`);
        isAsked = true;
        return sleep(retryMs);
      });
    }
    isRunning = false;
  };
  return () => {
    isAsked = true;
    if (!isRunning) void drain();
  };
}

async function listAndWatch(
  client: KubeClient,
  path: string,
  reconcile: Reconcile,
  signal: AbortSignal | undefined,
): Promise<void> {
  const list = await client.json('GET', path, { signal });
  const objects = new Map(listAt(list, 'items').map((object) => [uidOf(object), object]));
  await reconcile([...objects.values()]);

  const query = `watch=1&timeoutSeconds=${watchSeconds}&resourceVersion=${textAt(list, 'metadata', 'resourceVersion')}`;
  const stream = await client.open('GET', `${path}?${query}`, { signal, timeoutMs: (watchSeconds + 10) * 1000 });
  try {
    for await (const line of createInterface({ input: stream })) {
      const event: Json = JSON.parse(line);
      const [type, object = null] = [textAt(event, 'type'), valueAt(event, 'object')];
      if (type === 'ERROR') throw new Error(textAt(object, 'message'));
      if (type === 'DELETED') objects.delete(uidOf(object));
      else objects.set(uidOf(object), object);
      await reconcile([...objects.values()]);
    }
  } finally {
    stream.destroy();
  }
}

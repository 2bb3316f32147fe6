import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Json, listAt, valueAt } from '../base/json.ts';
import type { KubeClient } from './client.ts';
import { textAt } from './objects.ts';

const watchSeconds = 60;
const retryMs = 300;

/**
 * Gives `see` every state of every object at `path`, also the last one of an object that is deleted, until `signal`
 * aborts. It takes up a broken watch where it ended, so it misses something only if the server has forgotten it.
 */
export async function watchObjects(
  client: () => KubeClient,
  path: string,
  see: (object: Json) => void,
  signal: AbortSignal,
): Promise<void> {
  let version = '';
  const listAndWatch = async (): Promise<void> => {
    if (!version) {
      const list = await client().json('GET', path, { signal });
      listAt(list, 'items').forEach(see);
      version = textAt(list, 'metadata', 'resourceVersion');
    }
    const query = `watch=1&timeoutSeconds=${watchSeconds}&resourceVersion=${version}`;
    const options = { signal, timeoutMs: (watchSeconds + 5) * 1000, ownConnection: true };
    const stream = await client().open('GET', `${path}?${query}`, options);
    try {
      for await (const line of createInterface({ input: stream })) {
        const event: Json = JSON.parse(line);
        const object = valueAt(event, 'object') ?? null;
        // An error's object has no version, which leads to a new list.
        version = textAt(object, 'metadata', 'resourceVersion');
        if (textAt(event, 'type') === 'ERROR') return;
        see(object);
      }
    } finally {
      stream.destroy();
    }
  };
  while (!signal.aborted) {
    await listAndWatch().catch(() => {});
    await sleep(retryMs, undefined, { signal }).catch(() => {});
  }
}

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../base/errors.ts';
import { type Json, listAt, valueAt } from '../base/json.ts';
import type { KubeClient } from '../kube/client.ts';
import { textAt } from '../kube/objects.ts';

const watchSeconds = 120;
const retryMs = 1000;

/**
 * Gives `reconcile` all the objects at `path` whenever one changes, for ever.
 * After any failure, and every two minutes, it lists afresh, so nothing is missed for long.
 */
export async function follow(
  client: KubeClient,
  path: string,
  reconcile: (objects: Json[]) => Promise<void>,
): Promise<never> {
  for (;;) {
    try {
      await listAndWatch(client, path, reconcile);
    } catch (error) {
      console.error(`${path}: ${messageOf(error)}`);
      await sleep(retryMs);
    }
  }
}

async function listAndWatch(
  client: KubeClient,
  path: string,
  reconcile: (objects: Json[]) => Promise<void>,
): Promise<void> {
  const uidOf = (object: Json | undefined): string => textAt(object, 'metadata', 'uid');
  const list = await client.json('GET', path);
  const objects = new Map(listAt(list, 'items').map((object) => [uidOf(object), object]));
  await reconcile([...objects.values()]);

  const query = `watch=1&timeoutSeconds=${watchSeconds}&resourceVersion=${textAt(list, 'metadata', 'resourceVersion')}`;
  const stream = await client.open('GET', `${path}?${query}`, { timeoutMs: (watchSeconds + 10) * 1000 });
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

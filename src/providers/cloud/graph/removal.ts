import type { Task } from '../../../base/events.ts';
import { finishAll, Pending } from '../../../base/wait.ts';
import { someOf } from '../../../base/words.ts';
import { type Found, isClusters, type ResourceKind, titleOf } from './kind.ts';
import type { Reader } from './reader.ts';
import { persist } from './retry.ts';

export interface Owned extends Found {
  kind: string;
}

/** Lists until none of the cluster's is left, as a deletion takes time and a controller may have made another meanwhile. */
export async function removeKind<Api>(
  reader: Reader<Api>,
  kind: ResourceKind<Api>,
  pick: (found: Found) => boolean,
  task: Task,
  /** These are deleted whether or not the list has them. */
  known: readonly Found[] = [],
): Promise<Owned[]> {
  const { cloud } = reader;
  const begun = new Map<string, Owned>();
  const begin = async (found: Found): Promise<void> => {
    task.progress(`deleting ${titleOf({ kind, name: found.name })}`);
    begun.set(found.id.toLowerCase(), { ...found, kind: kind.name });
    await persist(cloud, task, async () =>
      kind.delete?.(found, { api: cloud.api, task }).catch((error: unknown) => {
        if (cloud.troubleOf(error) !== 'missing') throw error;
      }),
    );
  };
  await finishAll(known.map(begin));
  return reader.until(task, async () => {
    for (;;) {
      const left = (await reader.list(kind, task)).filter((found) => isClusters(found) && pick(found));
      if (left.length === 0) return [...begun.values()];
      const fresh = left.filter(({ id }) => !begun.has(id.toLowerCase()));
      if (fresh.length === 0) return new Pending(`${someOf(left.map(({ name }) => name))} to go`);
      await finishAll(fresh.map(begin));
    }
  });
}

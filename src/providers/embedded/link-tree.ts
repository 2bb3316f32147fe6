import { mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Task } from '../../base/events.ts';
import { exists, removeTree } from '../../base/files.ts';
import { attempt, run } from '../../base/process.ts';

/** Hard links take no room, and keep the cluster's programs when the cache is cleared. */
export async function linkTree(source: string, target: string, task: Task): Promise<void> {
  if (await exists(target)) return;
  const partial = `${target}.partial`;
  await mkdir(dirname(target), { recursive: true, mode: 0o700 });
  await removeTree(partial);
  if ((await attempt(['cp', '-al', '--', source, partial], { task: { ...task, debug: () => {} } })).exitCode !== 0) {
    task.progress('copying, as the cache is on another file system');
    await removeTree(partial);
    await run(['cp', '-a', '--reflink=auto', '--', source, partial], {
      task,
      purpose: "copy the nodes' programs",
    }).catch(async (error: unknown) => {
      // It may be what has filled the disk.
      await removeTree(partial);
      throw error;
    });
  }
  await rename(partial, target);
}

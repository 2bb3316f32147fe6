import type { Task } from './events.ts';
import { run } from './process.ts';

/** rm copes with trees deeper than a path can name, which a pod can make on a disk. */
export async function removeDeepTree(path: string, task?: Task): Promise<void> {
  const remove = (): Promise<string> =>
    run(['rm', '-rf', '--one-file-system', '--', path], { task, purpose: `remove ${path}` });
  // A copy that a killed run has left may add files meanwhile, until its own folders are gone.
  await remove().catch(remove).catch(remove);
}

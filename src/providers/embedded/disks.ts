import { mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { removeDeepTree } from '../../base/deep-tree.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { exists, listIfPresent, unlessMissing } from '../../base/files.ts';
import { run } from '../../base/process.ts';
import { finishAll } from '../../base/wait.ts';
import { SavedDisks } from '../saved-disks.ts';
import { canHoldDisks, type Machines } from './machines.ts';

/** The provider's folder, and the id from which the files of its disks are owned. */
interface Home {
  folder: string;
  rootId: number;
}

export async function saveDisks(home: Home, folder: string, running: Machines | undefined, task: Task): Promise<void> {
  const saved = new SavedDisks(folder);
  await requireOnDisk(home.folder);
  await saved.create();
  const disks = join(home.folder, 'disks');
  const names = await listIfPresent(disks);
  const copy = (): Promise<void> => copyDisks(names, disks, join(folder, 'disks'), task);
  await (running ? running.whileFrozen(copy, task) : copy());
  await run(['sync', '--file-system', '--', folder], { task, purpose: 'write the disks out' });
  await saved.finish({ fitting: fittingOf(home), machines: names.map((name) => ({ name })) });
}

/** The machines are stopped, and their disks given up, only once all the copies are there. */
export async function restoreDisks(
  home: Home,
  folder: string,
  names: readonly string[],
  stopMachines: () => Promise<void>,
  task: Task,
): Promise<void> {
  await requireOnDisk(home.folder);
  await new SavedDisks(folder).require(names, fittingOf(home));
  const disks = join(home.folder, 'disks');
  const [next, old] = [`${disks}.next`, `${disks}.old`];
  await copyDisks(names, join(folder, 'disks'), next, task);
  await stopMachines();
  await removeDeepTree(old, task);
  await unlessMissing(rename(disks, old));
  await rename(next, disks);
  await removeDeepTree(old, task);
}

/** It is moved aside first, so that no machine can start on half a disk. */
export async function removeDisk(disks: string, name: string, task: Task): Promise<void> {
  const aside = `${disks}.removed.${name}`;
  await removeDeepTree(aside, task);
  await unlessMissing(rename(join(disks, name), aside));
  await removeDeepTree(aside, task);
}

async function copyDisks(names: readonly string[], from: string, to: string, task: Task): Promise<void> {
  // The copying of a run that was killed goes on, and holds this lock until it ends.
  if (await exists(to)) await run(['flock', to, 'true'], { task, purpose: 'wait for an earlier copy' });
  await removeDeepTree(to, task);
  await mkdir(to);
  // Unless they are named, cp passes over attributes that it cannot copy, and overlays keep their meaning in them.
  const flags = ['--archive', '--preserve=xattr', '--reflink=auto', '--one-file-system'];
  await finishAll(
    names.map(async (name) => {
      await run(['flock', '--shared', to, 'cp', ...flags, '--', join(from, name), to], {
        task,
        purpose: `copy the disk of ${name}`,
      });
    }),
  );
}

function fittingOf({ rootId }: Home): string {
  return `embedded machines with ids from ${rootId}`;
}

async function requireOnDisk(folder: string): Promise<void> {
  if (await canHoldDisks(folder)) return;
  throw new SlipwayError('disks-in-memory', `The nodes' disks are kept in memory, as ${folder} is on an overlay.`, {
    kind: 'infrastructure',
    hint: 'Only disks in a folder can be saved and restored. Create the cluster with SLIPWAY_HOME on another file system.',
  });
}

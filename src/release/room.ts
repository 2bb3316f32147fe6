import { statfs } from 'node:fs/promises';
import { diskFull } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { mebibyte } from '../base/limits.ts';

const lookEveryMs = 2000;

/** For a program that does not say when the disk of `folder` is full. apt then waits for ever, or blames a signature. */
export async function whileRoomLasts<T>(folder: string, task: Task, work: (task: Task) => Promise<T>): Promise<T> {
  const full = new AbortController();
  const look = async (): Promise<void> => {
    const disk = await statfs(folder).catch(() => undefined);
    // A file system with no limit reports no blocks at all.
    if (disk?.blocks && disk.bavail * disk.bsize < mebibyte) full.abort(diskFull(folder, 'less than 1 MiB is left'));
  };
  const timer = setInterval(look, lookEveryMs);
  try {
    return await work({ ...task, signal: AbortSignal.any([task.signal, full.signal]) });
  } catch (error) {
    await look();
    throw full.signal.reason ?? error;
  } finally {
    clearInterval(timer);
  }
}

import { open, stat } from 'node:fs/promises';
import { SlipwayError } from './errors.ts';
import { unlessMissing } from './files.ts';
import { attempt } from './process.ts';

export interface Lock {
  release(): Promise<void>;
}

/**
 * Locks an existing file or folder, or gives `undefined` if another has it.
 * The lock is the kernel's and belongs to our descriptor, so it ends with this process however that ends.
 */
export async function tryLock(path: string): Promise<Lock | undefined> {
  const handle = await open(path, 'r');
  let held = false;
  try {
    const { exitCode, stderr } = await attempt(['flock', '--nonblock', '3'], { descriptor: handle.fd });
    if (exitCode > 1) throw new SlipwayError('lock-failed', `Could not lock ${path}: ${stderr.trim()}`);
    // The last holder may have removed the path, and then this lock would guard nothing.
    held = exitCode === 0 && (await unlessMissing(stat(path)))?.ino === (await handle.stat()).ino;
    return held ? { release: () => handle.close() } : undefined;
  } finally {
    if (!held) await handle.close();
  }
}

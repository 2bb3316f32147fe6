import { constants, type FileHandle, open, stat } from 'node:fs/promises';
import { errnoOf, SlipwayError } from './errors.ts';
import { unlessMissing } from './files.ts';
import { attempt } from './process.ts';

export interface Lock {
  /** What the locked file holds, whatever has its path by now. */
  read(): Promise<string>;
  release(): Promise<void>;
}

/**
 * Locks an existing file or folder, or gives `undefined` if another has it.
 * The lock is the kernel's and belongs to our descriptor, so it ends with this process however that ends.
 */
export async function tryLock(path: string): Promise<Lock | undefined> {
  const handle = await (process.platform === 'darwin' ? openLocked(path) : open(path, 'r'));
  if (!handle) return undefined;
  let held = false;
  try {
    const isOurs = process.platform === 'darwin' || (await flock(handle, path));
    // The last holder may have removed the path, and then this lock would guard nothing.
    held = isOurs && (await unlessMissing(stat(path)))?.ino === (await handle.stat()).ino;
    return held ? { read: () => handle.readFile('utf8'), release: () => handle.close() } : undefined;
  } finally {
    if (!held) await handle.close();
  }
}

async function flock(handle: FileHandle, path: string): Promise<boolean> {
  const { exitCode, stderr } = await attempt(['flock', '--nonblock', '3'], { descriptor: handle.fd });
  if (exitCode > 1) throw new SlipwayError('lock-failed', `Could not lock ${path}: ${stderr.trim()}`);
  return exitCode === 0;
}

/** macOS has no flock program, but takes the same lock as it opens a file. Node.js has no name for the flag. */
function openLocked(path: string): Promise<FileHandle | undefined> {
  const O_EXLOCK = 0x20;
  return open(path, constants.O_RDONLY | constants.O_NONBLOCK | O_EXLOCK).catch((error: unknown) => {
    if (errnoOf(error) === 'EAGAIN') return undefined;
    throw error;
  });
}

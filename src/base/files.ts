import { createHash, randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile, link, mkdir, open, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errnoOf, namingFullDisk } from './errors.ts';
import { decodeText } from './text.ts';

/** Turns "no such file" into `undefined`. */
export async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

export async function exists(path: string): Promise<boolean> {
  return (await unlessMissing(stat(path))) !== undefined;
}

/** An editor may have saved it, so a byte order mark is heeded and dropped. */
export function readIfPresent(path: string): Promise<string | undefined> {
  return unlessMissing(readFile(path).then(decodeText));
}

export async function listIfPresent(folder: string): Promise<string[]> {
  return (await unlessMissing(readdir(folder))) ?? [];
}

/** Readers see the old content or the new, whenever the writer or the host dies. */
export async function writeAtomically(path: string, content: string | Uint8Array, mode = 0o600): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = `${path}.${randomBytes(4).toString('hex')}.tmp`;
  try {
    const file = await open(temporary, 'wx', mode);
    try {
      await file.writeFile(content);
      await file.datasync();
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw namingFullDisk(error, path);
  }
}

/** What `writeAtomically` leaves of the `own` files in a folder when it is killed. A user's file may end alike. */
export async function removeHalfWritten(folder: string, own: RegExp): Promise<void> {
  for (const name of await listIfPresent(folder)) {
    const target = /^(.+)\.[\da-f]{8}\.tmp$/.exec(name)?.[1];
    if (target && own.test(target)) await rm(join(folder, name), { force: true });
  }
}

export function removeTree(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}

/** A hard link takes no room, and outlives its source. A target that exists is left as it is. */
export async function linkOrCopy(source: string, target: string): Promise<void> {
  if (await exists(target)) return;
  const partial = `${target}.partial`;
  await mkdir(dirname(target), { recursive: true, mode: 0o755 });
  await rm(partial, { force: true });
  await link(source, partial).catch(() => copyFile(source, partial));
  await rename(partial, target);
}

export async function sha256Of(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file, { highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest('hex');
}

// What a cache entry held when it was made, by which a file that is later lost, cut short or changed is found.
import { lstatSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { errnoOf } from '../base/errors.ts';
import { sha256Of } from '../base/files.ts';

/** A file has all its fields. Of a link or a folder, only that it exists is known. */
const itemSchema = z.object({
  path: z.string(),
  file: z.object({ bytes: z.int(), runs: z.boolean(), changedMs: z.number(), sha256: z.string() }).optional(),
});
export const contentsSchema = z.array(itemSchema);
export type Contents = z.infer<typeof contentsSchema>;

const runs = (mode: number): boolean => (mode & 0o100) !== 0;

export async function contentsOf(root: string, signal: AbortSignal, folder = ''): Promise<Contents> {
  const contents: Contents = [];
  for (const name of await readdir(join(root, folder))) {
    signal.throwIfAborted();
    const path = join(folder, name);
    const stats = await lstat(join(root, path));
    if (stats.isFile()) {
      const sha256 = await sha256Of(join(root, path));
      contents.push({ path, file: { bytes: stats.size, runs: runs(stats.mode), changedMs: stats.mtimeMs, sha256 } });
    } else contents.push({ path }, ...(stats.isDirectory() ? await contentsOf(root, signal, path) : []));
  }
  return contents;
}

/**
 * Gives the first fault, or else whether any file has only got a new time, which `contents` then has.
 * Unless `readsAll`, a file with its old size and time is not read, which saves a create some seconds.
 */
export async function compare(
  root: string,
  contents: Contents,
  readsAll: boolean,
): Promise<{ fault: string } | { isRedated: boolean }> {
  let isRedated = false;
  for (const { path, file } of contents) {
    const place = `${root}/${path}`;
    try {
      // There are thousands, and each is quicker than a turn of the event loop.
      const { size, mode, mtimeMs } = lstatSync(place);
      if (!file) continue;
      if (size !== file.bytes) return { fault: `${place} has ${size} bytes, and had ${file.bytes}` };
      if (file.runs && !runs(mode)) return { fault: `${place} is no longer executable` };
      if (mtimeMs === file.changedMs && !readsAll) continue;
      if ((await sha256Of(place)) !== file.sha256) return { fault: `${place} has been changed` };
      isRedated ||= mtimeMs !== file.changedMs;
      file.changedMs = mtimeMs;
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT' && errnoOf(error) !== 'ENOTDIR') throw error;
      return { fault: `${place} is missing` };
    }
  }
  return { isRedated };
}

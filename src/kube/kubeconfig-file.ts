import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { access, appendFile, mkdir, open, readFile, readlink, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { errnoOf, messageOf, SlipwayError } from '../base/errors.ts';
import { unlessMissing } from '../base/files.ts';
import { KubeconfigDocument } from './kubeconfig-document.ts';
import { type LockOptions, lockKubeconfig } from './kubeconfig-lock.ts';

/** How replacing fails for a file that may still be written: a bind mount, another's file, a closed folder. */
const cannotReplace: ReadonlySet<string | undefined> = new Set([
  'EBUSY',
  'EXDEV',
  'EPERM',
  'EACCES',
  'EROFS',
  'EINVAL',
]);

/** Reads, edits and writes one kubeconfig while holding the lock that kubectl takes. A missing file is empty. */
export async function editKubeconfig(
  file: string,
  options: LockOptions,
  edit: (document: KubeconfigDocument) => void,
): Promise<void> {
  try {
    // Renaming over a device, as with KUBECONFIG=/dev/null, would destroy it.
    if ((await unlessMissing(stat(file)))?.isFile() === false) throw new Error('it is not a regular file');
    const release = await lockKubeconfig(file, options);
    try {
      const target = await followLinks(file);
      const temporary = temporaryFor(file, target);
      await rm(temporary, { force: true }).catch(() => {});
      const bytes = (await unlessMissing(readFile(file))) ?? Buffer.alloc(0);
      if (!isUtf8(bytes)) throw new Error('it is not UTF-8 text');
      const before = bytes.toString();
      const document = new KubeconfigDocument(before, file);
      edit(document);
      const after = document.toString();
      if (after !== before) await write(target, after, temporary);
    } finally {
      await release();
    }
  } catch (error) {
    throw kubeconfigFailure(file, error);
  }
}

export function kubeconfigFailure(file: string, error: unknown): SlipwayError {
  if (error instanceof SlipwayError) return error;
  return new SlipwayError('kubeconfig-unwritable', `Cannot update the kubeconfig ${file}: ${messageOf(error)}.`, {
    hint: 'Check the file and its folder, or set KUBECONFIG to a file that you can write.',
    cause: error,
  });
}

/** Like `realpath`, but a link may point at a file that does not exist yet. */
async function followLinks(file: string): Promise<string> {
  const real = await unlessMissing(realpath(file));
  if (real !== undefined) return real;
  const target = await unlessMissing(readlink(file));
  return target === undefined ? file : followLinks(resolve(await realpath(dirname(file)), target));
}

/** One name for each lock, so that its next holder finds what a killed one left, which has keys in it. */
function temporaryFor(locked: string, target: string): string {
  return join(dirname(target), `.slipway-${createHash('sha256').update(locked).digest('hex').slice(0, 8)}.tmp`);
}

async function write(file: string, text: string, temporary: string): Promise<void> {
  const old = await unlessMissing(stat(file));
  if (old === undefined) return replace(file, text, temporary);
  // A rename would get past a file that the user made read-only.
  await access(file, constants.W_OK);
  if (old.nlink > 1) return overwrite(file, text);
  try {
    await replace(file, text, temporary, old);
  } catch (error) {
    if (!cannotReplace.has(errnoOf(error))) throw error;
    await overwrite(file, text);
  }
}

/** Atomic, and keeps the mode and the owner, which matters under sudo. */
async function replace(file: string, text: string, temporary: string, old?: Stats): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const handle = await open(temporary, 'wx', 0o600);
  try {
    await handle.writeFile(text);
    if (old) {
      await handle.chown(old.uid, old.gid);
      await handle.chmod(old.mode & 0o7777);
    }
    await handle.datasync();
    await rename(temporary, file);
  } finally {
    await handle.close();
    await rm(temporary, { force: true });
  }
}

/** Grows first, with blank lines, so that a full disk leaves the old text whole. Truncates last, so that it is never empty. */
async function overwrite(file: string, text: string): Promise<void> {
  await appendFile(file, '\n'.repeat(Math.max(0, Buffer.byteLength(text) - (await stat(file)).size)));
  const handle = await open(file, 'r+');
  try {
    await handle.writeFile(text);
    await handle.truncate(Buffer.byteLength(text));
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

// kubectl's lock is a file that exists, which a program that is killed leaves behind. slipway marks those that it
// makes, and holds the kernel's lock on them too. So a marked one belongs to whoever gets the kernel's lock.
import { writeFileSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf, SlipwayError } from '../base/errors.ts';
import { tryLock } from '../base/lock.ts';

export interface LockOptions {
  signal?: AbortSignal;
  /** How long to wait for another program's lock. The default is 20 s. */
  lockTimeoutMs?: number;
}

type Release = () => Promise<void>;

const mark = 'Made by slipway, whose next run removes it if it was left behind.\n';

export function lockFileOf(file: string): string {
  return `${file}.lock`;
}

export async function hasOwnLock(file: string): Promise<boolean> {
  return (await readFile(lockFileOf(file), 'utf8').catch(() => '')) === mark;
}

export async function lockKubeconfig(file: string, { signal, lockTimeoutMs = 20_000 }: LockOptions): Promise<Release> {
  const lockFile = lockFileOf(file);
  const deadline = performance.now() + lockTimeoutMs;
  for (let tries = 1; !signal?.aborted; tries++) {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    const isNew = await createMarked(lockFile);
    // Asking the kernel takes a program, so that is done only about once a second for a file that was there.
    const isWorthAsking = isNew || (tries % 30 === 0 && (await hasOwnLock(file)));
    const release = isWorthAsking && (await tryToTake(lockFile, isNew));
    if (release) return release;
    // Another program's lock does not name its owner, so there is no telling a stale one from a slow one.
    if (performance.now() >= deadline) {
      throw new SlipwayError('kubeconfig-locked', `Gave up waiting for the kubeconfig's lock, ${lockFile}.`, {
        hint: `If no other program is changing the kubeconfig, remove ${lockFile} and try again.`,
      });
    }
    await sleep(10 + Math.random() * 40);
  }
  throw new SlipwayError('interrupted', `Interrupted before the kubeconfig ${file} was updated.`, {
    kind: 'interrupted',
    hint: 'Run the command again.',
    cause: signal.reason,
  });
}

async function tryToTake(lockFile: string, isNew: boolean): Promise<Release | undefined> {
  const remove = (): Promise<void> => rm(lockFile, { force: true });
  const held = await tryLock(lockFile).catch((error: unknown) => (errnoOf(error) === 'ENOENT' ? undefined : 'failed'));
  // On a file system without such locks, the file alone counts.
  if (held === 'failed') return isNew ? remove : undefined;
  if (held && (await held.read()) === mark) return () => remove().finally(held.release);
  await held?.release();
  return undefined;
}

/** False if there is one already. */
async function createMarked(lockFile: string): Promise<boolean> {
  try {
    // Synchronous, to leave a kill next to no time between the file and its mark.
    writeFileSync(lockFile, mark, { flag: 'wx', mode: 0o600 });
    return true;
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return false;
    // A full disk may have room for the file, but not for the mark.
    if (error instanceof Error && 'syscall' in error && error.syscall !== 'open') await rm(lockFile, { force: true });
    throw error;
  }
}

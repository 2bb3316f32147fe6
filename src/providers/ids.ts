import { readFile, stat } from 'node:fs/promises';
import { SlipwayError } from '../base/errors.ts';
import { readIfPresent } from '../base/files.ts';

export interface IdRange {
  first: number;
  count: number;
}

export interface IdMapping {
  containerID: number;
  hostID: number;
  size: number;
}

/** How many user ids a machine has when they are shifted. */
export const shiftedIds = 2 ** 24;

/** Kernel-wide files belong to the kernel's own root, which only the first user namespace can name. */
async function inUserNamespace(): Promise<boolean> {
  return (await stat('/proc/sys/kernel/panic')).uid !== 0;
}

/**
 * The host's id for a machine's root. Real root shifts machines to ids that nobody else has.
 * Root of a user namespace cannot make the id-mapped mounts for that, and its ids are harmless to the host already.
 */
export async function chooseRootId(): Promise<number> {
  if (await inUserNamespace()) return 0;
  const taken = await Promise.all(['/etc/subuid', '/etc/subgid'].map(readIfPresent));
  const first = freeBlock(parseSubordinateIds(taken.join('\n')), await ownIds('uid'));
  if (first !== undefined) return first;
  throw new SlipwayError('host-unsupported', `No range of ${shiftedIds} user ids is free for the nodes.`, {
    kind: 'infrastructure',
    hint: 'Free one between 2^30 and 2^31 in /etc/subuid and /etc/subgid.',
  });
}

export async function idMappings(kind: 'uid' | 'gid', rootId: number): Promise<IdMapping[]> {
  if (rootId !== 0) return [{ containerID: 0, hostID: rootId, size: shiftedIds }];
  return (await ownIds(kind)).map(({ first, count }) => ({ containerID: first, hostID: first, size: count }));
}

/** The ids that exist in this process's user namespace. */
export async function ownIds(kind: 'uid' | 'gid'): Promise<IdRange[]> {
  const lines = (await readFile(`/proc/self/${kind}_map`, 'utf8')).trim().split('\n');
  return lines.map((line) => {
    const [first = 0, , count = 0] = line.trim().split(/\s+/).map(Number);
    return { first, count };
  });
}

export function parseSubordinateIds(text: string): IdRange[] {
  return [...text.matchAll(/^[^#:\n]+:\s*(\d+):\s*(\d+)\s*$/gm)].map(([, first, count]) => ({
    first: Number(first),
    count: Number(count),
  }));
}

/** Searches from 2^30, above what `useradd` hands out, to 2^31, where some programs see negative numbers. */
export function freeBlock(taken: readonly IdRange[], available: readonly IdRange[]): number | undefined {
  for (let first = 2 ** 30; first < 2 ** 31; first += shiftedIds) {
    const end = first + shiftedIds;
    const exists = available.some((range) => range.first <= first && end <= range.first + range.count);
    if (exists && !taken.some((range) => range.first < end && first < range.first + range.count)) return first;
  }
  return undefined;
}

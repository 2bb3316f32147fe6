import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { unlessMissing } from '../../base/files.ts';
import { chunksOf } from '../../release/tar-stream.ts';
import { parts, type Snapshot } from './store.ts';

const checksumBytes = 32;

export function databaseOf({ path }: Pick<Snapshot, 'path'>): string {
  return join(path, parts.database);
}

/** Gives nothing unless the file ends in the SHA-256 of all before it, as what etcd saves does. */
export async function measureDatabase(file: string): Promise<{ bytes: number; sha256: string } | undefined> {
  const bytes = (await unlessMissing(stat(file)))?.size ?? 0;
  if (bytes <= checksumBytes) return undefined;
  const hash = createHash('sha256');
  const tail: Buffer[] = [];
  let left = bytes - checksumBytes;
  for await (const chunk of chunksOf(file)) {
    hash.update(chunk.subarray(0, left));
    if (chunk.length > left) tail.push(chunk.subarray(left));
    left = Math.max(0, left - chunk.length);
  }
  const checksum = Buffer.concat(tail);
  return hash.copy().digest().equals(checksum) ? { bytes, sha256: hash.update(checksum).digest('hex') } : undefined;
}

export async function requireIntact(snapshot: Snapshot): Promise<void> {
  if ((await measureDatabase(databaseOf(snapshot)))?.sha256 === snapshot.etcd.sha256) return;
  throw new SlipwayError('snapshot-damaged', `The snapshot ${snapshot.name} is damaged: its etcd.db is not as saved.`, {
    hint: 'Nothing was changed. Use another snapshot.',
  });
}

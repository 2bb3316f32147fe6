import { createHash } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { errnoOf, messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { numberAt, parseIfJson } from '../../base/json.ts';
import { newerFormat } from '../../base/stored.ts';
import { archiveEnd, BrokenTar, blockSize, chunksOf, parsed, whole } from '../tar-stream.ts';
import * as format from './format.ts';
import { reporting } from './progress.ts';

const endLength = 2 * blockSize + archiveEnd.length;
const largestManifest = 8 << 20;

/** A bundle of which only the two ends have been read. What they claim is true once it has been verified. */
export interface BundleFile {
  path: string;
  stats: Stats;
  manifest: format.Manifest;
  seal: string;
}

export async function openBundle(path: string): Promise<BundleFile> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw foreign(path, `it is ${stats.isDirectory() ? 'a folder' : 'no regular file'}`);
    const manifest = await manifestIn(path);
    const end = await whole(createReadStream(path, { start: Math.max(0, stats.size - endLength) }));
    const seal = end.toString('latin1', blockSize, blockSize + 64);
    if (/^[0-9a-f]{64}$/.test(seal) && end.equals(await format.endOfBundle(seal)))
      return { path, stats, manifest, seal };
    throw format.damagedBundle(path, `is cut short, or was changed: its ${stats.size} bytes do not end in its seal`);
  } catch (cause) {
    if (cause instanceof BrokenTar) throw format.damagedBundle(path, cause.message);
    if (cause instanceof SlipwayError) throw cause;
    const reason = errnoOf(cause) === 'ENOENT' ? 'there is no such file' : messageOf(cause);
    throw new SlipwayError('bundle-unreadable', `Could not read the bundle ${path}: ${reason}.`, {
      hint: '--bundle or SLIPWAY_BUNDLE names it.',
      cause,
    });
  }
}

/** Reads the whole file, and fails if it is not as it was written. */
export async function bundleDigest(file: string, task: Task): Promise<format.BundleDigest> {
  const bundle = await openBundle(file);
  const reading = verifying(bundle, task);
  for (;;) {
    const next = await reading.next();
    if (next.done) return next.value;
  }
}

/** The file's bytes. Its seal and the end of the archive come only if all before them is as it was written. */
export async function* verifying(
  { path, stats, seal }: BundleFile,
  task: Task,
): AsyncGenerator<Buffer, format.BundleDigest> {
  const hash = createHash('sha256');
  const body = createReadStream(path, { end: stats.size - endLength - 1, highWaterMark: 1 << 20 });
  for await (const chunk of reporting(body, 'read', task)) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.copy().digest('hex') !== seal)
    throw format.damagedBundle(path, 'was changed after it was made, as its content does not match its seal');
  const end = await format.endOfBundle(seal);
  yield end;
  return { sha256: hash.update(end).digest('hex'), bytes: stats.size };
}

async function manifestIn(path: string): Promise<format.Manifest> {
  const start = await whole(createReadStream(path, { end: format.manifestName.length }));
  if (start.toString('hex', 0, 2) === '1f8b') throw foreign(path, 'it is gzipped, and a bundle is a plain tar');
  if (String(start) === `${format.manifestName}\0`) {
    for await (const { size, content } of parsed(chunksOf(path))) {
      if (size <= largestManifest) return checked(parseIfJson(String(await whole(content))), path);
      break;
    }
  }
  throw foreign(path, start.length === 0 ? 'it is empty' : `it is no tar that starts with ${format.manifestName}`);
}

function checked(data: unknown, path: string): format.Manifest {
  const version = numberAt(data, 'format');
  if (version > format.bundleFormat.version) throw newerFormat(path, version);
  const manifest = format.bundleFormat.schema.safeParse(data).data;
  if (!manifest) throw format.damagedBundle(path, `has a malformed ${format.manifestName}`);
  return manifest;
}

function foreign(path: string, reason: string): SlipwayError {
  return new SlipwayError('not-a-bundle', `${path} is not a slipway bundle: ${reason}.`, {
    hint: '"slipway create bundle" makes one.',
  });
}

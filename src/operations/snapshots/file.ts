// A snapshot as one file: a plain tar archive of its description and etcd's data.

import { createWriteStream } from 'node:fs';
import { access, constants, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { errnoOf, messageOf, namingFullDisk, SlipwayError } from '../../base/errors.ts';
import { exists, unlessMissing } from '../../base/files.ts';
import { maxArchiveJsonBytes, sizeInWords } from '../../base/limits.ts';
import { archiveEnd, BrokenTar, type Chunks, chunksOf, entriesAt, packed, parsed } from '../../release/tar-stream.ts';
import { descriptionIn, parts, type Snapshot } from './store.ts';

const members: readonly string[] = [parts.description, parts.objects, parts.database];

function writePrivately(file: string, content: Chunks, signal: AbortSignal | undefined): Promise<void> {
  return pipeline(content, createWriteStream(file, { flags: 'wx', mode: 0o600, flush: true }), { signal }).catch(
    (error: unknown) => {
      throw namingFullDisk(error, dirname(file));
    },
  );
}

export async function requireNewFile(file: string): Promise<void> {
  if (await exists(file)) throw invalidFile(`${file} exists, and a snapshot never replaces a file.`);
  if (!(await unlessMissing(stat(dirname(file))))?.isDirectory())
    throw invalidFile(`There is no folder ${dirname(file)}.`);
}

export async function packSnapshot(folder: string, file: string, signal?: AbortSignal): Promise<void> {
  async function* archive(): AsyncIterable<Buffer> {
    for (const name of members) yield* packed(entriesAt(join(folder, name), name));
    yield archiveEnd;
  }
  // One name, so that the next run finds what a killed one left, which has Secrets in it.
  const partial = `${file}.slipway-partial`;
  try {
    await rm(partial, { force: true });
    await writePrivately(partial, archive(), signal);
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}

async function requireReadable(file: string): Promise<void> {
  const found = await unlessMissing(access(file, constants.R_OK).then(() => stat(file))).catch((error: unknown) => {
    throw invalidFile(`${file} cannot be read: ${messageOf(error)}.`);
  });
  if (!found?.isFile()) throw invalidFile(`There is no file ${file}.`);
}

function invalidFile(message: string): SlipwayError {
  return new SlipwayError('invalid-file', message, { kind: 'usage' });
}

/** Into an empty folder. Whatever else the archive holds is passed over. */
export async function unpackSnapshot(file: string, folder: string, signal?: AbortSignal): Promise<Snapshot> {
  const refusal = (reason: string): SlipwayError =>
    new SlipwayError('snapshot-damaged', `${file} cannot be restored: it ${reason}.`, {
      hint: 'Give a file that "slipway snapshot save --to" wrote.',
    });
  await requireReadable(file);
  try {
    for await (const { path, type, size, content } of parsed(chunksOf(file))) {
      if (type !== 'File' || !members.includes(path)) continue;
      if (path !== parts.database && size > maxArchiveJsonBytes)
        throw refusal(`holds a ${path} larger than the limit of ${sizeInWords(maxArchiveJsonBytes)}`);
      await writePrivately(join(folder, path), content, signal);
    }
  } catch (error) {
    if (error instanceof BrokenTar) throw refusal(error.message);
    throw errnoOf(error) === 'EEXIST' ? refusal('holds a file twice') : error;
  }
  const description = await descriptionIn(folder)
    .read()
    .catch((error: unknown) => {
      if (!(error instanceof SlipwayError)) throw error;
      throw new SlipwayError(error.code, error.message.replace(`${folder}/`, `In ${file}, `), { hint: error.hint });
    });
  if (!description) throw refusal(`holds no ${parts.description}`);
  return { ...description, kind: 'etcd', path: folder };
}

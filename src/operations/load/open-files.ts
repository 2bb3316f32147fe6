import { randomBytes } from 'node:crypto';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { errnoOf, messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import { gibibyte, maxArchiveBytes, maxGzipRatio, mebibyte } from '../../base/limits.ts';
import { blockSize, tooLarge } from '../../release/tar-stream.ts';
import { requireTarStart, TarFile, unusableArchive } from './tar-file.ts';

/** The archives of one load. What comes through a pipe or gzipped is kept in a file that has no name. */
export class OpenFiles {
  private readonly handles: FileHandle[] = [];

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** The path `-` is standard input. */
  async archiveAt(path: string, task: Task): Promise<TarFile> {
    const title = path === '-' ? 'Standard input' : path;
    const { signal } = task;
    const keep = (source: Readable): Promise<FileHandle> =>
      this.spool((file) => pipeline(source, within(maxArchiveBytes, title), file, { signal }));
    try {
      let handle = path === '-' ? await keep(process.stdin) : this.held(await open(path, 'r'));
      if (!(await handle.stat()).isFile()) handle = await keep(handle.createReadStream({ autoClose: false }));
      if (isGzip((await handle.read(Buffer.alloc(2), 0, 2, 0)).buffer)) {
        const grown = Math.ceil(((await handle.stat()).size * maxGzipRatio) / gibibyte) * gibibyte;
        const limit = Math.min(maxArchiveBytes, grown);
        const zipped = handle.createReadStream({ start: 0, autoClose: false });
        const gunzip = createGunzip({ chunkSize: mebibyte });
        handle = await this.spool((file) => pipeline(zipped, gunzip, within(limit, title), file, { signal }));
      }
      return await TarFile.read(handle, title);
    } catch (cause) {
      if (cause instanceof SlipwayError) throw cause;
      const errno = errnoOf(cause);
      if (errno === 'ENOENT') throw new SlipwayError('file-not-found', `There is no file ${path}.`, { cause });
      const reason = errno === 'EISDIR' ? 'it is a folder' : messageOf(cause);
      throw new SlipwayError('invalid-archive', `${title} could not be read: ${reason}.`, { cause });
    }
  }

  /** `write` runs a command with the descriptor as its output, so that no byte passes through this process. */
  async archiveFrom(title: string, write: (descriptor: number) => Promise<unknown>): Promise<TarFile> {
    const handle = await this.unnamedFile();
    await write(handle.fd).catch(async (cause: unknown) => {
      throw /stdout.*no space left/i.test(messageOf(cause)) ? await this.noRoom(cause) : cause;
    });
    return TarFile.read(handle, title);
  }

  async close(): Promise<void> {
    await Promise.all(this.handles.map((handle) => handle.close()));
  }

  private async spool(write: (file: Writable) => Promise<unknown>): Promise<FileHandle> {
    const handle = await this.unnamedFile();
    await write(
      new Writable({
        highWaterMark: 1 << 20,
        write: (chunk: Buffer, _encoding, done) =>
          void handle.appendFile(chunk).then(
            () => done(),
            async (cause: unknown) => done(await this.noRoom(cause)),
          ),
      }),
    );
    return handle;
  }

  private async unnamedFile(): Promise<FileHandle> {
    const path = join(await this.folder(), `slipway-${randomBytes(8).toString('hex')}`);
    const opening = open(path, 'wx+', 0o600).catch(async (cause: unknown) => Promise.reject(await this.noRoom(cause)));
    const handle = this.held(await opening);
    await rm(path);
    return handle;
  }

  /** /tmp may be held in memory. */
  private async folder(): Promise<string> {
    return this.env.TMPDIR || ((await exists('/var/tmp')) ? '/var/tmp' : tmpdir());
  }

  private async noRoom(cause: unknown): Promise<SlipwayError> {
    return new SlipwayError('no-room', `Could not keep the image in ${await this.folder()}: ${messageOf(cause)}`, {
      hint: 'TMPDIR names another folder.',
      cause,
    });
  }

  private held(handle: FileHandle): FileHandle {
    this.handles.push(handle);
    return handle;
  }
}

function isGzip(start: Buffer): boolean {
  return start.toString('hex', 0, 2) === '1f8b';
}

/** Passes on a tar or a gzip of at most `limit` bytes, so that nothing else fills the disk. */
function within(limit: number, title: string): (source: AsyncIterable<Buffer>) => AsyncIterable<Buffer> {
  return async function* (source) {
    let [start, bytes] = [Buffer.alloc(0), 0];
    for await (const chunk of source) {
      if (start.length < blockSize) {
        start = Buffer.concat([start, chunk]);
        if (start.length >= blockSize && !isGzip(start)) requireTarStart(start, title);
      }
      bytes += chunk.length;
      if (bytes > limit) {
        const hint = limit < maxArchiveBytes ? 'If it is meant to grow so much, gunzip it first.' : undefined;
        throw unusableArchive(title, `it ${tooLarge(limit).message}`).with({ hint });
      }
      yield chunk;
    }
  };
}

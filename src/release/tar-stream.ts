import { createReadStream } from 'node:fs';
import { lstat, readdir, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { Header, type HeaderData } from 'tar/header';
import { Pax } from 'tar/pax';
import { maxArchiveBytes, maxArchiveEntries, sizeInWords } from '../base/limits.ts';

export const blockSize = 512;
const chunkSize = 1 << 20;
const longestHeader = 1 << 16;

export type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

/** Owned by root. */
export interface TarEntry {
  path: string;
  type: Header['type'];
  mode: number;
  size: number;
  linkpath?: string | undefined;
  mtime?: Date | undefined;
  /** Read once, and before the next entry is asked for. */
  content: Chunks;
}

/** The message follows "it". */
export class BrokenTar extends Error {}

export const archiveEnd = Buffer.alloc(2 * blockSize);

export function chunksOf(file: string): AsyncIterable<Buffer> {
  return createReadStream(file, { highWaterMark: chunkSize });
}

/** Sticky, and open to all. */
const sharedFolder = 0o1002;

/** A file, or a folder and all below it, in an order that depends only on the names. */
export async function* entriesAt(file: string, path: string): AsyncIterable<TarEntry> {
  const stats = await lstat(file);
  const common = { path, mode: stats.mode & 0o7777, mtime: stats.mtime, size: 0, content: [] };
  if (stats.isSymbolicLink()) yield { ...common, type: 'SymbolicLink', linkpath: await readlink(file) };
  else if (stats.isDirectory()) {
    yield { ...common, type: 'Directory' };
    // What lies in a node image's /tmp, any user of this host may have put there.
    if ((stats.mode & sharedFolder) !== sharedFolder) yield* entriesIn(file, `${path}/`);
  } else {
    const highWaterMark = Math.min(stats.size + 1, chunkSize);
    const read = (): AsyncIterator<Buffer> => createReadStream(file, { highWaterMark })[Symbol.asyncIterator]();
    yield { ...common, type: 'File', size: stats.size, content: { [Symbol.asyncIterator]: read } };
  }
}

export async function* entriesIn(folder: string, prefix = ''): AsyncIterable<TarEntry> {
  for (const name of (await readdir(folder)).sort()) yield* entriesAt(join(folder, name), prefix + name);
}

/** Without `archiveEnd`. tar's own packer keeps either the owner or only some of the mode, and /tmp needs all of it. */
export async function* packed(entries: AsyncIterable<TarEntry> | Iterable<TarEntry>): AsyncIterable<Buffer> {
  for await (const { path, linkpath, content, ...rest } of entries) {
    const long = { path, ...(linkpath && { linkpath }), size: rest.size };
    const block = Buffer.alloc(blockSize);
    if (new Header({ ...rest, ...long, uid: 0, gid: 0 }).encode(block)) yield new Pax(long).encode();
    yield block;
    yield* content;
    if (paddingOf(rest.size) > 0) yield Buffer.alloc(paddingOf(rest.size));
  }
}

/** Makes sense of an archive's headers, which it is given in order, and holds them to the limits. */
export class TarHeaders {
  private extended: HeaderData | undefined;
  private entries = 0;
  private bytes = 0;

  constructor(private readonly limits = { bytes: maxArchiveBytes, entries: maxArchiveEntries }) {}

  /** Gives nothing at the archive's end. For a header that `isAboutNext`, pass its content to `extend`. */
  read(block: Buffer): (Omit<TarEntry, 'content'> & { isAboutNext: boolean }) | undefined {
    const { extended, limits } = this;
    const header = decoded(block, extended);
    if (header.nullBlock) return undefined;
    const { type, path = '', mode = 0, size = 0, linkpath, mtime } = header;
    const isAboutNext = ['ExtendedHeader', 'NextFileHasLongPath', 'NextFileHasLongLinkpath'].includes(type);
    if (isAboutNext && size > longestHeader) throw new BrokenTar('has a header that is far too long');
    // One such header is part of its entry, but a row of them must end.
    if (!isAboutNext || extended) this.entries++;
    this.bytes += size;
    if (this.entries > limits.entries) throw new BrokenTar(`has more than the limit of ${limits.entries} entries`);
    if (this.bytes > limits.bytes) throw tooLarge(limits.bytes);
    if (!isAboutNext) this.extended = undefined;
    const names = { path: extended?.path ?? path, linkpath: extended?.linkpath ?? (linkpath || undefined) };
    return { ...names, type, mode, size, mtime, isAboutNext };
  }

  extend(type: Header['type'], content: Buffer): void {
    const field = type === 'NextFileHasLongPath' ? 'path' : 'linkpath';
    this.extended =
      type === 'ExtendedHeader'
        ? Pax.parse(String(content))
        : { ...this.extended, [field]: String(content).split('\0', 1)[0] };
  }
}

export function tooLarge(limit: number): BrokenTar {
  return new BrokenTar(`is larger than the limit of ${sizeInWords(limit)}, unpacked`);
}

/** An archive's entries as they come, with their paths as they are written. tar's own unpacker rewrites links. */
export async function* parsed(archive: AsyncIterable<Buffer>, headers = new TarHeaders()): AsyncIterable<TarEntry> {
  const source = new ByteReader(archive[Symbol.asyncIterator]());
  try {
    for (;;) {
      const header = headers.read(await source.take(blockSize));
      if (!header) break;
      const { isAboutNext, ...entry } = header;
      const { type, size } = entry;
      const end = source.position + size;
      if (isAboutNext) headers.extend(type, await source.take(size));
      else yield { ...entry, content: source.upTo(end) };
      for await (const _unread of source.upTo(end + paddingOf(size)));
    }
    // A source that checks itself does so at its end.
    while (!(await source.chunks.next()).done);
  } finally {
    await source.chunks.return?.();
  }
}

function decoded(block: Buffer, extended: HeaderData | undefined): Header {
  try {
    const header = new Header(block, 0, extended);
    if (header.nullBlock || (header.cksumValid && (header.size ?? 0) >= 0)) return header;
  } catch {
    // A field that is no number.
  }
  throw new BrokenTar('has a damaged header');
}

export function paddingOf(size: number): number {
  return (blockSize - (size % blockSize)) % blockSize;
}

class ByteReader {
  position = 0;
  private held: Buffer = Buffer.alloc(0);

  constructor(readonly chunks: AsyncIterator<Buffer>) {}

  async *upTo(end: number): AsyncIterable<Buffer> {
    while (this.position < end) {
      if (this.held.length === 0) {
        const next = await this.chunks.next();
        if (next.done) throw new BrokenTar('is cut short');
        this.held = next.value;
      }
      const part = this.held.subarray(0, end - this.position);
      this.held = this.held.subarray(part.length);
      this.position += part.length;
      yield part;
    }
  }

  take(size: number): Promise<Buffer> {
    return whole(this.upTo(this.position + size));
  }
}

export async function whole(content: Chunks): Promise<Buffer> {
  const parts: Buffer[] = [];
  for await (const part of content) parts.push(part);
  return Buffer.concat(parts);
}

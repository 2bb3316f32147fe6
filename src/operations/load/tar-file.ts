import type { FileHandle } from 'node:fs/promises';
import { posix } from 'node:path';
import { Header } from 'tar/header';
import { SlipwayError } from '../../base/errors.ts';
import { maxArchiveJsonBytes, maxImageDocuments, sizeInWords } from '../../base/limits.ts';
import { archiveEnd, BrokenTar, blockSize, packed, paddingOf, TarHeaders, whole } from '../../release/tar-stream.ts';

const chunkSize = 1 << 20;

/** Bytes that can be read any number of times, also at once. */
export interface Content {
  size: number;
  read(): AsyncIterable<Buffer> | Iterable<Buffer>;
}

export function inMemory(text: string): Content {
  const bytes = Buffer.from(text);
  return { size: bytes.length, read: () => [bytes] };
}

/** An uncompressed tar archive on disk, of which only the headers have been read. */
export class TarFile {
  /** By a path that starts with a slash and has no `..`. */
  readonly files = new Map<string, Content>();
  private readonly links = new Map<string, string>();
  private readonly documents = { count: 0, bytes: 0 };

  private constructor(
    private readonly handle: FileHandle,
    /** What to call it in an error. */
    readonly title: string,
  ) {}

  static async read(handle: FileHandle, title: string): Promise<TarFile> {
    const archive = new TarFile(handle, title);
    await archive.readHeaders().catch((error: unknown) => {
      throw error instanceof BrokenTar ? archive.unusable(`it ${error.message}`) : error;
    });
    return archive;
  }

  find(path: string): Content | undefined {
    const name = plain(path);
    return this.files.get(name) ?? this.files.get(this.links.get(name) ?? name);
  }

  /** Each reading counts, as indexes that name each other can lead to one document any number of times. */
  async text(content: Content): Promise<string> {
    this.documents.bytes += content.size;
    if (++this.documents.count > maxImageDocuments)
      throw this.unusable(`it names more than the limit of ${maxImageDocuments} manifests and configs`);
    if (this.documents.bytes > maxArchiveJsonBytes)
      throw this.unusable(`its manifests and configs are larger than the limit of ${sizeInWords(maxArchiveJsonBytes)}`);
    return String(await whole(content.read()));
  }

  unusable(reason: string): SlipwayError {
    return unusableArchive(this.title, reason);
  }

  private async readHeaders(): Promise<void> {
    const { size: length } = await this.handle.stat();
    if (length === 0) throw this.unusable('it is empty');
    requireTarStart(await this.bytesAt(0, Math.min(length, blockSize)), this.title);
    const headers = new TarHeaders();
    for (let offset = 0; offset + blockSize <= length; ) {
      const header = headers.read(await this.bytesAt(offset, blockSize));
      if (!header) return;
      const { type, size, path, linkpath = '' } = header;
      const content = this.contentAt(offset + blockSize, size);
      if (offset + blockSize + size > length) break;
      offset += blockSize + size + paddingOf(size);

      if (header.isAboutNext) headers.extend(type, await whole(content.read()));
      if (type === 'File' || type === 'OldFile') this.files.set(plain(path), content);
      if (type === 'Link') this.links.set(plain(path), plain(linkpath));
      if (type === 'SymbolicLink') this.links.set(plain(path), plain(posix.join(posix.dirname(path), linkpath)));
    }
    throw this.unusable('it is cut short');
  }

  private contentAt(start: number, size: number): Content {
    const bytesAt = this.bytesAt.bind(this);
    return {
      size,
      async *read(): AsyncIterable<Buffer> {
        for (let done = 0; done < size; done += chunkSize)
          yield bytesAt(start + done, Math.min(chunkSize, size - done));
      },
    };
  }

  private async bytesAt(position: number, length: number): Promise<Buffer> {
    const { buffer, bytesRead } = await this.handle.read(Buffer.allocUnsafe(length), 0, length, position);
    if (bytesRead < length) throw this.unusable('it was changed while it was read');
    return buffer;
  }
}

/** A tar archive of these files, a chunk at a time. */
export async function* streamTar(files: Iterable<[path: string, content: Content]>): AsyncIterable<Buffer> {
  for (const [path, content] of files)
    yield* packed([
      { path, type: 'File', mode: 0o644, size: content.size, mtime: new Date(0), content: content.read() },
    ]);
  yield archiveEnd;
}

export function unusableArchive(title: string, reason: string): SlipwayError {
  return new SlipwayError('invalid-archive', `${title} is not a usable image archive: ${reason}.`, {
    hint: 'Make one with "docker save", "podman save" or as an OCI archive. It may be gzipped.',
  });
}

/** Its first block shows what a stream is, which may never end. */
export function requireTarStart(start: Buffer, title: string): void {
  try {
    if (new Header(start).cksumValid) return;
  } catch {
    // It is too short, or a field is no number.
  }
  throw unusableArchive(title, 'it is no tar file');
}

function plain(path: string): string {
  return posix.join('/', path);
}

import { createWriteStream } from 'node:fs';
import { chmod, link, mkdir, open, symlink } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Task } from '../../base/events.ts';
import { maxEntryPathBytes } from '../../base/limits.ts';
import { imageFiles, nodeArchiveName } from '../node-image.ts';
import { archiveEnd, BrokenTar, packed, parsed, type TarEntry, whole } from '../tar-stream.ts';
import { damagedBundle, sealName, systemName } from './format.ts';
import { type BundleFile, verifying } from './verify.ts';

const inSystem = `${systemName}/`;

/** No file that the host can see may raise anyone's rights. */
const harmlessModes = 0o1777;

/**
 * Fills the empty folder `root` in one pass over the file. After a failure, nothing there can be trusted.
 * The node image becomes one archive unless `asTree`: it has names that differ only by case.
 */
export async function unpack(bundle: BundleFile, root: string, asTree: boolean, task: Task): Promise<void> {
  const entries = confined(parsed(verifying(bundle, task)));
  try {
    if (asTree) for await (const entry of entries) await place(entry, root);
    else await unpackWithArchive(entries, root);
  } catch (error) {
    throw error instanceof BrokenTar ? damagedBundle(bundle.path, error.message) : error;
  }
}

/** Every entry is new and lies in a folder that came before it, so none is written through a link. */
async function* confined(entries: AsyncIterable<TarEntry>): AsyncIterable<TarEntry> {
  const seen = new Map<string, TarEntry['type']>([['.', 'Directory']]);
  for await (const entry of entries) {
    const { path, type, size, linkpath = '' } = entry;
    const refusal = (reason: string): BrokenTar => new BrokenTar(`holds ${JSON.stringify(path)}, which ${reason}`);
    const isPlain = path.split('/').every((part) => !['', '.', '..'].includes(part));
    if (!isPlain) throw refusal('leads out of its folder');
    if (seen.get(posix.dirname(path)) !== 'Directory') throw refusal('lies in none of its folders');
    if (![path, linkpath].every(fitsFileSystem)) throw refusal('has a name that no file system takes');
    if (seen.has(path)) throw refusal('comes twice');
    const isHardLink = type === 'Link' && linkpath.startsWith(inSystem) && seen.get(linkpath) === 'File';
    // Another tar would take a link's content for further entries.
    const isLink = size === 0 && (isHardLink || (type === 'SymbolicLink' && linkpath !== ''));
    if (type !== 'File' && type !== 'Directory' && !(isLink && path.startsWith(inSystem)))
      throw refusal('is neither a file, a folder nor a link within the node image');
    if (path === sealName && type !== 'File') throw refusal('is no file');
    seen.set(path, type);
    if (path !== sealName) yield { ...entry, mode: entry.mode & harmlessModes };
  }
}

function fitsFileSystem(path: string): boolean {
  const fits = (text: string, bytes: number): boolean => Buffer.byteLength(text) <= bytes;
  return !path.includes('\0') && fits(path, maxEntryPathBytes) && path.split('/').every((name) => fits(name, 255));
}

async function place({ path, type, mode, linkpath = '', content }: TarEntry, root: string): Promise<void> {
  const target = join(root, path);
  if (type === 'SymbolicLink') return symlink(linkpath, target);
  if (type === 'Link') return link(join(root, linkpath), target);
  if (type === 'Directory') {
    await mkdir(target);
    return chmod(target, mode | 0o700);
  }
  const file = await open(target, 'wx');
  try {
    for await (const chunk of content) await file.appendFile(chunk);
    await file.chmod(mode);
  } finally {
    await file.close();
  }
}

async function unpackWithArchive(entries: AsyncIterable<TarEntry>, root: string): Promise<void> {
  async function* system(): AsyncIterable<TarEntry> {
    for await (const entry of entries) {
      if (entry.path.startsWith(inSystem)) yield await forArchive(entry, root);
      else if (entry.path !== systemName) await place(entry, root);
    }
  }
  await mkdir(join(root, systemName));
  await pipeline(
    async function* (): AsyncIterable<Buffer> {
      yield* packed(system());
      yield archiveEnd;
    },
    createWriteStream(join(root, systemName, nodeArchiveName)),
  );
}

/** Leaves what the built-in images are made of beside the archive. */
async function forArchive(entry: TarEntry, root: string): Promise<TarEntry> {
  const path = entry.path.slice(inSystem.length);
  if (entry.type === 'Link') return { ...entry, path, linkpath: entry.linkpath?.slice(inSystem.length) };
  if (entry.type !== 'File' || !Object.values(imageFiles).includes(path)) return { ...entry, path };
  const content = [await whole(entry.content)];
  await mkdir(dirname(join(root, entry.path)), { recursive: true });
  await place({ ...entry, content }, root);
  return { ...entry, path, content };
}

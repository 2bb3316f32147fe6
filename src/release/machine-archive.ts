import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, readdir, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { exists } from '../base/files.ts';
import { programsFolder } from './layout.ts';
import { nodeArchiveName } from './node-image.ts';
import type { Release } from './release.ts';

const blockSize = 512;
const reading = { highWaterMark: 1 << 20 };

const keyOf = (...content: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 12);

/** Changes whenever the content of `machineArchive` would. It can be an image's tag. */
export function releaseKey({ version, architecture, nodeImage, kubernetes }: Release): string {
  return `v${version}-${keyOf(architecture, nodeImage.name, nodeImage.packages, kubernetes.packages)}`;
}

/** Changes whenever the content of `systemArchive` would. */
export function systemKey({ architecture, nodeImage }: Release): string {
  return keyOf(architecture, nodeImage.name, nodeImage.packages);
}

/** Changes whenever the content of `programsArchive` would. */
export function programsKey({ version, architecture, kubernetes }: Release): string {
  return keyOf(architecture, version, kubernetes.packages);
}

/** One tar archive of all a machine's files, owned by root: the node image, with the programs in their place. */
export async function* machineArchive(release: Release): AsyncIterable<Buffer> {
  yield* packed(release.kubernetes.root, programsFolder(release.version).slice(1));
  yield* systemArchive(release);
}

/** A tar archive of the node image, relative to its root. */
export async function* systemArchive({ nodeImage }: Release): AsyncIterable<Buffer> {
  const archive = join(nodeImage.root, nodeArchiveName);
  yield* (await exists(archive)) ? createReadStream(archive, reading) : archiveOf(nodeImage.root);
}

/** A tar archive of what belongs in `programsFolder`, relative to that. */
export function programsArchive({ kubernetes }: Release): AsyncIterable<Buffer> {
  return archiveOf(kubernetes.root);
}

async function* archiveOf(root: string): AsyncIterable<Buffer> {
  for (const name of (await readdir(root)).sort()) yield* packed(join(root, name), name);
  yield Buffer.alloc(2 * blockSize);
}

/** tar's own packer keeps either the owner or only some of the mode, and /tmp needs all of it. */
async function* packed(file: string, path: string): AsyncIterable<Buffer> {
  const stats = await lstat(file);
  const type = stats.isDirectory() ? 'Directory' : stats.isSymbolicLink() ? 'SymbolicLink' : 'File';
  const size = type === 'File' ? stats.size : 0;
  const names = { path, ...(type === 'SymbolicLink' && { linkpath: await readlink(file) }) };
  const block = Buffer.alloc(blockSize);
  const header = new Header({ ...names, type, size, mode: stats.mode & 0o7777, uid: 0, gid: 0, mtime: stats.mtime });
  if (header.encode(block)) yield new Pax(names).encode();
  yield block;
  if (size > 0) yield* createReadStream(file, { highWaterMark: Math.min(size, reading.highWaterMark) });
  if (size % blockSize > 0) yield Buffer.alloc(blockSize - (size % blockSize));
  if (type !== 'Directory') return;
  for (const name of (await readdir(file)).sort()) yield* packed(join(file, name), `${path}/${name}`);
}

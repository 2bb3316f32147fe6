import { createHash, randomBytes } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { errnoOf, messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import { resourcePath } from '../../base/resources.ts';
import { builtInImages } from '../images.ts';
import { nodeArchiveName, nodeImageName } from '../node-image.ts';
import type { Release } from '../release.ts';
import { chunksOf, entriesAt, entriesIn, packed, parsed, type TarEntry } from '../tar-stream.ts';
import { hostPlatform } from '../target.ts';
import * as format from './format.ts';
import { reporting } from './progress.ts';

const bootProgram = 'boot.mjs';

/** Writes the file whole or not at all. The first release is the default, and gives the node image, extra images and drivers. */
export async function writeBundle(
  releases: readonly Release[],
  file: string,
  task: Task,
): Promise<format.BundleDigest> {
  const [first, ...later] = releases;
  if (!first) throw new RangeError('A bundle needs a release.');
  const temporary = `${file}.${randomBytes(4).toString('hex')}.tmp`;
  try {
    await mkdir(dirname(file), { recursive: true });
    const digest = await writeSealed(reporting(packed(undated(entriesOf(first, later))), 'wrote', task), temporary);
    await rename(temporary, file);
    return digest;
  } catch (cause) {
    await rm(temporary, { force: true }).catch(() => {});
    if (cause instanceof SlipwayError || !errnoOf(cause)) throw cause;
    throw new SlipwayError('write-failed', `Could not write the bundle ${file}: ${messageOf(cause)}`, { cause });
  }
}

async function writeSealed(body: AsyncIterable<Buffer>, file: string): Promise<format.BundleDigest> {
  const output = await open(file, 'wx', 0o644);
  try {
    const hash = createHash('sha256');
    for await (const chunk of body) {
      const written = output.appendFile(chunk);
      hash.update(chunk);
      await written;
    }
    const end = await format.endOfBundle(hash.copy().digest('hex'));
    await output.appendFile(end);
    await output.datasync();
    return { sha256: hash.update(end).digest('hex'), bytes: (await output.stat()).size };
  } finally {
    await output.close();
  }
}

async function* entriesOf(first: Release, later: Release[]): AsyncIterable<TarEntry> {
  const releases = [first, ...later];
  const manifest = await manifestOf(first, later);
  const text = JSON.stringify({ format: format.bundleFormat.version, ...manifest }, null, 2);
  yield format.fileEntry(format.manifestName, `${text}\n`);

  yield* ['boot', 'boot/resources', 'images', 'images/extra', format.systemName].map(folderEntry);
  for (const name of (await readdir(resourcePath(''))).sort()) {
    const path = name === bootProgram ? `boot/${name}` : `boot/resources/${name}`;
    yield format.fileEntry(path, await readFile(resourcePath(name)));
  }
  yield* systemEntries(first);
  if (manifest.kubectl) yield folderEntry('kubectl');
  for (const release of releases) {
    const { version } = release;
    yield* entriesAt(release.kubernetes.root, version);
    yield format.fileEntry(`images/${version}.tar`, await builtInImages(release));
    if (manifest.kubectl) yield* entriesAt(release.kubectl, format.kubectlPath(version));
  }
  for (const { id, file } of first.extraImages ?? []) yield* plainFile(file, format.extraImagePath(id));
  if (manifest.drivers) yield folderEntry('drivers');
  for (const driver of first.drivers ?? []) yield* plainFile(driver.file, format.driverPath(driver));
}

async function* plainFile(file: string, path: string): AsyncIterable<TarEntry> {
  for await (const entry of entriesAt(file, path)) yield { ...entry, mode: 0o644 };
}

async function manifestOf(first: Release, later: Release[]): Promise<format.Manifest> {
  const { architecture, nodeImage, extraImages = [], drivers = [] } = first;
  const described = ({ version, kubernetes: { source, packages } }: Release): format.Manifest['kubernetes'][0] => ({
    version,
    source,
    packages,
  });
  return {
    architecture,
    system: { recipe: await nodeImageName(), source: nodeImage.source, packages: nodeImage.packages },
    kubernetes: [described(first), ...later.map(described)],
    ...(hostPlatform() !== `linux/${architecture}` && { kubectl: hostPlatform() }),
    images: extraImages.map(({ id, names }) => ({ id, names })),
    ...(drivers.length > 0 && { drivers: drivers.map(({ kind, version, sha256 }) => ({ kind, version, sha256 })) }),
  };
}

async function* systemEntries({ nodeImage }: Release): AsyncIterable<TarEntry> {
  const archive = join(nodeImage.root, nodeArchiveName);
  if (!(await exists(archive))) return yield* entriesIn(nodeImage.root, `${format.systemName}/`);
  const moved = (path: string): string => posix.join(format.systemName, path).replace(/\/$/, '');
  for await (const entry of parsed(chunksOf(archive))) {
    const [path, linkpath] = [moved(entry.path), entry.type === 'Link' ? moved(entry.linkpath ?? '') : entry.linkpath];
    if (path !== format.systemName) yield { ...entry, path, linkpath };
  }
}

function folderEntry(path: string): TarEntry {
  return { path, type: 'Directory', mode: 0o755, size: 0, content: [] };
}

async function* undated(entries: AsyncIterable<TarEntry>): AsyncIterable<TarEntry> {
  for await (const entry of entries) yield { ...entry, mtime: format.fixedTime };
}

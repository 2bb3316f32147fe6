import { join } from 'node:path';
import { digestOf } from '../base/digest.ts';
import { exists } from '../base/files.ts';
import { programsFolder } from './layout.ts';
import { nodeArchiveName } from './node-image.ts';
import type { Release } from './release.ts';
import { archiveEnd, chunksOf, entriesAt, entriesIn, packed } from './tar-stream.ts';

const keyOf = (...content: unknown[]): string => digestOf(JSON.stringify(content)).slice(0, 12);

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
  return keyOf(architecture, version, kubernetes.name, kubernetes.packages);
}

/** One tar archive of all a machine's files, owned by root: the node image, with the programs in their place. */
export async function* machineArchive(release: Release): AsyncIterable<Buffer> {
  yield* packed(entriesAt(release.kubernetes.root, programsFolder(release.version).slice(1)));
  yield* systemArchive(release);
}

/** A tar archive of the node image, relative to its root. */
export async function* systemArchive({ nodeImage }: Release): AsyncIterable<Buffer> {
  const archive = join(nodeImage.root, nodeArchiveName);
  yield* (await exists(archive)) ? chunksOf(archive) : archiveOf(nodeImage.root);
}

/** A tar archive of what belongs in `programsFolder`, relative to that. */
export function programsArchive({ kubernetes }: Release): AsyncIterable<Buffer> {
  return archiveOf(kubernetes.root);
}

async function* archiveOf(root: string): AsyncIterable<Buffer> {
  yield* packed(entriesIn(root));
  yield archiveEnd;
}

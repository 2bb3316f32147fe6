import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { isManifestName, manifestFiles } from '../../assets/added-manifests.ts';
import { digestOf } from '../../base/digest.ts';
import type { Emit } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import type { ClusterFolder } from '../folder.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** For each boot document that holds the manifests, the digest of each manifest file when it was written. */
const noteSchema = z.object({ documents: z.record(z.string(), z.record(z.string(), z.string())) });

export const writtenDocumentsFormat = new StoredFormat(1, noteSchema);

function noteIn(folder: ClusterFolder): StoredFile<z.infer<typeof noteSchema>> {
  return writtenDocumentsFormat.fileAt(join(folder.pathOf('assets'), 'boot/documents.json'));
}

/** By path. A file that cannot be read has an empty digest. */
async function manifestDigests({ folder, record }: StoredCluster): Promise<Record<string, string>> {
  const paths = [
    ...(await manifestFiles(folder.path)).filter(isManifestName),
    ...record.spec.manifests.filter((entry) => typeof entry === 'string'),
  ];
  const digests = paths.map(async (path) => [
    path,
    await readFile(resolve(folder.path, path), 'utf8').then(digestOf, () => ''),
  ]);
  return Object.fromEntries(await Promise.all(digests));
}

/** Records that these documents hold the manifests as they stand. The caller holds the folder's lock. */
export async function noteDocuments(cluster: StoredCluster, files: string[]): Promise<void> {
  const note = noteIn(cluster.folder);
  const [earlier, digests] = await Promise.all([note.read(), manifestDigests(cluster)]);
  const written = Object.fromEntries(files.map((file) => [file, digests]));
  await note.write({ documents: { ...earlier?.documents, ...written } });
}

/** Whether a machine may have booted, wherever the documents are now. */
export function hasBootDocuments(folder: ClusterFolder): Promise<boolean> {
  return exists(noteIn(folder).path);
}

/** Warns of manifests that were added, edited or deleted after a document was written. It needs no lock. */
export async function warnOfLateManifests(cluster: StoredCluster, emit: Emit, except: string[] = []): Promise<void> {
  const note = cluster.record.state === 'created' ? undefined : await noteIn(cluster.folder).read();
  if (!note) return;
  const now = await manifestDigests(cluster);
  const stale: string[] = [];
  const late = new Set<string>();
  for (const [document, held] of Object.entries(note.documents)) {
    // The config's files lie elsewhere, and need not outlast the documents.
    const changed = Object.keys({ ...held, ...now }).filter((path) => now[path] !== '' && now[path] !== held[path]);
    if (changed.length === 0 || except.includes(document)) continue;
    if (!(await exists(join(cluster.folder.path, document)))) continue;
    stale.push(document);
    for (const path of changed) late.add(path);
  }
  if (stale.length === 0) return;
  const message = `The changes to ${[...late].sort().join(', ')} are not in ${stale.join(', ')}. Before you boot a machine, run the command that made its document again. If the first has booted, apply the changes with kubectl.`;
  emit({ type: 'warning', code: 'outdated-files', message });
}

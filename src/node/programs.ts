import { basename } from 'node:path';
import { Readable } from 'node:stream';
import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { reporting } from '../release/bundle/progress.ts';
import { builtInImageNames, builtInImages } from '../release/images.ts';
import { programsFolder, systemFolder } from '../release/layout.ts';
import { programsArchive, programsKey, systemArchive, systemKey } from '../release/machine-archive.ts';
import type { Release } from '../release/release.ts';
import { ImageStore } from './image-store.ts';

const parts = {
  system: { folder: () => systemFolder, key: systemKey, archive: systemArchive },
  programs: { folder: ({ version }: Release) => programsFolder(version), key: programsKey, archive: programsArchive },
};

/** Sends a machine what it lacks of these parts of a release. */
export async function sendRelease(
  machine: Machine,
  release: Release,
  wanted: (keyof typeof parts)[],
  task: Task,
): Promise<void> {
  const all = wanted.map((name) => {
    const { folder, key, archive } = parts[name];
    return { folder: basename(folder(release)), key: key(release), archive };
  });
  const receive = (args: string[], input?: AsyncIterable<Uint8Array>): Promise<string> =>
    runInline(machine, { script: 'receive.sh', args, input, purpose: `install programs on ${machine.name}` }, task);

  const missing = (await receive(['missing', ...all.flatMap(({ folder, key }) => [folder, key])])).split('\n');
  for (const { folder, key, archive } of all.filter((part) => missing.includes(part.folder))) {
    await receive(['unpack', folder], reporting(archive(release), `${folder}: sent`, task));
    await receive(['keep', folder, key]);
  }
}

/** Puts a further version's programs and images on a running node. Nothing that runs there notices. */
export async function stagePrograms(machine: Machine, release: Release, task: Task): Promise<void> {
  const [images, store] = await Promise.all([
    builtInImages(release),
    ImageStore.of(machine, task),
    sendRelease(machine, release, ['programs'], task),
  ]);
  await store.import(Readable.from([images]), task);
  await store.pin(builtInImageNames(release), task);
}

/** Fails if one of the version's programs that this node needs does not even start. */
export async function tryPrograms(machine: Machine, version: string, task: Task): Promise<void> {
  const purpose = `try Kubernetes ${version} on ${machine.name}`;
  await runInline(machine, { script: 'programs.sh', args: ['try', version], purpose }, task);
}

/** Gives the other versions that stay, as a static pod or a unit names them. */
export async function removeProgramsBut(machine: Machine, versions: string[], task: Task): Promise<string[]> {
  const purpose = `remove old programs from ${machine.name}`;
  return (await runInline(machine, { script: 'programs.sh', args: ['keep', ...versions], purpose }, task)).split('\n');
}

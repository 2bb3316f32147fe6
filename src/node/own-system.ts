import { basename } from 'node:path';
import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { reporting } from '../release/bundle/progress.ts';
import { programsFolder, systemFolder } from '../release/layout.ts';
import { programsArchive, programsKey, systemArchive, systemKey } from '../release/machine-archive.ts';
import type { Release } from '../release/release.ts';
import { runScript } from './scripts.ts';

/** Gives a machine with a system of its own what it lacks of a release, and notes how to undo what follows. */
export async function installPrograms(machine: Machine, release: Release, task: Task): Promise<void> {
  const parts = [
    { folder: basename(systemFolder), key: systemKey(release), archive: systemArchive },
    { folder: basename(programsFolder(release.version)), key: programsKey(release), archive: programsArchive },
  ];
  const call = (script: string, args: string[], input?: AsyncIterable<Uint8Array>): Promise<string> =>
    runInline(machine, { script, args, input, purpose: `install programs on ${machine.name}` }, task);

  const missing = (await call('receive.sh', ['missing', ...parts.flatMap(({ folder, key }) => [folder, key])])).split(
    '\n',
  );
  for (const { folder, key, archive } of parts.filter((part) => missing.includes(part.folder))) {
    await call('receive.sh', ['unpack', folder], reporting(archive(release), `${folder}: sent`, task));
    await call('receive.sh', ['keep', folder, key]);
  }
  await call('adapt.sh', []);
  // The script stays, for clearing by hand a host that a delete gave up.
  await runScript(machine, { script: 'host-state.sh', args: ['remember'], purpose: `look at ${machine.name}` }, task);
}

/** Ends the node, and leaves its machine as `installPrograms` found it. */
export async function uninstall(machine: Machine, task: Task): Promise<void> {
  await runInline(machine, { script: 'host-state.sh', args: ['restore'], purpose: `clear ${machine.name}` }, task);
}

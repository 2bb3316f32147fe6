import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import type { Release } from '../release/release.ts';
import { sendRelease } from './programs.ts';
import { runScript } from './scripts.ts';

/** Gives a machine with a system of its own what it lacks of a release, and notes how to undo what follows. */
export async function installPrograms(machine: Machine, release: Release, task: Task): Promise<void> {
  await sendRelease(machine, release, ['system', 'programs'], task);
  await runInline(machine, { script: 'adapt.sh', purpose: `install programs on ${machine.name}` }, task);
  // The script stays, for clearing by hand a host that a delete gave up.
  await runScript(machine, { script: 'host-state.sh', args: ['remember'], purpose: `look at ${machine.name}` }, task);
}

/** Ends the node, and leaves its machine as `installPrograms` found it. */
export async function uninstall(machine: Machine, task: Task): Promise<void> {
  await runInline(machine, { script: 'host-state.sh', args: ['restore'], purpose: `clear ${machine.name}` }, task);
}

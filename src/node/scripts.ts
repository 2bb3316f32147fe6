import { type ArchiveEntry, packArchive } from '../base/archive.ts';
import type { Task } from '../base/events.ts';
import { run } from '../base/process.ts';
import { readResource } from '../base/resources.ts';
import type { Machine } from '../providers/provider.ts';
import { installFolder, systemPath } from '../release/layout.ts';

export const scriptsFolder = `${installFolder}/scripts`;

interface ScriptCall {
  script: string;
  args?: string[];
  /** Put on the machine first. They travel on standard input, so no key is in any argument. */
  files?: ArchiveEntry[];
  purpose: string;
}

export async function scriptEntry(name: string): Promise<ArchiveEntry> {
  return { path: `${scriptsFolder}/${name}`, content: await readResource(name), mode: 0o755 };
}

/** Copies files and one of our scripts to a machine and runs it, all in one call to the machine. */
export async function runScript(machine: Machine, call: ScriptCall, task: Task): Promise<string> {
  const scripts = await Promise.all([call.script, 'services.sh'].map(scriptEntry));
  const input = packArchive([...(call.files ?? []), ...scripts]);
  const unpackAndRun = `umask 022 && export PATH=${systemPath} && tar -xmf - -C / && exec sh "$@"`;
  const command = machine.wrap([
    'sh',
    '-c',
    unpackAndRun,
    'sh',
    `${scriptsFolder}/${call.script}`,
    ...(call.args ?? []),
  ]);
  return run(command, { task, input, env: machine.env, purpose: call.purpose });
}

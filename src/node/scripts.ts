import { type ArchiveEntry, packArchive } from '../base/archive.ts';
import type { Task } from '../base/events.ts';
import { run } from '../base/process.ts';
import { readResource } from '../base/resources.ts';
import type { Machine } from '../providers/provider.ts';

interface ScriptCall {
  script: string;
  args?: string[];
  /** Put on the machine first. They travel on standard input, so no key is in any argument. */
  files?: ArchiveEntry[];
  purpose: string;
}

/** Copies files and one of our scripts to a machine and runs it, all in one call to the machine. */
export async function runScript(machine: Machine, call: ScriptCall, task: Task): Promise<string> {
  const path = `/opt/slipway/scripts/${call.script}`;
  const input = packArchive([...(call.files ?? []), { path, content: await readResource(call.script), mode: 0o755 }]);
  const unpackAndRun = 'tar -xmf - -C / && exec sh "$@"';
  const command = machine.wrap(['sh', '-c', unpackAndRun, 'sh', path, ...(call.args ?? [])]);
  return run(command, { task, input, purpose: call.purpose });
}

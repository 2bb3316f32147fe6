import type { Task } from '../base/events.ts';
import { type RunOptions, run } from '../base/process.ts';
import { readResource } from '../base/resources.ts';
import type { Machine } from './provider.ts';

interface InlineCall extends Pick<RunOptions, 'input' | 'purpose' | 'failure'> {
  script: string;
  args?: string[];
}

/** Runs one of our scripts on a machine without leaving it there. */
export async function runInline(
  machine: Machine,
  { script, args = [], ...options }: InlineCall,
  task: Task,
): Promise<string> {
  const command = machine.wrap(['sh', '-c', await readResource(script), script, ...args]);
  return run(command, { ...options, task, env: machine.env });
}

import type { Task } from '../base/events.ts';
import { run } from '../base/process.ts';
import type { Machine } from '../providers/provider.ts';

/** Pods run on. Gives the time after it, in milliseconds by the machine's clock. */
export async function controlKubelet(
  machine: Machine,
  verb: 'start' | 'stop' | 'restart',
  task: Task,
): Promise<number> {
  const command = machine.wrap(['sh', '-c', `systemctl ${verb} kubelet && date -u +%Y-%m-%dT%H:%M:%S.%3NZ`]);
  const time = await run(command, { task, env: machine.env, purpose: `${verb} the kubelet on ${machine.name}` });
  return Date.parse(time.trim());
}

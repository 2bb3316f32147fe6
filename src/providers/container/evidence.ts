import type { Task } from '../../base/events.ts';
import { attempt } from '../../base/process.ts';
import type { Containers } from './containers.ts';

/** The engine's view of itself, the network and each container, as text by file name. */
export async function evidenceOf(
  { engine, label, networkName }: Containers,
  task: Task,
): Promise<Record<string, string>> {
  // What the engine says when it is down is evidence too.
  const containers = await engine.containers(label, task).catch(() => []);
  const commands = [
    [`${engine.name}-info.txt`, 'info'],
    ['network.json', 'network', 'inspect', networkName],
    ...containers.flatMap(({ name }) => [
      [`${name}/inspect.json`, 'container', 'inspect', name],
      [`${name}/console.log`, 'logs', '--tail=1000', name],
    ]),
  ];
  const reports = commands.map(async ([file, ...args]) => {
    const { stdout, stderr } = await attempt(engine.command(...args), { task, env: engine.env });
    return [file, stdout + stderr];
  });
  return Object.fromEntries(await Promise.all(reports));
}

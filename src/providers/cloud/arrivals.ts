// Machines on the user's own hardware boot slowly, may fail one by one, and may get their addresses only then.
import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { NodeSpec } from '../../spec/nodes.ts';

export interface Outcomes<T> {
  arrived: Map<string, T>;
  /** One error for all the others. */
  failure: SlipwayError | undefined;
}

/** Lets each machine get as far as it can, whatever becomes of the others. */
export async function eachAlone<T>(
  nodes: readonly NodeSpec[],
  task: Task,
  bringUp: (node: NodeSpec, task: Task) => Promise<T>,
): Promise<Outcomes<T>> {
  const arrived = new Map<string, T>();
  const errors = new Map<string, unknown>();
  const attempt = async (node: NodeSpec): Promise<void> => {
    const { name } = node;
    try {
      arrived.set(name, await bringUp(node, { ...task, progress: (message) => task.progress(naming(name, message)) }));
    } catch (error) {
      errors.set(name, error);
      // The others may take an hour yet.
      if (arrived.size + errors.size < nodes.length && !task.signal.aborted)
        task.emit({ type: 'warning', code: 'machine-failed', message: naming(name, messageOf(error)) });
    }
  };
  await Promise.all(nodes.map(attempt));
  task.signal.throwIfAborted();
  const failed = nodes.map(({ name }) => name).filter((name) => errors.has(name));
  if (failed.length === 0) return { arrived, failure: undefined };

  const count = nodes.length === 1 ? 'A machine' : `${failed.length} of ${nodes.length} machines`;
  const others =
    arrived.size > 0 ? ` ${arrived.size === 1 ? 'The other is up, and stays' : 'The others are up, and stay'} so.` : '';
  const lines = failed.map((name) => `\n  ${naming(name, messageOf(errors.get(name)))}`);
  const hints = [...errors.values()].flatMap((error) => (error instanceof SlipwayError && error.hint) || []);
  const failure = new SlipwayError('machines-failed', `${count} did not come up.${others}${lines.join('')}`, {
    kind: 'infrastructure',
    hint: [...new Set(hints)].join('\n') || undefined,
    cause: errors.get(failed[0] ?? ''),
  });
  return { arrived, failure };
}

function naming(name: string, message: string): string {
  return message.split(/[^\w.-]+|\.(?!\w)/).includes(name) ? message : `${name}: ${message}`;
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { checkout } from '../user.ts';

/** Starts keeper.ts. It holds this process up only while it owes an answer, so a script need not stop its lab. */
export function startKeeper() {
  const support = join(checkout, 'test/support');
  // In a group of its own, the keeper outlives a killed run for long enough to remove the lab.
  const keeper = spawn(join(support, 'run-bundled.sh'), [join(support, 'lab/keeper.ts'), checkout], { detached: true });
  keeper.stderr.on('data', (text) => process.stderr.write(text));
  keeper.stdin.on('error', () => {});
  const closed = once(keeper, 'close');
  const waiting = new Map();
  const hold = (held) => {
    for (const handle of [keeper, keeper.stdout, keeper.stderr]) handle[held ? 'ref' : 'unref']?.();
  };
  createInterface({ input: keeper.stdout }).on('line', (line) => {
    const answer = JSON.parse(line);
    waiting.get(answer.id)(answer);
  });
  let lastId = 0;
  let stopping = false;
  return {
    async ask(method, argument) {
      const id = ++lastId;
      const answered = new Promise((resolve) => waiting.set(id, resolve));
      hold(true);
      keeper.stdin.write(`${JSON.stringify({ id, method, argument })}\n`);
      const { result, error } = await Promise.race([answered, closed.then(() => ({ error: 'The lab has ended.' }))]);
      waiting.delete(id);
      hold(stopping || waiting.size > 0);
      if (error) throw new Error(error);
      return result;
    },
    async stop() {
      stopping = true;
      hold(true);
      keeper.stdin.end();
      const [code] = await closed;
      if (code !== 0) throw new Error(`The lab's keeper exited ${code}.`);
    },
  };
}

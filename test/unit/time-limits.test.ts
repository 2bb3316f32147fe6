import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep, setImmediate as tick } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { quietTask, timeLimit } from '../../src/base/events.ts';
import { run } from '../../src/base/process.ts';
import { runStep } from '../../src/operations/steps.ts';
import { checkout } from '../support/user.ts';

test('a time limit that is joined to another signal outlasts a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const signal = timeLimit(300, new AbortController().signal);
  await tick();
  runInNewContext('gc')();
  await sleep(350);
  expect(signal.aborted).toBe(true);
});

test("no source joins Node.js's own time limit to another signal without holding on to it", () => {
  const sources = readdirSync(join(checkout, 'src'), { recursive: true }).filter((path) => path.endsWith('.ts'));
  const isAtRisk = (path) =>
    /AbortSignal\.any\(\[[^\]]*AbortSignal\.timeout/.test(readFileSync(join(checkout, 'src', path), 'utf8'));
  expect(sources.filter(isAtRisk)).toEqual([]);
});

test('a command that overruns a time limit is named', async () => {
  await expect(run(['sleep', '60'], { task: quietTask(timeLimit(50)), purpose: 'ask a' })).rejects.toMatchObject({
    code: 'no-answer',
    message: 'Could not ask a: no answer within 0.05 s',
  });
});

test('a step that overruns names the command that hangs, and not those that ended', async () => {
  const ask = (task) =>
    Promise.all([run(['true'], { task, purpose: 'reach a' }), run(['sleep', '60'], { task, purpose: 'reach b' })]);
  const step = runStep({ emit() {}, timeoutMs: 1500 }, { id: 'reach', title: 'Reach', failure: 'other', run: ask });
  await expect(step).rejects.toThrow('Reach: still trying to reach b');
});

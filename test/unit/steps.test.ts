import { once } from 'node:events';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { SlipwayError } from '../../src/base/errors.ts';
import type { EventBody, Task } from '../../src/base/events.ts';
import { runStep, type Step, type StepDefinition, Steps } from '../../src/operations/steps.ts';

function define<T>(id: string, run: (task: Task) => Promise<T>, more: Partial<StepDefinition<T>> = {}) {
  return { id, title: `Title of ${id}`, failure: 'bootstrap' as const, run, ...more };
}

async function untilStopped({ signal }: Task): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
  signal.throwIfAborted();
}

function recorder() {
  const events: string[] = [];
  return { events, emit: (event: EventBody) => void events.push(`${event.type} ${'step' in event ? event.step : ''}`) };
}

afterEach(() => void vi.useRealTimers());

test('in any graph, each step runs once, after all that it needs', async () => {
  const graph = fc.array(fc.record({ picks: fc.array(fc.nat(), { maxLength: 3 }), ticks: fc.nat(4) }), {
    maxLength: 12,
  });
  const property = fc.asyncProperty(graph, async (nodes) => {
    const steps = new Steps();
    const added: Step<number>[] = [];
    const ran: number[] = [];
    for (const [index, { picks, ticks }] of nodes.entries()) {
      const wanted = index === 0 ? [] : picks.map((pick) => pick % index);
      const needs = wanted.map((earlier) => added[earlier]);
      const run = async (): Promise<number> => {
        ran.push(index);
        expect(needs.map((need) => need.value)).toEqual(wanted);
        for (let n = 0; n < ticks; n++) await tick();
        return index;
      };
      added.push(steps.add(define(`s${index}`, run, { needs })));
    }
    await steps.run(recorder());
    expect(ran.toSorted((a, b) => a - b)).toEqual([...nodes.keys()]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a step does not wait for one that it does not need', async () => {
  const steps = new Steps();
  const gate = new EventTarget();
  steps.add(define('slow', () => once(gate, 'open')));
  const quick = steps.add(define('quick', async () => {}));
  steps.add(define('opener', async () => gate.dispatchEvent(new Event('open')), { needs: [quick] }));
  const { events, emit } = recorder();
  await steps.run({ emit, timeoutMs: 10_000 });
  expect(events.indexOf('step-started opener')).toBeLessThan(events.indexOf('step-finished slow'));
});

test('the first failure cancels the running steps, starts no more, and is thrown once they have ended', async () => {
  const steps = new Steps();
  const tidy = (task: Task) =>
    untilStopped(task).catch(async () => {
      await tick();
      throw new Error('second');
    });
  steps.add(define('running', tidy));
  const bad = steps.add(define('bad', () => Promise.reject(new Error('first')), { failure: 'install' }));
  steps.add(define('later', async () => {}, { needs: [bad] }));
  const { events, emit } = recorder();
  await expect(steps.run({ emit })).rejects.toMatchObject({ code: 'step-failed', message: 'first', exitCode: 6 });
  expect(events).toEqual(['step-started running', 'step-started bad', 'step-failed bad', 'step-cancelled running']);
});

test.each([
  ['other', 'bootstrap'],
  ['config', 'config'],
] as const)('an error of kind %s leaves a bootstrap step as %s, with its code and hint', async (kind, expected) => {
  const failing = define('a', () => Promise.reject(new SlipwayError('own-code', 'No.', { kind, hint: 'Try this.' })));
  await expect(runStep(recorder(), failing)).rejects.toMatchObject({
    code: 'own-code',
    kind: expected,
    hint: 'Try this.',
  });
});

test('an interruption cancels the running step', async () => {
  const stop = new AbortController();
  const { events, emit } = recorder();
  const running = runStep({ emit, signal: stop.signal }, define('a', untilStopped));
  await tick();
  stop.abort();
  await expect(running).rejects.toMatchObject({ code: 'interrupted', exitCode: 8 });
  expect(events).toEqual(['step-started a', 'step-cancelled a']);
});

test('nothing starts after an interruption', async () => {
  const { events, emit } = recorder();
  const running = runStep({ emit, signal: AbortSignal.abort() }, define('a', untilStopped));
  await expect(running).rejects.toMatchObject({ code: 'interrupted' });
  expect(events).toEqual([]);
});

test('a timeout names what each running step awaited, and takes the kind of the oldest', async () => {
  const steps = new Steps();
  const waiting = (task: Task) => {
    task.progress('waiting for etcd');
    task.progress('waiting for the API');
    return untilStopped(task);
  };
  steps.add(define('done', async () => {}));
  steps.add(define('api', waiting, { failure: 'infrastructure' }));
  steps.add(define('silent', untilStopped));
  await expect(steps.run({ ...recorder(), timeoutMs: 20 })).rejects.toMatchObject({
    code: 'timed-out',
    kind: 'infrastructure',
    message: 'Timed out after 0.02 s.\n  Title of api: waiting for the API\n  Title of silent: still running',
  });
});

test("a timeout beyond a timer's range does not fire at once", async () => {
  vi.useFakeTimers();
  const run = async (): Promise<string> => {
    vi.advanceTimersByTime(1000);
    return 'done';
  };
  expect(await runStep({ ...recorder(), timeoutMs: 2 ** 40 }, define('a', run))).toBe('done');
  expect(vi.getTimerCount()).toBe(0);
});

test('what a finished step left running is stopped and no longer heard', async () => {
  const { events, emit } = recorder();
  const task = await runStep(
    { emit },
    define('a', async (own) => own),
  );
  task.progress('late');
  expect(task.signal.aborted).toBe(true);
  expect(events).toEqual(['step-started a', 'step-finished a']);
});

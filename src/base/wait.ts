import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from './events.ts';

/** What a wait's probe gives while its condition does not hold. */
export class Pending {
  /** `what` follows "waiting for". */
  constructor(readonly what: string) {}
}

/** Probes until there is a result, saying what it waits for meanwhile. Only the task's signal limits it. */
export async function waitFor<T>(task: Task, probe: () => Promise<T | Pending>, intervalMs = 100): Promise<T> {
  let said: string | undefined;
  const started = performance.now();
  for (;;) {
    task.signal.throwIfAborted();
    const result = await probe();
    if (!(result instanceof Pending)) return result;
    if (result.what !== said) task.progress(`waiting for ${result.what}`);
    said = result.what;
    // A long wait gains nothing from being eager.
    const pause = Math.min(1000, Math.max(intervalMs, (performance.now() - started) / 100));
    await sleep(pause, undefined, { signal: task.signal }).catch(() => {});
  }
}

/** Gives `work` only so long. The error for its overrunning is made from the last that it said of its progress. */
export async function within<T>(
  task: Task,
  limitMs: number,
  work: (task: Task) => Promise<T>,
  overrun: (state: string) => Error,
): Promise<T> {
  const limit = AbortSignal.timeout(limitMs);
  let state = 'still running';
  const progress = (message: string): void => {
    state = message;
    task.progress(message);
  };
  try {
    return await work({ ...task, progress, signal: AbortSignal.any([task.signal, limit]) });
  } catch (error) {
    throw limit.aborted && !task.signal.aborted ? overrun(state) : error;
  }
}

/** Like `Promise.all`, but it fails only once all the work has ended. */
export async function finishAll(work: readonly Promise<void>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(work)) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
}

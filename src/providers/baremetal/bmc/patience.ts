import type { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { backoff, type Pause } from '../../cloud/graph/retry.ts';

/** A BMC may be busy for as long as its host tests its memory. One that has never answered is likely misnamed. */
const mostTries = { busy: 40, failed: 6, neverReached: 2 };
const longestPauseMs = 15_000;

/** A failure that may pass. What was asked for may or may not have been done. */
export class Setback extends Error {
  constructor(
    readonly kind: keyof typeof mostTries,
    readonly lasting: SlipwayError,
    readonly askedMs?: number,
  ) {
    super(lasting.message);
  }
}

/** Calls `work` again after each setback, so it should look before it acts. */
export async function patiently<T>(task: Task, pause: Pause, work: () => Promise<T>): Promise<T> {
  const tries = { busy: 0, failed: 0, neverReached: 0 };
  for (;;) {
    try {
      return await work();
    } catch (error) {
      task.signal.throwIfAborted();
      if (!(error instanceof Setback)) throw error;
      const count = ++tries[error.kind];
      if (count >= mostTries[error.kind]) throw error.lasting;
      task.debug(`trying again after: ${error.message}`);
      const pauseMs = Math.max(error.askedMs ?? 0, backoff(count, 200, longestPauseMs));
      await pause(Math.min(pauseMs, 4 * longestPauseMs), task.signal);
    }
  }
}

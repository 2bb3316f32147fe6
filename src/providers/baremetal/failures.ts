import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';

/** Lets all the work end, and gives what failed. An interrupt or a bug is thrown. */
export async function failuresOf(work: Promise<unknown>[], task: Task): Promise<SlipwayError[]> {
  const outcomes = await Promise.allSettled(work);
  task.signal.throwIfAborted();
  return outcomes.flatMap((outcome) => {
    if (outcome.status === 'fulfilled') return [];
    const error: unknown = outcome.reason;
    if (error instanceof SlipwayError) return [error];
    throw error;
  });
}

/** One error with a line for each. It has their code and kind where they agree. */
export function together(failures: SlipwayError[], code: string, heading: string): SlipwayError {
  const agreed = <T>(values: T[], otherwise: T): T => (new Set(values).size === 1 && values[0]) || otherwise;
  const lines = new Set(failures.map(({ message }) => `\n  ${message}`));
  const [codes, kinds] = [failures.map((one) => one.code), failures.map((one) => one.kind)];
  return new SlipwayError(agreed(codes, code), heading + [...lines].join(''), {
    kind: agreed(kinds, 'infrastructure'),
    hint: [...new Set(failures.flatMap(({ hint }) => hint ?? []))].join('\n') || undefined,
  });
}

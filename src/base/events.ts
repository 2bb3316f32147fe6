/** What an operation reports while it runs. `time` is in milliseconds since the epoch. */
export type SlipwayEvent = EventBody & { time: number };

export type EventBody =
  | { type: 'step-started'; step: string; title: string }
  /** What a running step is doing or waiting for now. */
  | { type: 'step-progress'; step: string; message: string }
  | { type: 'step-finished'; step: string; title: string; durationMs: number }
  | { type: 'step-failed'; step: string; title: string; durationMs: number; message: string }
  /** The step was stopped because another failed or the operation was interrupted. */
  | { type: 'step-cancelled'; step: string; title: string; durationMs: number }
  | { type: 'notice'; message: string }
  | { type: 'warning'; code: string; message: string }
  /** Detail for the log, such as each command that was run. */
  | { type: 'debug'; step?: string; message: string };

export type EventSink = (event: SlipwayEvent) => void;

export type Emit = (event: EventBody) => void;

/** What long work needs from its caller: a way to be stopped, and ways to say how it is going. */
export interface Task {
  signal: AbortSignal;
  emit: Emit;
  progress(message: string): void;
  debug(message: string): void;
  /** The commands that are running, by which a timeout names what hangs. */
  underWay?: Set<{ purpose: string }>;
}

/** A task for work too brief to show as a step. */
export function quietTask(signal: AbortSignal = new AbortController().signal): Task {
  return { signal, emit: () => {}, progress: () => {}, debug: () => {} };
}

/**
 * Aborts after `ms`, or with `outer`. Node.js 20 collects an `AbortSignal.timeout` to which only an `AbortSignal.any`
 * refers, and then it never fires.
 */
export function timeLimit(ms: number, outer?: AbortSignal): AbortSignal {
  const limit = new AbortController();
  setTimeout(() => limit.abort(new DOMException(`no answer within ${ms / 1000} s`, 'TimeoutError')), ms).unref();
  return outer ? AbortSignal.any([outer, limit.signal]) : limit.signal;
}

const briefMs = 120_000;

/** For a question to a machine outside any step, where no other limit holds. It has two minutes. */
export function briefTask(signal?: AbortSignal): Task {
  return quietTask(timeLimit(briefMs, signal));
}

/** For work that must end in good order even when its task is stopped. It has two minutes. */
export function uninterrupted(task: Task): Task {
  return { ...task, signal: timeLimit(briefMs) };
}

import { setMaxListeners } from 'node:events';
import { type FailureKind, messageOf, namingFullDisk, SlipwayError } from '../base/errors.ts';
import type { Emit, Task } from '../base/events.ts';
import { someOf } from '../base/words.ts';

export interface StepDefinition<T> {
  /** Stable, for programs that read events. */
  id: string;
  title: string;
  needs?: readonly Step<unknown>[];
  /** What it means if this step fails for a reason that does not say. */
  failure: FailureKind;
  run(task: Task): Promise<T>;
}

export class Step<T> {
  private outcome: { value: T } | undefined;

  constructor(readonly definition: StepDefinition<T>) {}

  /** For the steps that need this one. */
  get value(): T {
    if (!this.outcome) throw new Error(`step ${this.definition.id} has not finished`);
    return this.outcome.value;
  }

  get valueIfDone(): T | undefined {
    return this.outcome?.value;
  }

  async perform(task: Task): Promise<void> {
    this.outcome = { value: await this.definition.run(task) };
  }
}

export interface RunContext {
  emit: Emit;
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
}

/** Named steps, each started as soon as those it needs are done. A step can name only earlier ones, so there is no cycle. */
export class Steps {
  private readonly all: Step<unknown>[] = [];

  add<T>(definition: StepDefinition<T>): Step<T> {
    const step = new Step(definition);
    this.all.push(step);
    return step;
  }

  /** The first failure stops the others, and is thrown once they have all ended. */
  async run({ emit, signal, timeoutMs }: RunContext): Promise<void> {
    const stop = new AbortController();
    const running = new Map<Step<unknown>, () => string>();
    const interrupt = (): void => stop.abort(signal?.reason instanceof SlipwayError ? signal.reason : interruption());
    if (signal?.aborted) interrupt();
    signal?.addEventListener('abort', interrupt);
    const timer =
      timeoutMs === undefined
        ? undefined
        : setTimeout(() => stop.abort(timeout(timeoutMs, running)), Math.min(timeoutMs, 2 ** 31 - 1));

    const perform = async (step: Step<unknown>): Promise<void> => {
      const { id, title, failure } = step.definition;
      const started = performance.now();
      const ended = (): { step: string; title: string; durationMs: number } => ({
        step: id,
        title,
        durationMs: Math.round(performance.now() - started),
      });
      const underWay = new Set<{ purpose: string }>();
      running.set(step, () => {
        const purposes = [...underWay].map(({ purpose }) => purpose);
        return purposes.length > 0 ? `still trying to ${someOf(purposes)}` : 'still running';
      });
      emit({ type: 'step-started', step: id, title });
      // A signal of its own ends whatever a step leaves running.
      const own = new AbortController();
      const progress = (message: string): void => {
        if (own.signal.aborted) return;
        running.set(step, () => message);
        emit({ type: 'step-progress', step: id, message });
      };
      const debug = (message: string): void => emit({ type: 'debug', step: id, message });
      try {
        await step.perform({ signal: anyOf(stop.signal, own.signal), emit, progress, debug, underWay });
        emit({ type: 'step-finished', ...ended() });
      } catch (error) {
        if (stop.signal.aborted) return emit({ type: 'step-cancelled', ...ended() });
        stop.abort(classified(namingFullDisk(error), failure));
        emit({ type: 'step-failed', ...ended(), message: messageOf(error) });
      } finally {
        own.abort();
        running.delete(step);
      }
    };

    const done = new Map<Step<unknown>, Promise<void>>();
    for (const step of this.all) {
      const needs = Promise.all((step.definition.needs ?? []).map((need) => done.get(need)));
      done.set(
        step,
        needs.then(() => (stop.signal.aborted ? undefined : perform(step))),
      );
    }
    await Promise.all(done.values());
    clearTimeout(timer);
    signal?.removeEventListener('abort', interrupt);
    stop.signal.throwIfAborted();
  }
}

/** Runs one piece of work as a step. */
export async function runStep<T>(context: RunContext, definition: StepDefinition<T>): Promise<T> {
  const steps = new Steps();
  const step = steps.add(definition);
  await steps.run(context);
  return step.value;
}

/** `runStep` for an operation whose steps fail alike, and whose ids may have a common beginning. */
export function stepRunner(
  context: RunContext,
  failure: FailureKind,
  prefix = '',
): <T>(id: string, title: string, run: (task: Task) => Promise<T>) => Promise<T> {
  return (id, title, run) => runStep(context, { id: prefix + id, title, failure, run });
}

function anyOf(...signals: AbortSignal[]): AbortSignal {
  const signal = AbortSignal.any(signals);
  // One listener for each command or request that a step has under way.
  setMaxListeners(0, signal);
  return signal;
}

export function interruption(): SlipwayError {
  return new SlipwayError('interrupted', 'Interrupted.', { kind: 'interrupted' });
}

function timeout(timeoutMs: number, running: Map<Step<unknown>, () => string>): SlipwayError {
  const states = [...running].map(([{ definition }, state]) => `\n  ${definition.title}: ${state()}`);
  const [oldest] = running.keys();
  return new SlipwayError('timed-out', `Timed out after ${timeoutMs / 1000} s.${states.join('')}`, {
    kind: oldest?.definition.failure ?? 'other',
    hint: 'Give it longer with --timeout.',
  });
}

function classified(error: unknown, kind: FailureKind): SlipwayError {
  if (!(error instanceof SlipwayError))
    return new SlipwayError('step-failed', messageOf(error), { kind, cause: error });
  if (error.kind !== 'other') return error;
  return new SlipwayError(error.code, error.message, {
    kind,
    hint: error.hint,
    problems: error.problems,
    cause: error,
  });
}

import type { SlipwayEvent } from '../../base/events.ts';
import { lineOf } from './lines.ts';
import { oneLine } from './text.ts';
import type { ProgressStream, Renderer } from './view.ts';

const quietMs = 2000;

interface RunningStep {
  title: string;
  latest: string;
  shown: string;
  /** Set while the step may not print progress. */
  quiet?: NodeJS.Timeout;
}

/** Appends lines, for logs and pipes. */
export function plainRenderer(stream: ProgressStream): Renderer {
  const running = new Map<string, RunningStep>();

  // What was held back is printed when the quiet ends: a step that hangs must show what it waits for.
  function showProgress(step: RunningStep): void {
    step.quiet = undefined;
    if (step.latest === step.shown || step.latest === '') return;
    step.shown = step.latest;
    stream.write(`  ${step.title}: ${step.shown}\n`);
    step.quiet = setTimeout(showProgress, quietMs, step).unref();
  }

  function forget(id: string): void {
    clearTimeout(running.get(id)?.quiet);
    running.delete(id);
  }

  function onEvent(event: SlipwayEvent): void {
    if (event.type === 'step-started') {
      const title = oneLine(event.title);
      forget(event.step);
      running.set(event.step, { title, latest: '', shown: '' });
      stream.write(`• ${title}\n`);
    } else if (event.type === 'step-progress') {
      const step = running.get(event.step);
      if (!step) return;
      step.latest = oneLine(event.message);
      if (!step.quiet) showProgress(step);
    } else {
      if ('durationMs' in event) forget(event.step);
      stream.write(`${lineOf(event)}\n`);
    }
  }

  return { onEvent, close: () => [...running.keys()].forEach(forget) };
}

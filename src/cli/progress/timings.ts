import type { SlipwayEvent } from '../../base/events.ts';
import { formatDuration, oneLine } from './text.ts';

const slowestShown = 3;

/** Collects how long the steps took. */
export class Timings {
  readonly #finished: { title: string; durationMs: number; time: number }[] = [];
  readonly #running = new Set<string>();
  #failed = false;

  record(event: SlipwayEvent): void {
    if (event.type === 'step-started') this.#running.add(event.step);
    else if (event.type === 'step-failed' || event.type === 'step-cancelled') this.#failed = true;
    else if (event.type === 'step-finished') {
      this.#running.delete(event.step);
      this.#finished.push(event);
    }
  }

  /** Nothing unless several steps ran and all of them finished. */
  summary(): string | undefined {
    const steps = this.#finished;
    if (this.#failed || this.#running.size > 0 || steps.length < 2) return undefined;
    const start = Math.min(...steps.map(({ time, durationMs }) => time - durationMs));
    const end = Math.max(...steps.map(({ time }) => time));
    const slowest = steps
      .toSorted((a, b) => b.durationMs - a.durationMs)
      .slice(0, slowestShown)
      .map(({ title, durationMs }) => `${oneLine(title)} (${formatDuration(durationMs)})`);
    return `Took ${formatDuration(end - start)}. Slowest: ${slowest.join(', ')}`;
  }
}

import type { SlipwayEvent } from '../../base/events.ts';
import { lineOf, type Paint } from './lines.ts';
import { cut, formatDuration, oneLine } from './text.ts';
import type { ProgressStream, Renderer } from './view.ts';

const spinner = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const frameMs = 100;

interface RunningStep {
  title: string;
  startedAt: number;
  message: string;
}

/**
 * Redraws the running steps under the lines that scroll up.
 * The cursor is never hidden, so no kind of exit can leave it that way.
 */
export function liveRenderer(stream: ProgressStream, paint: Paint): Renderer {
  const running = new Map<string, RunningStep>();
  let rowsDrawn = 0;
  let timer: NodeJS.Timeout | undefined;

  function rowOf({ title, startedAt, message }: RunningStep, columns: number): string {
    const now = Date.now();
    const mark = spinner.charAt(Math.floor(now / frameMs) % spinner.length);
    const text = cut(`${mark} ${title} (${formatDuration(now - startedAt)}) ${message}`.trimEnd(), columns);
    const titleEnd = title.length + 2;
    return paint('cyan', text.slice(0, 1)) + text.slice(1, titleEnd) + paint('dim', text.slice(titleEnd));
  }

  /** Only what is on the screen can be erased, so the rows neither wrap nor scroll. */
  function rows(): string[] {
    const columns = (stream.columns || 80) - 1;
    const height = (stream.rows || 24) - 1;
    const all = [...running.values()].map((step) => rowOf(step, columns));
    if (all.length <= height || height < 2) return all.slice(0, height);
    return [...all.slice(0, height - 1), cut(`  and ${all.length - height + 1} more`, columns)];
  }

  function draw(...lasting: string[]): void {
    const erase = rowsDrawn > 0 ? `\r\x1b[${rowsDrawn}A\x1b[J` : '';
    const live = rows();
    rowsDrawn = live.length;
    // One write, so that the terminal does not flicker.
    const text = erase + [...lasting, ...live].map((line) => `${line}\n`).join('');
    if (text) stream.write(text);
    clearTimeout(timer);
    if (running.size > 0) timer = setTimeout(draw, frameMs).unref();
  }

  function onEvent(event: SlipwayEvent): void {
    if (event.type === 'step-started') {
      running.set(event.step, { title: oneLine(event.title), startedAt: event.time, message: '' });
      draw();
    } else if (event.type === 'step-progress') {
      const step = running.get(event.step);
      if (step) step.message = oneLine(event.message);
    } else {
      if ('durationMs' in event) running.delete(event.step);
      draw(lineOf(event, paint));
    }
  }

  function close(): void {
    running.clear();
    draw();
  }

  return { onEvent, close };
}

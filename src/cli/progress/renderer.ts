import type { SlipwayEvent } from '../../base/events.ts';
import { inColour, lineOf, noColour } from './lines.ts';
import { liveRenderer } from './live.ts';
import { plainRenderer } from './plain.ts';
import { Timings } from './timings.ts';
import type { ProgressStream, Renderer } from './view.ts';

export type { ProgressStream, Renderer };

export const progressModes = ['auto', 'plain', 'json', 'none'] as const;

export type ProgressMode = (typeof progressModes)[number];

export interface RendererOptions {
  /** Show debug events. */
  verbose: boolean;
  /** Read for TERM and NO_COLOR. The default is the process's own. */
  env?: Readonly<Record<string, string | undefined>>;
}

/** Shows an operation's events on `stream`. `auto` draws in place on a terminal and is `plain` elsewhere. */
export function createRenderer(mode: ProgressMode, stream: ProgressStream, options: RendererOptions): Renderer {
  const { onEvent, close } = rendererFor(mode, stream, options.env ?? process.env);
  return {
    onEvent(event: SlipwayEvent): void {
      if (event.type !== 'debug' || options.verbose) onEvent(event);
    },
    close,
  };
}

function rendererFor(mode: ProgressMode, stream: ProgressStream, env: NonNullable<RendererOptions['env']>): Renderer {
  if (mode === 'json') return { onEvent: (event) => void stream.write(`${jsonLine(event)}\n`), close() {} };
  if (mode === 'none') {
    return {
      onEvent(event: SlipwayEvent): void {
        if (event.type === 'warning' || event.type === 'debug') stream.write(`${lineOf(event)}\n`);
      },
      close() {},
    };
  }
  const isLive = mode === 'auto' && stream.isTTY && env.TERM !== 'dumb';
  return withSummary(isLive ? liveRenderer(stream, env.NO_COLOR ? noColour : inColour) : plainRenderer(stream), stream);
}

function withSummary(renderer: Renderer, stream: ProgressStream): Renderer {
  const timings = new Timings();
  let closed = false;
  return {
    onEvent(event: SlipwayEvent): void {
      // A late step would start redrawing over whatever was printed since.
      if (closed && event.type === 'step-started') return;
      timings.record(event);
      renderer.onEvent(event);
    },
    close(): void {
      if (closed) return;
      closed = true;
      renderer.close();
      const summary = timings.summary();
      if (summary) stream.write(`${summary}\n`);
    },
  };
}

/** JSON.stringify leaves DEL, the C1 controls and Unicode's line separators unescaped. */
function jsonLine(event: SlipwayEvent): string {
  return JSON.stringify(event).replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

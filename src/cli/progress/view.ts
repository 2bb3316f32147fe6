import type { EventSink } from '../../base/events.ts';

/** The part of `process.stderr` that is drawn on. */
export interface ProgressStream {
  write(text: string): unknown;
  readonly isTTY?: boolean;
  readonly columns?: number;
  readonly rows?: number;
}

export interface Renderer {
  onEvent: EventSink;
  /** Stops drawing. Call it before printing a result or an error; calling it again does nothing. */
  close(): void;
}

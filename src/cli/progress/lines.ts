import type { SlipwayEvent } from '../../base/events.ts';
import { firstLine, formatDuration, oneLine, paragraph } from './text.ts';

const colours = { red: 31, green: 32, yellow: 33, cyan: 36, dim: 2 } as const;

export type Paint = (colour: keyof typeof colours, text: string) => string;

export const inColour: Paint = (colour, text) => `\x1b[${colours[colour]}m${text}\x1b[0m`;

export const noColour: Paint = (_colour, text) => text;

/** The events that leave a lasting line. */
export type Outcome = Exclude<SlipwayEvent, { type: 'step-started' | 'step-progress' }>;

export function lineOf(event: Outcome, paint: Paint = noColour): string {
  if (event.type === 'notice') return paragraph(event.message);
  if (event.type === 'warning') return `${paint('yellow', 'warning:')} ${paragraph(event.message)}`;
  if (event.type === 'debug') {
    return paint('dim', `debug: ${event.step ? `[${oneLine(event.step)}] ` : ''}${paragraph(event.message)}`);
  }
  const step = `${oneLine(event.title)} ${paint('dim', `(${formatDuration(event.durationMs)})`)}`;
  switch (event.type) {
    case 'step-finished':
      return `${paint('green', '✓')} ${step}`;
    case 'step-failed':
      // The whole error is printed when the command ends.
      return `${paint('red', '✗')} ${step} failed: ${firstLine(event.message)}`;
    case 'step-cancelled':
      return `${paint('dim', '-')} ${step} cancelled`;
  }
}

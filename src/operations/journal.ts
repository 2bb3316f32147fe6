import { appendFileSync, closeSync, openSync } from 'node:fs';
import type { SlipwayEvent } from '../base/events.ts';
import { readIfPresent } from '../base/files.ts';
import type { ClusterFolder } from './folder.ts';

/** Writes every event to the cluster's log, and how each step ended to its journal. */
export class Journal {
  private log: number | undefined;
  private readonly steps: number;

  constructor(folder: ClusterFolder) {
    this.log = openSync(folder.pathOf('log'), 'a', 0o600);
    this.steps = openSync(folder.pathOf('journal'), 'a', 0o600);
  }

  record(event: SlipwayEvent): void {
    if (this.log === undefined) return;
    const parts = [
      new Date(event.time).toISOString(),
      event.type,
      'step' in event && event.step ? `[${event.step}]` : '',
      'message' in event ? event.message : event.title,
      'durationMs' in event ? `(${event.durationMs} ms)` : '',
    ];
    try {
      appendFileSync(this.log, `${parts.filter(Boolean).join(' ').replaceAll('\n', '\n    ')}\n`);
      if ('title' in event) appendFileSync(this.steps, `${JSON.stringify({ format: 1, ...event })}\n`);
    } catch {
      // A full disk is reported by the step that needs the room.
    }
  }

  close(): void {
    if (this.log === undefined) return;
    for (const descriptor of [this.log, this.steps]) closeSync(descriptor);
    this.log = undefined;
  }
}

/** The steps that were begun and not finished. A line cut short by a crash is skipped. */
export async function unfinishedSteps(folder: ClusterFolder): Promise<string[]> {
  const open = new Set<string>();
  const text = (await readIfPresent(folder.pathOf('journal'))) ?? '';
  for (const [, type, step = ''] of text.matchAll(/"type":"(step-\w+)","step":"([^"]+)"/g)) {
    if (type === 'step-finished') open.delete(step);
    else open.add(step);
  }
  return [...open];
}

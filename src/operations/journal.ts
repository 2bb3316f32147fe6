import { appendFileSync, closeSync, openSync } from 'node:fs';
import type { SlipwayEvent } from '../base/events.ts';
import { readIfPresent } from '../base/files.ts';
import type { WaitOptions } from './api.ts';
import type { ClusterFolder } from './folder.ts';
import { runContextOf } from './options.ts';
import type { RunContext } from './steps.ts';

/** Writes every event to the cluster's log, and how each step ended to its journal. */
export class Journal {
  private files: { log: number; steps: number } | undefined;
  /** Events from before there is a folder belong in its log too. */
  private early: SlipwayEvent[] | undefined = [];

  open(folder: ClusterFolder): void {
    const append = (entry: 'log' | 'journal'): number => openSync(folder.pathOf(entry), 'a', 0o600);
    this.files = { log: append('log'), steps: append('journal') };
    const early = this.early ?? [];
    this.early = undefined;
    for (const event of early) this.record(event);
  }

  record(event: SlipwayEvent): void {
    this.early?.push(event);
    if (!this.files) return;
    const parts = [
      new Date(event.time).toISOString(),
      event.type,
      'step' in event && event.step ? `[${event.step}]` : '',
      'message' in event ? event.message : event.title,
      'durationMs' in event ? `(${event.durationMs} ms)` : '',
    ];
    try {
      appendFileSync(this.files.log, `${parts.filter(Boolean).join(' ').replaceAll('\n', '\n    ')}\n`);
      if ('title' in event) appendFileSync(this.files.steps, `${JSON.stringify({ format: 1, ...event })}\n`);
    } catch {
      // A full disk is reported by the step that needs the room.
    }
  }

  close(): void {
    for (const descriptor of Object.values(this.files ?? {})) closeSync(descriptor);
    this.files = undefined;
  }
}

export function journalledContext(options: WaitOptions): { context: RunContext; journal: Journal } {
  const journal = new Journal();
  return { context: runContextOf(options, (event) => journal.record(event)), journal };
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

import { type Json, listAt } from '../../../base/json.ts';
import { textAt } from '../../../kube/objects.ts';

export type Measures = { requests: number; failed: number; longestGapMs: number };

/** All that one container of prober.sh has seen. */
export interface Tally extends Measures {
  /** How long it failed before its first success, which `longestGapMs` leaves out. */
  firstGapMs: number;
  isFailing: boolean;
  lastError: string;
}

export function parseTally(line: string): Tally | undefined {
  const match = /^tally (\d+) (\d+) (\d+) (\d+) (\d+) ?(.*)$/.exec(line.trim());
  if (!match) return undefined;
  const [requests = 0, failed = 0, longestGapMs = 0, firstGapMs = 0, downSince] = match.slice(1, 6).map(Number);
  return { requests, failed, longestGapMs, firstGapMs, isFailing: downSince !== 0, lastError: match[6] ?? '' };
}

/** The tallies of all the probing containers that a check has had. */
export class Tallies {
  private readonly latest = new Map<string, Tally>();
  private atStart = new Map<string, Tally>();
  /** Of the failure that was learnt of last. */
  lastError = '';

  add(container: string, tally: Tally): void {
    const known = this.latest.get(container);
    if (known && known.requests > tally.requests) return;
    if (tally.failed > (known?.failed ?? 0)) this.lastError = tally.lastError;
    this.latest.set(container, tally);
  }

  /** Takes in what the pod's containers said as they ended. */
  addLastWords(pod: Json): void {
    for (const status of listAt(pod, 'status', 'containerStatuses')) {
      for (const state of ['state', 'lastState']) {
        const tally = parseTally(textAt(status, state, 'terminated', 'message'));
        if (tally) this.add(textAt(status, state, 'terminated', 'containerID'), tally);
      }
    }
  }

  /** What happened while the check was being set up does not count. */
  startCounting(): void {
    this.atStart = new Map(this.latest);
  }

  get total(): Measures {
    const total = { requests: 0, failed: 0, longestGapMs: 0 };
    for (const [container, tally] of this.latest) {
      const start = this.atStart.get(container);
      total.requests += tally.requests - (start?.requests ?? 0);
      total.failed += tally.failed - (start?.failed ?? 0);
      if (tally.failed === start?.failed) continue;
      total.longestGapMs = Math.max(total.longestGapMs, tally.longestGapMs, start ? 0 : tally.firstGapMs);
    }
    return total;
  }
}

/** `what` is a plural, such as `calls`. */
export function summaryOf(what: string, { requests, failed, longestGapMs }: Measures): string {
  if (failed === 0) return `None of ${requests} ${what} failed.`;
  return `${failed} of ${requests} ${what} failed; the longest gap was ${(longestGapMs / 1000).toFixed(1)} s.`;
}

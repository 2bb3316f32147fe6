/** `45m`, `1m30s` or `0.5s`, as the flags take them. */
export function durationText(milliseconds: number): string {
  const [minutes, seconds] = [Math.floor(milliseconds / 60_000), Math.round(milliseconds % 60_000) / 1000];
  return `${minutes > 0 ? `${minutes}m` : ''}${seconds > 0 || minutes === 0 ? `${seconds}s` : ''}`;
}

/** `Waiting up to 20m, until 18:42:10 UTC, for ...` */
export function deadlineNotice(limitMs: number, what: string): string {
  const end = new Date(Date.now() + limitMs);
  const day = limitMs >= 86_400_000 ? ({ month: 'short', day: 'numeric' } as const) : {};
  const clock = end.toLocaleTimeString('en-GB', {
    ...day,
    hour: '2-digit',
    minute: '2-digit',
    second: '2-digit',
    timeZoneName: 'short',
  });
  return `Waiting up to ${durationText(limitMs)}, until ${clock}, for ${what}.`;
}

const [firstPauseMs, longestPauseMs] = [30_000, 300_000];

/** Lets an error be shown when it is new, and after that ever more rarely. */
export class RepeatedErrors {
  private readonly seen = new Map<string, { count: number; pauseMs: number; nextAt: number }>();

  /** What to show of this occurrence, if anything. */
  note(message: string, now: number = Date.now()): string | undefined {
    const entry = this.seen.get(message) ?? { count: 0, pauseMs: firstPauseMs, nextAt: now };
    this.seen.set(message, entry);
    entry.count++;
    if (now < entry.nextAt) return undefined;
    entry.nextAt = now + entry.pauseMs;
    entry.pauseMs = Math.min(2 * entry.pauseMs, longestPauseMs);
    return entry.count === 1 ? message : `${message}; ${entry.count} times so far`;
  }
}

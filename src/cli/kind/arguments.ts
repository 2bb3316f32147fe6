import { InvalidArgumentError } from 'commander';

const unitMs: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** In milliseconds. Unlike slipway's own, it needs a unit and may be zero. */
export function parseGoDuration(text: string): number {
  const unsigned = text.replace(/^[+-]/, '');
  const parts = [...unsigned.matchAll(/(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/gy)];
  if (unsigned !== '0' && (parts.length === 0 || parts.map(([part]) => part).join('') !== unsigned))
    throw new InvalidArgumentError('Give a duration with its unit, such as 60s or 5m.');
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (unitMs[unit] ?? 0), 0);
  return text.startsWith('-') ? 0 : total;
}

export function parseLevel(text: string): number {
  if (!/^-?\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

/** The name that the user gave, if any. */
export function givenName(flags: { name?: string }, env: NodeJS.ProcessEnv): string | undefined {
  return flags.name || env.KIND_CLUSTER_NAME || undefined;
}

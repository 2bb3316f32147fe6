import { type Command, InvalidArgumentError, type Option } from 'commander';

const unitMs: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/**
 * Rewrites arguments that Go's flag library takes into ones that commander does. That library allows a flag before
 * its command, `-n=x`, and `--retain=false`.
 */
export function forCommander(args: readonly string[], program: Command, known = allOptions(program)): string[] {
  const words: string[] = [];
  const flags: string[] = [];
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === '--') {
      flags.push(arg, ...rest.splice(0));
      continue;
    }
    const [, flag = '', equals, attached] = /^(--[^=]+|-[^-])(=?)(.*)$/s.exec(arg) ?? [];
    const option = known.find(({ long, short }) => flag === long || flag === short);
    if (!option) {
      (flag ? flags : words).push(arg);
    } else if (option.required) {
      const value = equals || attached ? attached : rest.shift();
      flags.push(value === undefined ? flag : `${option.long}=${value}`);
    } else if (!equals) {
      flags.push(flag);
      // Short flags may be run together.
      if (attached) rest.unshift(`-${attached}`);
    } else if (!/^(0|f|false)$/i.test(attached ?? '')) {
      flags.push(/^(1|t|true)$/i.test(attached ?? '') ? flag : arg);
    }
  }
  if (words.length === 0 || words[0] === 'help') return [...words.slice(1), '--help', ...flags];
  return [...words, ...flags];
}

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

function allOptions(command: Command): Option[] {
  return [...command.options, ...command.commands.flatMap(allOptions)];
}

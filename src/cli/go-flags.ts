import type { Command, Option } from 'commander';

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

function allOptions(command: Command): Option[] {
  return [...command.options, ...command.commands.flatMap(allOptions)];
}

import type { Command, Option } from 'commander';

export { completionScript, type Shell, shells } from './completion-scripts.ts';

/** Candidates for the option with that attribute name, or the argument with that name. */
export type ValueSource = (key: string, options: Record<string, string>) => Promise<string[]>;

/** What the words before the cursor amount to. */
interface Position {
  command: Command;
  operands: number;
  /** By attribute name. A flag without a value is `true`, or `false` when negated. */
  options: Record<string, string>;
  /** The option whose value may come next. */
  awaiting?: Option;
}

/** The candidates for the last of `words`, which are those after the program's name. */
export async function complete(program: Command, words: string[], values: ValueSource): Promise<string[]> {
  const current = words.at(-1) ?? '';
  const typed = words.slice(0, -1);
  if (typed.includes('--')) return [];
  const position: Position = { command: program, operands: 0, options: {} };
  for (const word of typed) advance(position, word);
  const candidates = await candidatesAt(position, current, values);
  return [...new Set(candidates)].filter((candidate) => candidate.startsWith(current));
}

function advance(position: Position, word: string): void {
  const option = optionTaking(position, word);
  position.awaiting = undefined;
  if (option) {
    position.options[option.attributeName()] = word;
    if (option.variadic) position.awaiting = option;
  } else if (word.startsWith('--')) {
    const [flag = '', ...value] = word.split('=');
    noteOption(position, findOption(position.command, flag), value.length > 0 ? value.join('=') : undefined);
  } else if (word.startsWith('-') && word !== '-') {
    noteShortOptions(position, word.slice(1));
  } else {
    const subcommand = position.command.commands.find((sub) => [sub.name(), ...sub.aliases()].includes(word));
    if (subcommand && position.operands === 0) position.command = subcommand;
    // `help` is followed by the same names as its parent.
    else if (word !== 'help' || position.command.commands.length === 0) position.operands++;
  }
}

/** A value that must be given may start with a dash; one that may be left out cannot. */
function optionTaking({ awaiting, options }: Position, word: string): Option | undefined {
  const mustFollow = awaiting?.required && !(awaiting.variadic && awaiting.attributeName() in options);
  return mustFollow || !word.startsWith('-') ? awaiting : undefined;
}

/** `-vf x` and `-vfx` are both `-v -f x`. */
function noteShortOptions(position: Position, letters: string): void {
  const option = findOption(position.command, `-${letters.charAt(0)}`);
  const rest = letters.slice(1);
  noteOption(position, option, rest || undefined);
  if (option && !takesValue(option) && rest) noteShortOptions(position, rest);
}

function noteOption(position: Position, option: Option | undefined, value: string | undefined): void {
  if (!option) return;
  if (!takesValue(option)) position.options[option.attributeName()] = String(!option.negate);
  else if (value === undefined) position.awaiting = option;
  else position.options[option.attributeName()] = value;
}

async function candidatesAt(position: Position, current: string, values: ValueSource): Promise<string[]> {
  const { command, operands, options } = position;
  // A failed look-up must not print an error into the middle of the user's line.
  const valuesOf = async (key: string, choices: string[] | undefined): Promise<string[]> =>
    choices ?? values(key, options).catch(() => []);

  const awaiting = optionTaking(position, current);
  if (awaiting) return valuesOf(awaiting.attributeName(), awaiting.argChoices);
  if (current.startsWith('--') && current.includes('=')) {
    const option = findOption(command, current.slice(0, current.indexOf('=')));
    if (!option || !takesValue(option)) return [];
    return (await valuesOf(option.attributeName(), option.argChoices)).map((value) => `${option.long}=${value}`);
  }
  const help = command.createHelp();
  if (current.startsWith('-')) {
    const inherited = optionsOf(command).filter((option) => !option.hidden);
    return [...inherited, ...help.visibleOptions(command)].flatMap((option) => option.long ?? []);
  }
  const subcommands = operands === 0 ? help.visibleCommands(command).map((sub) => sub.name()) : [];
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands] ?? (last?.variadic ? last : undefined);
  return [...subcommands, ...(argument ? await valuesOf(argument.name(), argument.argChoices) : [])];
}

/** commander accepts a parent's options after a subcommand too. */
function optionsOf(command: Command): Option[] {
  return [...command.options, ...(command.parent ? optionsOf(command.parent) : [])];
}

function findOption(command: Command, flag: string): Option | undefined {
  return optionsOf(command).find((option) => option.long === flag || option.short === flag);
}

function takesValue(option: Option): boolean {
  return option.required || option.optional;
}

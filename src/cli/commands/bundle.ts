import { type Command, InvalidArgumentError } from 'commander';

export function addBundleCommands(program: Command): void {
  for (const command of program.commands) acceptBundle(command);
}

/** The flag is the variable by another name, so every operation gets it through its settings. */
function acceptBundle(command: Command): void {
  for (const inner of command.commands) acceptBundle(inner);
  if (command.commands.length > 0 && command.options.length === 0) return;
  command.option('--bundle <file>', 'take all programs from this file (or SLIPWAY_BUNDLE)', (file) => {
    if (!file) throw new InvalidArgumentError('Name a file.');
    process.env.SLIPWAY_BUNDLE = file;
    return file;
  });
}

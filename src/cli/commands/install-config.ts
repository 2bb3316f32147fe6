import { type Command, Option, type OptionValues } from 'commander';
import { allQuestions, platformsAsking, type Question } from '../../operations/install-config/questions.ts';
import { commandGroup } from '../groups.ts';
import { type OutputFlags, withOutput } from '../options.ts';
import { printResult, problemLine } from '../output.ts';

type Flags = OutputFlags & OptionValues & { dir: string };

export function addInstallConfigCommands(program: Command): void {
  const command = commandGroup(program, 'create')
    .command('install-config')
    .description('Write an install-config.yaml, asking on a terminal for what no flag gives')
    .option('--dir <folder>', "the cluster's folder", '.');
  for (const question of allQuestions()) command.addOption(optionOf(question));
  withOutput(command).action(createInstallConfig);
}

function optionOf(question: Question): Option {
  const { flag, prompt, file, choices } = question;
  const platforms = platformsAsking(question).join(', ');
  const description = prompt.replace(/^[A-Z](?![A-Z])/, (letter) => letter.toLowerCase());
  const option = new Option(
    `--${flag} <${file ? 'file' : 'value'}>`,
    `${description}${platforms && ` (${platforms})`}`,
  );
  return choices ? option.choices(choices) : option;
}

async function createInstallConfig(flags: Flags): Promise<void> {
  const operations = await import('../../operations/install-config/create.ts');
  const given = new Map<string, string>();
  for (const question of allQuestions()) {
    const value: unknown = flags[optionOf(question).attributeName()];
    if (typeof value === 'string') given.set(question.flag, value);
  }
  const wizard = process.stdin.isTTY && process.stderr.isTTY ? new (await import('../wizard.ts')).Wizard() : undefined;
  const { file, created, warnings } = await operations
    .createInstallConfig({ dir: flags.dir, given, ask: wizard?.ask.bind(wizard) })
    .finally(() => wizard?.close());
  for (const warning of warnings) process.stderr.write(`${problemLine(warning)}\n`);
  const kept = `${file} is there already and is valid. It is kept as it is${given.size > 0 ? ', so the flags had no effect' : ''}.`;
  printResult(flags, { file, created }, () => (created ? `Wrote ${file}` : kept));
}

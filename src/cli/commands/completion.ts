import { Argument, type Command } from 'commander';
import { testedMinors } from '../../spec/versions.ts';
import { complete, completionScript, type Shell, shells } from '../completion.ts';
import { selectedCluster } from './selected.ts';

export function addCompletionCommands(program: Command, usualShell?: Shell): void {
  program
    .command('completion')
    .description('Print a script that completes commands, for your shell to source')
    .addArgument(new Argument(usualShell ? '[shell]' : '<shell>', 'your shell').choices(shells).default(usualShell))
    .action((shell: Shell) => void process.stdout.write(completionScript(shell, program.name())));
  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => {
      for (const candidate of await complete(program, words, valuesFor)) process.stdout.write(`${candidate}\n`);
    });
}

async function valuesFor(key: string, typed: Record<string, string>): Promise<string[]> {
  if (key === 'kubernetes') return [...testedMinors];
  if (key === 'controlPlanes') return (await import('../../spec/rules.ts')).controlPlaneCounts.map(String);
  if (key === 'provider') return Object.keys((await import('../../providers/providers.ts')).providers);
  if (key !== 'name' && key !== 'node') return [];
  const { listClusters, observe } = await import('../../operations/status.ts');
  const found = key === 'name' ? await listClusters() : (await observe(await selectedCluster(typed))).nodes;
  return found.map(({ name }) => name);
}

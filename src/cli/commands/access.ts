import type { Command } from 'commander';
import { runAttached } from '../../base/process.ts';
import { type SelectorFlags, withSelector } from '../options.ts';
import { selectedCluster } from './selected.ts';

export function addAccessCommands(program: Command): void {
  withSelector(program.command('kubectl'))
    .description("Run the cluster's own kubectl against it; exits as that does")
    .argument('[args...]', "kubectl's arguments; put -- before them if the first is a flag")
    .passThroughOptions()
    .action(kubectl);
  withSelector(program.command('shell'))
    .description('Open bash on a node as root, or run a command there')
    .argument('<node>', "the node's name, with or without the cluster's in front")
    .argument('[command...]', 'what to run, after --')
    .action(shell);
}

async function kubectl(args: string[], flags: SelectorFlags): Promise<void> {
  const { kubectlCommand } = await import('../../operations/commands.ts');
  const { command, env } = await kubectlCommand(await selectedCluster(flags), args);
  process.exitCode = await runAttached(command, env);
}

async function shell(node: string, [program = 'bash', ...args]: string[], flags: SelectorFlags): Promise<void> {
  const { machineCommand } = await import('../../operations/commands.ts');
  const terminal = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  const { command, env } = await machineCommand(await selectedCluster(flags), node, [program, ...args], terminal);
  process.exitCode = await runAttached(command, env);
}

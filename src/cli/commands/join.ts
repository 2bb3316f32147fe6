import { type Command, Option } from 'commander';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';
import { selectedCluster } from './selected.ts';

interface Flags extends options.SelectorFlags, options.OutputFlags, options.ProgressFlags {
  ttl: number;
  controlPlane?: boolean;
  prepare?: string;
  pool?: string;
}

export function addJoinCommands(program: Command): void {
  const command = options
    .withSelector(commandGroup(program, 'create').command('join-command'))
    .description('Print a "kubeadm join" command that adds a machine to the cluster')
    .addOption(
      new Option('--ttl <duration>', 'how long the command works, from a minute to a year')
        .argParser(options.parseDuration)
        .default(7_200_000, '2h'),
    )
    .option('--control-plane', 'join as a control plane')
    .option('--prepare <host>', 'first give [user@]host[:port], over SSH, all that the command needs')
    .addOption(
      new Option('--pool <name>', "with --prepare, give the node that pool's labels and taints").conflicts(
        'controlPlane',
      ),
    );
  options.withOutput(options.withProgress(command)).action(printJoinCommand);
}

async function printJoinCommand(flags: Flags): Promise<void> {
  const { createJoinCommand } = await import('../../operations/join.ts');
  const { ttl: ttlMs, controlPlane, prepare, pool } = flags;
  const cluster = await selectedCluster(flags);
  const result = await showing(flags, (common) =>
    createJoinCommand(cluster, { ...common, ttlMs, controlPlane, prepare, pool }),
  );
  // No word of it needs quoting, but for the brackets of an IPv6 address.
  printResult(flags, result, () => result.command.map((word) => (word.includes('[') ? `'${word}'` : word)).join(' '));
}

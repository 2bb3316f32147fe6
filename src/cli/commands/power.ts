import type { Command } from 'commander';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';
import { selectedCluster } from './selected.ts';

type Flags = options.OutputFlags & options.ProgressFlags & options.SelectorFlags;

export function addPowerCommands(program: Command): void {
  const command = (name: string, description: string, timeout = '5m'): Command => {
    const selecting = options.withSelector(program.command(name).description(description));
    return options.withOutput(options.withProgress(options.withTimeout(selecting, timeout)));
  };
  command('stop', "Stop a local cluster's machines, and keep their disks")
    .option(
      '--grace <duration>',
      'how long workloads have to end after SIGTERM; with 0 they get none (default: 5s)',
      parseGrace,
    )
    .action(stop);
  command(
    'start',
    'Start the stopped machines of a local cluster or of one in a cloud, and wait until it serves',
    '5m; 45m in a cloud; 60m on vSphere and bare metal',
  ).action(start);
}

function parseGrace(text: string): number {
  return /^0s?$/.test(text) ? 0 : options.parseDuration(text);
}

async function stop(flags: Flags & { grace?: number }): Promise<void> {
  const { stopCluster } = await import('../../operations/power/stop.ts');
  const cluster = await selectedCluster(flags);
  const result = await showing(flags, (common) => stopCluster(cluster, { ...common, graceMs: flags.grace }));
  printResult(
    flags,
    result,
    () => `Cluster ${result.name} ${result.stopped.length > 0 ? 'is' : 'was already'} stopped.`,
  );
}

async function start(flags: Flags): Promise<void> {
  const { startCluster } = await import('../../operations/power/start.ts');
  const cluster = await selectedCluster(flags);
  const result = await showing(flags, (common) => startCluster(cluster, common));
  printResult(flags, result, () => `Cluster ${result.name} is running at ${result.server}`);
}

import type { Command } from 'commander';
import type { LoadRequest } from '../../operations/load/load.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult, table } from '../output.ts';
import { selectedCluster } from './selected.ts';

type Flags = options.OutputFlags & options.ProgressFlags & options.SelectorFlags & { nodes?: string[] };

export function addLoadCommands(program: Command): void {
  const load = program.command('load').description("Copy images onto a cluster's nodes");
  const subcommand = (name: string, description: string): Command => {
    const command = options.withSelector(load.command(name).description(description));
    command.option('--nodes <names>', 'only onto these nodes, with commas between (default: all)', options.collectList);
    return options.withOutput(options.withProgress(options.withTimeout(command, 'none')));
  };
  subcommand('image', 'Copy images from Docker or podman')
    .argument('<image...>', 'their names')
    .action((images: string[], flags: Flags) => loadImages({ images }, flags));
  subcommand('archive', 'Copy the images in Docker or OCI archives, which may be gzipped')
    .argument('<file...>', 'the archives; - reads standard input')
    .action((archives: string[], flags: Flags) => loadImages({ archives }, flags));
}

async function loadImages(request: LoadRequest, flags: Flags): Promise<void> {
  const { loadIntoCluster } = await import('../../operations/load/load.ts');
  const cluster = await selectedCluster(flags);
  const result = await showing(flags, (common) => loadIntoCluster(cluster, request, { ...common, nodes: flags.nodes }));
  const rows = result.images.flatMap(({ name, id, nodes }) =>
    Object.entries(nodes).map(([node, outcome]) => [name, id.slice(7, 19), node, outcome]),
  );
  printResult(flags, result, () => table(['IMAGE', 'ID', 'NODE', 'RESULT'], rows));
}

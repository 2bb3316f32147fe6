import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { namingFullDisk } from '../../base/errors.ts';
import { shellWord } from '../../base/words.ts';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';
import { stageOptionsIn } from './selected.ts';

type StageFlags = options.ConfigFlags & options.OutputFlags & options.ProgressFlags;

export function addStageCommands(program: Command): void {
  const manifests = commandGroup(program, 'create')
    .command('manifests')
    .description("Write a cluster's manifests, to edit or add to before it is created");
  options.withOutput(options.withProgress(options.withConfig(manifests))).action(createManifests);

  const graph = program.command('graph').description("Print what each of a cluster's files is made from, as DOT");
  options
    .withConfig(graph)
    .option('--output-file <file>', 'write to this file, not to standard output')
    .action(printGraph);
}

async function createManifests(flags: StageFlags): Promise<void> {
  const { stageManifests } = await import('../../operations/stages/manifests.ts');
  const request = await stageOptionsIn(flags);
  const { bootsItself, ...result } = await showing(flags, (common) => stageManifests({ ...common, ...request }));
  const which = flags.dir && !result.rehearsal ? `--dir ${shellWord(flags.dir)}` : `--name ${result.name}`;
  printResult(flags, result, () =>
    [
      `The files of ${result.name} are in ${result.dir}:`,
      ...result.files.map((file) => `  ${file}`),
      `Edit the manifests or add your own, then run: slipway create ${bootsItself ? 'ignition-configs' : 'cluster'} ${which}`,
      ...(bootsItself ? [`Or, for machines with cloud-init: slipway create cloud-init ${which}`] : []),
    ].join('\n'),
  );
}

async function printGraph(flags: options.ConfigFlags & { outputFile?: string }): Promise<void> {
  const { assetGraph } = await import('../../operations/stages/graph.ts');
  const dot = await assetGraph(await stageOptionsIn(flags));
  if (flags.outputFile === undefined) process.stdout.write(dot);
  else await writeFile(flags.outputFile, dot).catch((error) => Promise.reject(namingFullDisk(error, flags.outputFile)));
}

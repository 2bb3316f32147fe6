import type { Command } from 'commander';
import type { BootTarget } from '../../operations/boot-documents.ts';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';
import { stageOptionsIn } from './selected.ts';

type Flags = options.ConfigFlags & options.OutputFlags & options.ProgressFlags & { bundleUrl?: string };

const targets: [BootTarget, string][] = [
  ['ignition-configs', 'Write Ignition documents for a bootstrap machine, control planes and workers'],
  ['single-node-ignition-config', 'Write an Ignition document that makes one machine a whole cluster'],
  ['cloud-init', 'Write cloud-init documents for machines that boot by themselves'],
];

export function addBootCommands(program: Command): void {
  for (const [target, description] of targets) {
    const command = options
      .withConfig(commandGroup(program, 'create').command(target).description(description))
      .option(
        '--bundle-url <url>',
        'where the first machine finds the bundle: a URL, or a path on it (default: it waits for a copy)',
      );
    options.withOutput(options.withProgress(command)).action((flags: Flags) => createDocuments(target, flags));
  }
}

async function createDocuments(target: BootTarget, flags: Flags): Promise<void> {
  const { stageBootDocuments } = await import('../../operations/boot-documents.ts');
  const request = { ...(await stageOptionsIn(flags)), target, bundleUrl: flags.bundleUrl };
  const { nextSteps, ...result } = await showing(flags, (common) => stageBootDocuments({ ...common, ...request }));
  printResult(flags, result, () => nextSteps);
}

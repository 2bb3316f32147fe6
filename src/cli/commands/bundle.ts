import { type Command, InvalidArgumentError, Option } from 'commander';
import type { BundleOptions } from '../../operations/bundle/create.ts';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';

interface Flags extends options.OutputFlags, options.ProgressFlags {
  file?: string;
  dir?: string;
  kubernetes?: string;
  arch?: BundleOptions['architecture'];
  upgradeTo?: string;
  image?: string[];
  set?: string[];
  outputFile?: string;
}

export function addBundleCommands(program: Command): void {
  const create = commandGroup(program, 'create')
    .command('bundle')
    .description('Write one file with all that a cluster needs, for where there is no network')
    .addOption(options.fileOption())
    .addOption(
      new Option('--dir <folder>', 'a folder with a cluster or an install-config.yaml, in place of -f').conflicts(
        'file',
      ),
    )
    .addOption(options.setOption())
    .option('--kubernetes <version>', 'a minor such as 1.34, or an exact version')
    .addOption(
      new Option(
        '--arch <name>',
        "the machines' processor (default: the config's, else this host's or its engine's)",
      ).choices(['amd64', 'arm64']),
    )
    .option('--upgrade-to <version>', 'add this version, and the newest patch of each minor on the way to it')
    .option('--image <image>', 'give every node this image, or those in this archive; may be repeated', collect)
    .option('--output-file <file>', 'where to write it (default: slipway-<version>-<arch>.tar)');
  options.withOutput(options.withProgress(create)).action(createBundle);

  for (const command of program.commands) acceptBundle(command);
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

async function createBundle(flags: Flags): Promise<void> {
  const operations = await import('../../operations/bundle/create.ts');
  const { file: config, dir, kubernetes, arch: architecture, upgradeTo, image: images, outputFile: file } = flags;
  const result = await showing(flags, (common) =>
    operations.createBundle({
      ...common,
      config,
      dir,
      kubernetes,
      architecture,
      upgradeTo,
      images,
      file,
      set: flags.set,
    }),
  );
  printResult(flags, result, () =>
    [
      `Wrote ${result.file} (${Math.round(result.bytes / 1e6)} MB)`,
      `Kubernetes: ${result.kubernetes.join(', ')} for ${result.architecture}`,
      ...(result.images.length > 0 ? [`Extra images: ${result.images.join(', ')}`] : []),
      ...(result.drivers.length > 0 ? [`Drivers: ${result.drivers.join(', ')}`] : []),
      `SHA-256: ${result.sha256}`,
    ].join('\n'),
  );
}

/** The flag is the variable by another name, so every operation gets it through its settings. */
export function acceptBundle(command: Command): void {
  for (const inner of command.commands) acceptBundle(inner);
  if (command.commands.length > 0 && command.options.length === 0) return;
  command.option(
    '--bundle <file>',
    'take all programs from this file, and download nothing (or SLIPWAY_BUNDLE)',
    (file) => {
      if (!file) throw new InvalidArgumentError('Name a file.');
      process.env.SLIPWAY_BUNDLE = file;
      return file;
    },
  );
}

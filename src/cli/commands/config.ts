import type { Command } from 'commander';
import { exitCodes } from '../../base/errors.ts';
import * as options from '../options.ts';
import { printResult, problemLine } from '../output.ts';

type Flags = options.OutputFlags & options.OverrideFlags & { file: string };

export function addConfigCommands(program: Command): void {
  const onFile = (name: string, description: string): Command => {
    const command = program.command(name).description(description);
    command.addOption(options.fileOption().makeOptionMandatory());
    return options.withOutput(options.withOverrides(command));
  };
  onFile('validate', 'Report every problem in a config; exits 3 if one is an error').action(validate);
  onFile('convert', "Print any config as slipway's own, with its defaults and without its secrets").action(convert);
}

async function validate(flags: Flags): Promise<void> {
  const { inspectConfig } = await import('../../spec/load.ts');
  const { spec, problems } = await inspectConfig(
    { file: flags.file },
    { overrides: options.overridesIn(flags), tolerates: ['needed-to-create'] },
  );
  const valid = spec !== undefined;
  printResult(flags, { valid, problems }, () =>
    [...problems.map(problemLine), `The config is ${valid ? '' : 'not '}valid.`].join('\n'),
  );
  if (!valid) process.exitCode = exitCodes.config;
}

async function convert(flags: Flags): Promise<void> {
  const [{ loadSpec }, { withoutSecrets }, { toYaml }] = await Promise.all([
    import('../../spec/load.ts'),
    import('../../spec/redact.ts'),
    import('../../base/yaml.ts'),
  ]);
  const loaded = await loadSpec(
    { file: flags.file },
    {
      overrides: options.overridesIn(flags),
      checkHost: false,
      checkVersion: false,
      tolerates: ['refused-field', 'windows-pool'],
    },
  );
  const { spec, leftOut } = withoutSecrets(loaded.spec);
  const notes = [
    ...loaded.warnings.map(problemLine),
    ...leftOut.map((path) => `warning: ${path} is left out, as it holds a secret.`),
  ];
  for (const note of notes) process.stderr.write(`${note}\n`);
  printResult(flags, spec, () => toYaml(spec));
}

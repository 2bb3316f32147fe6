import { type Command, Option } from 'commander';
import { hasSelector, logLevelOption } from './options.ts';
import { ownVersion } from './version.ts';

const groups = ['create', 'delete', 'destroy', 'wait-for'];

/** In openshift-install, these act on the cluster in the working directory. */
const folderVerbs = ['delete', 'destroy', 'wait-for', 'gather', 'analyze'];

/** What users of openshift-install type, and their scripts hold. The commands must have been added. */
export function addInstallerHabits(program: Command): void {
  program
    .command('version')
    .description("Print slipway's version")
    .action(() => void process.stdout.write(`${ownVersion()}\n`));
  for (const command of [program, ...program.commands.filter((one) => groups.includes(one.name()))])
    command.addOption(new Option('--dir <folder>').hideHelp()).addOption(logLevelOption().hideHelp());
  program.hook('preAction', async (_, command) => {
    takeLeadingOptions(command);
    await refuseDefaultCluster(command);
  });
}

/** From the program down to the command. */
function lineOf(command: Command): Command[] {
  return command.parent ? [...lineOf(command.parent), command] : [command];
}

/** `--dir` and `--log-level` may stand before any word of the command. */
function takeLeadingOptions(command: Command): void {
  const { dir, logLevel } = Object.assign({}, ...lineOf(command).map((one) => one.opts()));
  if (dir !== undefined && command.getOptionValue('dir') === undefined) {
    const isTaken = command.options.some((option) => option.name() === 'dir');
    if (!isTaken || (hasSelector(command) && command.getOptionValue('name') !== undefined))
      command.error(`error: option '--dir <folder>' cannot be used ${isTaken ? 'with --name' : 'here'}`);
    command.setOptionValue('dir', dir);
  }
  if (logLevel === 'debug') command.setOptionValue('verbose', true);
  const isQuiet = logLevel === 'warn' || logLevel === 'error';
  if (isQuiet && command.getOptionValueSource('progress') === 'default') command.setOptionValue('progress', 'none');
}

async function refuseDefaultCluster(command: Command): Promise<void> {
  if (!folderVerbs.includes(lineOf(command)[1]?.name() ?? '')) return;
  const { name, dir, apiModel, file: archive = command.args[0] } = command.optsWithGlobals();
  if ([name, dir, apiModel, archive].some((given) => given !== undefined)) return;
  await (await import('../operations/stages/config.ts')).refuseDefaultBesideInstallConfig();
}

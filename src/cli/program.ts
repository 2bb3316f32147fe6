import { Command, Help } from 'commander';
import { defineAksEngine } from './aks-engine/program.ts';
import { addAccessCommands } from './commands/access.ts';
import { addApplyCommands } from './commands/apply.ts';
import { addBootCommands } from './commands/boot.ts';
import { addBundleCommands } from './commands/bundle.ts';
import { addCertificateCommands } from './commands/certificates.ts';
import { addCompletionCommands } from './commands/completion.ts';
import { addConfigCommands } from './commands/config.ts';
import { addDiagnoseCommands } from './commands/diagnose.ts';
import { addInspectCommands } from './commands/inspect.ts';
import { addInstallConfigCommands } from './commands/install-config.ts';
import { addJoinCommands } from './commands/join.ts';
import { addLifecycleCommands } from './commands/lifecycle.ts';
import { addLoadCommands } from './commands/load.ts';
import { addPermissionCommands } from './commands/permissions.ts';
import { addPowerCommands } from './commands/power.ts';
import { addSnapshotCommands } from './commands/snapshot.ts';
import { addStageCommands } from './commands/stages.ts';
import { addUpgradeCommands } from './commands/upgrade.ts';
import { addWaitCommands } from './commands/waits.ts';
import { addInstallerHabits } from './installer-habits.ts';
import { defineKind } from './kind/program.ts';

type Adder = (program: Command) => void;

/** The sections of the help, and of the command reference. */
const verbsByHeading = {
  'Making and deleting:': ['create', 'delete', 'destroy', 'wait-for', 'fetch'],
  'Configs:': ['validate', 'convert', 'plan', 'graph'],
  'Using a cluster:': ['get', 'kubectl', 'shell', 'load', 'stop', 'start'],
  'Changing a cluster:': ['apply', 'scale', 'replace', 'reboot', 'upgrade', 'rollback', 'snapshot', 'rotate-certs'],
  'Finding faults:': ['status', 'check', 'doctor', 'gather', 'analyze'],
  'In place of other tools:': ['kind', 'aks-engine'],
};

/** slipway's command line. Given its first word, that may lack the commands which the word rules out. */
export function slipwayProgram(version: string, verb?: string): Command {
  const program = new Command('slipway')
    .description('Real Kubernetes clusters in seconds, from one config. To begin: slipway create cluster')
    .version(version)
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(withAdvice(text)) })
    .showHelpAfterError('Add --help to see how the command is used.')
    .exitOverride();
  for (const add of commandsFor(verb)) add(program);
  if (verb !== '__complete' && program.commands.some((command) => command.name() === verb)) return program;

  // Only help and completion need the rest.
  defineKind(program.command('kind'));
  defineAksEngine(program.command('aks-engine'));
  return withHeadings(program);
}

/** A word too many is most often a name or a file that lacks its flag. */
function withAdvice(error: string): string {
  return error.startsWith('error: too many arguments')
    ? `${error}A cluster's name goes after --name, and a config's after -f.\n`
    : error;
}

function withHeadings(program: Command): Command {
  program.helpCommand('help [command]', "Show a command's flags");
  const plain = new Help();
  const visible = plain.visibleCommands(program);
  const listed = Object.entries(verbsByHeading).flatMap(([heading, verbs]) =>
    verbs.flatMap((verb) => visible.find((command) => command.name() === verb)?.helpGroup(heading) ?? []),
  );
  const others = visible.filter((command) => !listed.includes(command)).map((command) => command.helpGroup('Others:'));
  return program.configureHelp({
    visibleCommands: () => [...listed, ...others],
    // commander would order the sections as the commands were added.
    groupItems: (_, items, groupOf) => plain.groupItems(items, items, groupOf),
  });
}

function allCommands(): Adder[] {
  return [
    addLifecycleCommands,
    addInstallConfigCommands,
    addStageCommands,
    addBootCommands,
    addPermissionCommands,
    addJoinCommands,
    addUpgradeCommands,
    addPowerCommands,
    addSnapshotCommands,
    addApplyCommands,
    addCertificateCommands,
    addWaitCommands,
    addDiagnoseCommands,
    addInspectCommands,
    addAccessCommands,
    addLoadCommands,
    addConfigCommands,
    addBundleCommands,
    addCompletionCommands,
    addInstallerHabits,
  ];
}

/** Defining every command would take a good part of these ones' time. */
function commandsFor(verb: string | undefined): Adder[] {
  if (verb === 'get') return [addInspectCommands, addBundleCommands, addInstallerHabits];
  if (verb === 'validate') return [addConfigCommands, addBundleCommands, addInstallerHabits];
  if (verb === 'load') return [addLoadCommands, addBundleCommands, addInstallerHabits];
  return allCommands();
}

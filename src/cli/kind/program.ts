import { type Command, CommanderError, Option } from 'commander';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { addCompletionCommands } from '../commands/completion.ts';
import { forCommander } from '../go-flags.ts';
import { collectList } from '../options.ts';
import { findingsText, printable, problemLine } from '../output.ts';
import type * as actions from './actions.ts';
import { parseGoDuration, parseLevel } from './arguments.ts';
import { kindVersion, versionLine } from './version.ts';

/** Gives `kind`, a command with that name, kind's commands and flags. */
export function defineKind(kind: Command): Command {
  kind
    .description("kind's commands, which a link named kind runs too")
    .version(`kind version ${kindVersion}`, '--version')
    .option('-q, --quiet', 'write nothing to standard error')
    .option('-v, --verbosity <level>', 'above 0, show each command that is run', parseLevel);

  const create = leaf(group(kind, 'create', 'Create a cluster'), 'cluster', 'Create a cluster', 'createCluster');
  named(create, 'KIND_CLUSTER_NAME, else the config\'s, else "kind"')
    .option('--config <file>', 'a kind config; - reads standard input')
    .option('--image <image>', 'kindest/node:vX.Y.Z, which chooses Kubernetes X.Y.Z')
    .option('--retain', 'keep the nodes if creating fails')
    .option('--wait <duration>', 'wait this long for the cluster to be ready (default: 0s)', parseGoDuration)
    .addOption(kubeconfig());

  const remove = group(kind, 'delete', 'Delete clusters');
  named(leaf(remove, 'cluster', 'Delete a cluster, if it exists', 'deleteCluster')).addOption(kubeconfig());
  leaf(remove, 'clusters [name...]', 'Delete several clusters', 'deleteClusters')
    .option('-A, --all', 'all that slipway made')
    .addOption(kubeconfig());

  const get = group(kind, 'get', 'List clusters or nodes, or print a kubeconfig');
  leaf(get, 'clusters', "List the clusters' names", 'getClusters');
  named(leaf(get, 'nodes', "List a cluster's nodes", 'getNodes')).option('-A, --all-clusters', "list every cluster's");
  named(leaf(get, 'kubeconfig', "Print a cluster's kubeconfig", 'getKubeconfig')).addOption(internal());

  const exports = group(kind, 'export', "Export a cluster's kubeconfig or logs");
  named(leaf(exports, 'kubeconfig', "Make a cluster kubectl's context", 'exportKubeconfig'))
    .addOption(kubeconfig())
    .addOption(internal());
  named(leaf(exports, 'logs [folder]', "Write the nodes' logs to a folder, by default a new one", 'exportLogs'));

  const load = group(kind, 'load', 'Copy images onto nodes');
  for (const command of [
    leaf(load, 'docker-image <image...>', 'Copy images from Docker or podman', 'loadImages'),
    leaf(load, 'image-archive <file...>', 'Copy the images in an archive', 'loadArchives'),
  ])
    named(command).option('--nodes <names>', 'only these, with commas between', collectList);

  const build = group(kind, 'build', 'Not needed with slipway')
    .command('node-image [source]')
    .description('Is refused: slipway makes its own node image')
    .action(refuseToBuild);
  for (const name of ['type', 'image', 'base-image', 'arch'])
    build.addOption(new Option(`--${name} <value>`).hideHelp());
  kind
    .command('version')
    .description('Print the kind release that slipway matches')
    .action(() => void process.stdout.write(`${kind.opts().quiet ? kindVersion : versionLine()}\n`));
  addCompletionCommands(kind);
  return kind;
}

/** Runs `root` as kind, which exits 1 whatever went wrong. */
export async function runKind(root: Command, args: string[]): Promise<number> {
  let quiet = false;
  const complain = (text: string): void => void (quiet || process.stderr.write(text));
  root.exitOverride().configureOutput({ outputError: (text) => complain(text.replace(/^error:/, 'ERROR:')) });
  const rewritten = forCommander(args, defineKind(root));
  quiet = rewritten.some((arg) => arg === '-q' || arg === '--quiet');
  try {
    await root.parseAsync(rewritten, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 1;
    const { problems = [], hint, findings = [] } = error instanceof SlipwayError ? error : {};
    const lines = [...problems.map(problemLine), `ERROR: ${messageOf(error)}`, ...(hint ? [hint] : [])];
    if (findings.length > 0) lines.push(findingsText(findings));
    complain(`${printable(lines.join('\n'))}\n`);
    return 1;
  }
}

function group(kind: Command, name: string, description: string): Command {
  const command = kind.command(name).description(description).argument('[command...]').usage('[command]');
  return command.action(() => {
    command.outputHelp();
    throw new SlipwayError('missing-option', 'Subcommand is required', { kind: 'usage' });
  });
}

function leaf(parent: Command, usage: string, description: string, action: keyof typeof actions): Command {
  const command = parent.command(usage).description(description);
  return command.action(async () => (await import('./actions.ts'))[action](command.optsWithGlobals(), command.args));
}

function named(command: Command, fallback = 'KIND_CLUSTER_NAME, else "kind"'): Command {
  return command.option('-n, --name <name>', `the cluster (default: ${fallback})`);
}

function kubeconfig(): Option {
  return new Option('--kubeconfig <file>', "this file, in place of kubectl's own");
}

function internal(): Option {
  return new Option('--internal', "with the API's address on the nodes' network");
}

function refuseToBuild(): never {
  throw new SlipwayError('not-supported', 'slipway neither builds nor runs node images of kind', {
    hint: [
      'It makes its own from released Kubernetes programs when a cluster needs it.',
      'Choose a version with "kind create cluster --image kindest/node:vX.Y.Z", or get one ahead with "slipway fetch".',
    ].join('\n'),
  });
}

import { type Command, Option } from 'commander';
import { SlipwayError } from '../../base/errors.ts';
import { rememberSecretsIn } from '../../base/redactor.ts';
import { withChecks, withDrain } from '../check-options.ts';
import { acceptBundle } from '../commands/bundle.ts';
import { addCompletionCommands } from '../commands/completion.ts';
import { forCommander } from '../go-flags.ts';
import { collectList, parseCount, setOption, withTimeout } from '../options.ts';
import { progressModes } from '../progress/renderer.ts';
import type * as actions from './actions.ts';
import * as flags from './flags.ts';

const { idle, refused } = flags;

/** Under these, slipway is aks-engine. */
export const aksEngineNames = ['aks-engine', 'aks-engine-azurestack'];

const ownWay = 'slipway has its own way to the nodes of a cluster that it made';
const noWindows = 'slipway makes no Windows nodes';

/** Gives `root` aks-engine's commands and flags. */
export function defineAksEngine(root: Command): Command {
  root
    .description("aks-engine's commands, which a link named aks-engine or aks-engine-azurestack runs too")
    .option('--debug', 'show each command that is run and each request, without secrets')
    .option('--show-default-model', 'print the API model that deploy takes if it is given none');

  const deploy = making(root, 'deploy', 'Create a cluster from an API model, or carry on with that')
    .option('-p, --dns-prefix <name>', 'for a model that has none')
    .option('--auto-suffix', 'add the time to the DNS prefix')
    .option('-f, --force-overwrite', "use an output directory that is not empty, unless it is aks-engine's own");
  withTimeout(flags.withSignIn(deploy), "create cluster's");

  flags
    .withPrincipal(making(root, 'generate', 'Write an ARM template and the keys for an API model, with no network'))
    .option('--no-pretty-print', 'write the template and its parameters on one line each')
    .option('--parameters-only', 'write neither the template nor apimodel.json');

  const scale = changing(root, 'scale', "Change a pool's number of nodes")
    .requiredOption('-c, --new-node-count <count>', 'how many it is to have', parseCount)
    .option('--node-pool <name>', 'the pool, if there are several')
    .addOption(idle('--apiserver <address>', "slipway knows where the cluster's API is"))
    .addOption(idle('--master-FQDN <address>', "slipway knows where the cluster's API is").hideHelp());
  withTimeout(withChecks(withDrain(scale)));

  const addpool = changing(root, 'addpool', 'Add a pool of nodes');
  withTimeout(addpool.requiredOption('-p, --node-pool <file>', 'one of agentPoolProfiles, as JSON'));

  withChecks(changing(root, 'upgrade', 'Upgrade a cluster in place, watched by real workloads'))
    .requiredOption('-k, --upgrade-version <version>', 'an exact version, or a minor')
    .option('--control-plane-only', 'leave the kubelets and add-ons as they are')
    .option('--vm-timeout <minutes>', 'how long each step may take (default: 20)', flags.parseMinutes)
    .option('--cordon-drain-timeout <minutes>', "how long a node's pods may take to leave", flags.parseMinutes)
    .option('-f, --force', 'first apply your edits of apimodel.json, and evict pods that have no controller')
    .addOption(idle('-b, --kubeconfig <file>', "slipway uses the keys in the cluster's folder"))
    .addOption(idle('--upgrade-windows-vhd', noWindows));

  withTimeout(changing(root, 'rotate-certs', 'Replace all certificates, and their authorities'))
    .addOption(idle('--ssh-host <host>', ownWay))
    .addOption(idle('--linux-ssh-private-key <file>', ownWay))
    .addOption(idle('--force', 'slipway needs no working API, and always carries on with an unfinished rotation'))
    .addOption(refused('--certificate-profile <file>', 'Leave it out: slipway makes the new authorities itself.'));

  const logs = operation(root, 'get-logs', "Collect the nodes' logs, also of a cluster that aks-engine made");
  withTimeout(flags.withLocation(logs, "must be the cluster's"), '1m')
    .requiredOption('-m, --api-model <file>', "the apimodel.json in the cluster's output directory")
    .option('--ssh-host <host>', "leads to the nodes of a cluster that aks-engine made (default: the API's)")
    .option('--linux-ssh-private-key <file>', 'logs in to those (default: the one that aks-engine generated)')
    .option('--kubeconfig <file>', 'of such a cluster, if none is beside its apimodel.json')
    .option('-o, --output-directory <folder>', 'where the logs go (default: _logs)')
    .addOption(new Option('--control-plane-only', 'leave out the pools').conflicts('vmNames'))
    .option('--vm-names <names>', 'only these nodes, with commas between', collectList)
    .addOption(idle('--linux-script <file>', 'slipway collects with a script of its own'))
    .addOption(idle('--windows-script <file>', 'slipway collects nothing from Windows'))
    .addOption(refused('--upload-sas-url <url>', 'Leave it out, and upload the files with azcopy.'));

  const versions = (command: Command): Command =>
    command
      .option('--version <version>', 'only this one, or those of this minor')
      .addOption(refused('--windows', `${noWindows}.`))
      .addOption(idle('--azure-env <name>', 'every cloud gets the same versions'));
  versions(leaf(root, 'get-versions', 'List the Kubernetes versions, and where each can go')).addOption(format());
  versions(leaf(root, 'orchestrators', '', { hidden: true })).addOption(idle('--orchestrator <name>', 'there is one'));
  for (const command of root.commands) acceptBundle(command);

  leaf(root, 'version', "Print slipway's version").addOption(format());
  addCompletionCommands(root, 'bash');
  absent(root, 'update', 'Edit apimodel.json, and run "upgrade --force" with the version that the cluster has.');
  absent(root, 'get-locations', '"az account list-locations" lists them.');
  absent(
    root,
    'get-skus',
    '"az vm list-sizes" lists them. deploy checks the sizes of a model before it makes anything.',
  );
  return root.hook('preAction', (_, command) => flags.reportFlags(command));
}

export async function runAksEngine(root: Command, args: string[]): Promise<void> {
  // An unknown flag is quoted with its value, and may be --client-secret misspelt.
  const outputError = (text: string, write: (text: string) => void): void =>
    write(text.replace(/^(error: unknown option '[^=']*)=.*'/s, "$1'"));
  defineAksEngine(root.exitOverride().configureOutput({ outputError }));
  if (args.every((arg) => /^--(debug|show-default-model)$/.test(arg)) && args.includes('--show-default-model'))
    return (await import('./listings.ts')).showDefaultModel();

  // A short flag means something else to each command.
  const command = args.map((arg) => root.commands.find((one) => one.name() === arg)).find(Boolean);
  const rewritten = forCommander(args, root, [...root.options, ...(command?.options ?? [])]);
  const secrets = rewritten.flatMap((arg) => /^--client-secret=(.+)$/s.exec(arg)?.[1] ?? []);
  rememberSecretsIn(secrets.map((secret) => ({ secret })));
  // Until now, anyone on the host could read the arguments.
  if (args.some((arg) => /secret|password|sas-url/i.test(arg))) process.title = `${root.name()} ${command?.name()}`;
  await root.parseAsync(rewritten, { from: 'user' });
}

function leaf(
  root: Command,
  name: keyof typeof actions.byCommand,
  description: string,
  { hidden = false } = {},
): Command {
  const command = root.command(name, { hidden }).description(description);
  return command.action(async () =>
    (await import('./actions.ts')).byCommand[name](command.optsWithGlobals(), command.args),
  );
}

function operation(root: Command, name: keyof typeof actions.byCommand, description: string): Command {
  const progress = new Option('--progress <mode>', 'how to show steps on standard error').choices(progressModes);
  return leaf(root, name, description).addOption(progress.default('auto'));
}

function making(root: Command, name: 'deploy' | 'generate', description: string): Command {
  const command = operation(root, name, description)
    .argument('[api-model]', 'in place of --api-model')
    .option('-m, --api-model <file>', 'the API model')
    .option('-o, --output-directory <folder>', "the cluster's folder (default: _output/<dnsPrefix>)")
    .addOption(setOption('masterProfile.count=3'))
    .option('--ca-certificate-path <file>', "the cluster's CA, in place of a new one")
    .option('--ca-private-key-path <file>', "that CA's key");
  return flags.withPlace(command, "the region (default: the model's)", 'made if need be (default: the DNS prefix)');
}

function changing(root: Command, name: keyof typeof actions.byCommand, description: string): Command {
  const command = operation(root, name, description)
    .option('-m, --api-model <file>', "the apimodel.json in the cluster's output directory")
    .addOption(new Option('--deployment-dir <folder>').hideHelp().conflicts('apiModel'))
    .option('-y, --yes', 'do not ask before something is destroyed');
  return flags.withSignIn(flags.withPlace(command, "must be the cluster's", "must be the cluster's"));
}

function absent(root: Command, name: string, hint: string): void {
  root
    .command(name, { hidden: true })
    .allowUnknownOption()
    .allowExcessArguments()
    .action(() => {
      throw new SlipwayError('not-supported', `slipway does not have aks-engine's ${name}.`, { kind: 'usage', hint });
    });
}

function format(): Option {
  return new Option('-o, --output <format>', 'how to print it').choices(['human', 'json']).default('human');
}

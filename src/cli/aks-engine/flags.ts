import { type Command, InvalidArgumentError, Option } from 'commander';
import { SlipwayError } from '../../base/errors.ts';
import { printable } from '../output.ts';

const idleReasons = new WeakMap<Option, string>();
const refusals = new WeakMap<Option, string>();

/** A flag that is taken with a warning. */
export function idle(flags: string, reason: string): Option {
  const option = new Option(flags, `has no effect: ${reason}`);
  idleReasons.set(option, reason);
  return option;
}

export function refused(flags: string, hint: string): Option {
  const option = new Option(flags, `is refused. ${hint}`);
  refusals.set(option, hint);
  return option;
}

/** Acts on those two kinds. No value is shown, as one may be a secret. */
export function reportFlags(command: Command): void {
  const given = command.options.filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli');
  for (const option of given) {
    const hint = refusals.get(option);
    if (hint)
      throw new SlipwayError('not-supported', `slipway does not support ${option.long}.`, { kind: 'usage', hint });
  }
  for (const option of given) {
    const reason = idleReasons.get(option);
    if (reason) process.stderr.write(printable(`warning [no-effect]: ${option.long} has no effect: ${reason}.\n`));
  }
}

/** As aks-engine does, `West US 2` is taken for `westus2`. */
export function withLocation(command: Command, description: string): Command {
  return command.option('-l, --location <name>', description, (text) => text.replaceAll(' ', '').toLowerCase());
}

export function withPlace(command: Command, location: string, group: string): Command {
  return withLocation(command, location)
    .option('-g, --resource-group <name>', group)
    .option('-s, --subscription-id <id>', "the subscription's ID")
    .option('--azure-env <name>', 'the cloud, such as AzurePublicCloud or AzureStackCloud')
    .addOption(
      new Option('--identity-system <name>', 'what a custom cloud signs in with').choices(['azure_ad', 'adfs']),
    );
}

export function withPrincipal(command: Command): Command {
  return command
    .option('--client-id <id>', 'the service principal')
    .option('--client-secret <secret>', 'its secret (or AZURE_CLIENT_SECRET)');
}

export function withSignIn(command: Command): Command {
  const methods = ['client_secret', 'client_certificate', 'cli', 'device'];
  return withPrincipal(command)
    .addOption(
      new Option('--auth-method <method>', 'how to sign in; by default, what the other flags show').choices(methods),
    )
    .option('--certificate-path <file>', "the service principal's certificate, in PEM")
    .option('--private-key-path <file>', "that certificate's key")
    .addOption(idle('--language <tag>', 'messages are in English'));
}

/** In milliseconds. aks-engine takes -1 for its default. */
export function parseMinutes(text: string): number {
  if (!/^(-1|[1-9]\d{0,3})$/.test(text))
    throw new InvalidArgumentError('Give a whole number of minutes, from 1 to 9999.');
  return Math.max(0, Number(text) * 60_000);
}

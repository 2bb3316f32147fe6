import { type Command, Option } from 'commander';
import type { ComponentReport } from '../../operations/waits/install.ts';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';

type Flags = options.OutputFlags & options.ProgressFlags & options.SelectorFlags;

export function addWaitCommands(program: Command): void {
  const waiting = (command: Command, limit: string): Command =>
    options.withOutput(options.withProgress(options.withTimeout(options.withSelector(command), limit)));
  const waitFor = program.command('wait-for').description('Wait for a stage of an install');

  const bootstrap = waitFor
    .command('bootstrap-complete')
    .description('Wait for the API, then until the control planes stand by themselves; exits 5 if they do not');
  waiting(bootstrap, '45m from when the API answers; 60m on bare metal and vSphere')
    .option('--api-timeout <duration>', 'how long to wait for the API first (default: 20m)', options.parseDuration)
    .action(bootstrapComplete);

  const install = waitFor
    .command('install-complete')
    .description('Wait until every component is available (or exit 6) and stays so (or exit 7)');
  waiting(install, '40m; 60m on bare metal')
    .option('--stable-for <duration>', 'how long they must stay available (default: 30s)', options.parseDuration)
    .option('--kubeconfig <file>', "add the context to this file, not to kubectl's own")
    .option('--no-kubeconfig', 'add the context to no file')
    .option('--skip-password-print', 'has no effect, as no credential is ever printed')
    .action(installComplete);

  const destroy = commandGroup(program, 'destroy')
    .command('bootstrap')
    .description('Have the bootstrap machine wipe its keys and power off, once bootstrap is complete');
  waiting(destroy, '1m')
    .option('--force', 'go ahead even if it has yet to apply an added manifest')
    // It asks nothing, but scripts give this to whatever destroys.
    .addOption(new Option('-y, --yes').hideHelp())
    .action(destroyBootstrap);
}

async function bootstrapComplete(flags: Flags & { apiTimeout?: number }): Promise<void> {
  const { waitForBootstrapComplete } = await import('../../operations/waits/wait-for.ts');
  const { name, dir, apiTimeout } = flags;
  const result = await showing(flags, (common) =>
    waitForBootstrapComplete({ ...common, name, dir, apiTimeoutMs: apiTimeout }),
  );
  printResult(flags, { complete: true, ...result }, () =>
    result.bootstrapMachine
      ? `Bootstrap is complete, and the machine at ${result.bootstrapMachine} may go: slipway destroy bootstrap --name ${result.name}`
      : 'Bootstrap is complete.',
  );
}

async function installComplete(flags: Flags & { stableFor?: number; kubeconfig?: string | false }): Promise<void> {
  const { waitForInstallComplete } = await import('../../operations/waits/wait-for.ts');
  const { name, dir, kubeconfig, stableFor } = flags;
  // As text, the error has them.
  const onFailure = (components: ComponentReport[]): void =>
    printResult(flags, { complete: false, components }, () => '');
  const result = await showing(flags, (common) =>
    waitForInstallComplete({ ...common, name, dir, kubeconfig, stableMs: stableFor, onFailure }),
  );
  printResult(flags, { complete: true, ...result }, () =>
    [
      `Install complete: cluster ${result.name} is ready at ${result.server}`,
      `Its kubeconfig is ${result.kubeconfig}${result.context ? `, and yours has the context ${result.context}.` : ''}`,
      `Try: slipway kubectl --name ${result.name} -- get nodes`,
    ].join('\n'),
  );
}

async function destroyBootstrap(flags: Flags & { force?: boolean }): Promise<void> {
  const operations = await import('../../operations/waits/wait-for.ts');
  const { advice, ...result } = await showing(flags, (common) =>
    operations.destroyBootstrap({ ...common, name: flags.name, dir: flags.dir, force: flags.force }),
  );
  printResult(flags, result, () => advice);
}

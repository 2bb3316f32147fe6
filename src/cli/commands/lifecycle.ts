import type { Command } from 'commander';
import { hostAndPort } from '../../spec/subnet.ts';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';
import { selectedCluster } from './selected.ts';

type Flags = options.OutputFlags & options.ProgressFlags & options.SelectorFlags;
type CreateFlags = Flags & options.OverrideFlags & { file?: string; kubeconfig?: string | false };

export function addLifecycleCommands(program: Command): void {
  const create = commandGroup(program, 'create')
    .command('cluster')
    .description('Create a cluster, or carry on with one that is unfinished or has stopped')
    .option('-f, --file <file>', 'the config; - reads standard input');
  options
    .withOverrides(create)
    .option('--dir <folder>', "keep the cluster's files in this folder")
    .option('--kubeconfig <file>', "add the context to this file, not to kubectl's own")
    .option('--no-kubeconfig', 'add the context to no file');
  asOperation(create).action(createCluster);

  for (const verb of ['delete', 'destroy'] as const) {
    const group = commandGroup(program, verb);
    const remove = group.command('cluster').description('Delete a cluster and all that it has on this host');
    asOperation(options.withSelector(remove)).action(deleteCluster);
  }

  const fetch = program
    .command('fetch')
    .description('Download all that a cluster needs into the cache')
    .option('--kubernetes <version>', 'a minor such as 1.34, or an exact version')
    .option('--provider <provider>', 'whose machines it is for (default: as for create)');
  options.withOutput(options.withProgress(fetch)).action(fetchRelease);
}

function asOperation(command: Command): Command {
  return options.withOutput(options.withProgress(options.withTimeout(command, '5m')));
}

async function createCluster(flags: CreateFlags): Promise<void> {
  const operations = await import('../../operations/create/create.ts');
  const { kernelAccess, ...chosen } = options.overridesIn(flags);
  // An override stands for a new config, and a variable that is always set must not keep a name from meaning its cluster.
  const hasIt = async (): Promise<boolean> =>
    !flags.file && Boolean((await selectedCluster(flags).catch(() => undefined))?.record.spec.kernelAccess);
  const overrides = kernelAccess && !(await hasIt()) ? { kernelAccess } : undefined;
  const request = { ...chosen, overrides, config: flags.file, dir: flags.dir, kubeconfig: flags.kubeconfig };
  const cluster = await showing(flags, (common) => operations.create({ ...common, ...request, keepOnFailure: true }));
  const { name, kubernetes, server, context, kubeconfig, dir, ports } = cluster;
  printResult(flags, { name, kubernetes, server, context, kubeconfig, dir, ports }, () =>
    [
      `Cluster ${name} is ready at ${server}`,
      ...ports.map(
        (port) =>
          `${hostAndPort(port.address, port.hostPort)} leads to ${port.protocol} port ${port.nodePort} of ${port.node}`,
      ),
      `Try: slipway kubectl${name === 'slipway' ? '' : ` --name ${name}`} -- get pods -A`,
    ].join('\n'),
  );
}

async function deleteCluster(flags: Flags): Promise<void> {
  const operations = await import('../../operations/delete.ts');
  const deleted = await showing(flags, (common) =>
    operations.deleteCluster({ ...common, name: flags.name, dir: flags.dir }),
  );
  const which = flags.dir ? `in ${flags.dir}` : `named ${flags.name ?? 'slipway'}`;
  printResult(flags, { deleted }, () =>
    deleted ? `The cluster ${which} is deleted.` : `There is no cluster ${which}.`,
  );
}

async function fetchRelease(flags: Flags & { kubernetes?: string; provider?: string }): Promise<void> {
  const { kubernetes, provider } = flags;
  const operations = await import('../../operations/fetch.ts');
  const result = await showing(flags, (common) => operations.fetchRelease({ ...common, kubernetes, provider }));
  printResult(
    flags,
    result,
    () => `Kubernetes ${result.kubernetes} is ${result.source === 'cache' ? 'already ' : ''}in the cache.`,
  );
}

import { type Command, Option } from 'commander';
import { hostAndPort } from '../../spec/subnet.ts';
import { erasing } from '../confirm.ts';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';
import { confirmDelete } from './confirm-delete.ts';
import { stageOptionsIn } from './selected.ts';

type Flags = options.OutputFlags & options.ProgressFlags & options.SelectorFlags;
type CreateFlags = Flags &
  options.ConfigFlags & {
    kubeconfig?: string | false;
    keepBootstrap?: boolean;
    gatherBootstrap?: boolean;
    trace?: string;
    yes?: boolean;
  };

export function addLifecycleCommands(program: Command): void {
  const create = commandGroup(program, 'create')
    .command('cluster')
    .description('Create a cluster, or carry on with one that is unfinished or has stopped');
  options
    .withConfig(create)
    .option('-y, --yes', "do not ask before a bare-metal host's disk is erased")
    .option('--kubeconfig <file>', "add the context to this file, not to kubectl's own")
    .option('--no-kubeconfig', 'add the context to no file')
    .option('--trace <file>', "write a timeline of the steps and the nodes' own events, in Chrome's trace format")
    .option(
      '--keep-bootstrap',
      'leave a bootstrap machine running, with the keys (or OPENSHIFT_INSTALL_PRESERVE_BOOTSTRAP)',
    )
    .option(
      '--gather-bootstrap',
      "gather the machines' logs before a bootstrap machine goes (or OPENSHIFT_INSTALL_GATHER_BOOTSTRAP)",
    )
    .option('--skip-password-print', 'has no effect, as no credential is ever printed');
  asOperation(
    create,
    "5m; 30m over SSH; 45m in a cloud; 60m on vSphere and bare metal; for machines that boot by themselves, each wait's own",
  ).action(createCluster);

  for (const verb of ['delete', 'destroy'] as const) {
    const group = commandGroup(program, verb);
    const remove = group
      .command('cluster')
      .description('Delete a cluster and all that slipway made for it; succeeds if there is none');
    options
      .withSelector(remove)
      .option('-y, --yes', 'do not ask; a cluster that is known to be local is never asked about')
      .option('--force', 'give up hosts, or a cloud, that cannot be reached, or a record that cannot be read')
      .option('--keep-volumes', "in a cloud, keep every volume's disk, and not only those that say Retain");
    asOperation(remove, '5m; 45m in a cloud').action(deleteCluster);
  }

  const fetch = program
    .command('fetch')
    .description('Download all that a cluster needs into the cache')
    .option('--kubernetes <version>', 'a minor such as 1.34, or an exact version')
    .option('--provider <provider>', 'whose machines it is for (default: as for create)')
    .option('--verify', 'read all that the cache has of it, and fetch again what has changed')
    .addOption(
      new Option('--installer', 'only the installer that bare-metal hosts boot, dnsmasq and ipmitool').conflicts([
        'kubernetes',
        'provider',
        'verify',
      ]),
    );
  options
    .withOutput(options.withProgress(fetch))
    .action((flags: Flags & { installer?: boolean }) => (flags.installer ? fetchInstaller : fetchRelease)(flags));
}

function asOperation(command: Command, timeout: string): Command {
  return options.withOutput(options.withProgress(options.withTimeout(command, timeout)));
}

async function createCluster(flags: CreateFlags): Promise<void> {
  const operations = await import('../../operations/create/create.ts');
  const { keepBootstrap, gatherBootstrap } = flags;
  const request = { ...(await stageOptionsIn(flags)), kubeconfig: flags.kubeconfig, keepBootstrap, gatherBootstrap };
  const { cluster } = await showing(flags, async (common) => {
    await (await import('../../operations/stages/config.ts')).refuseBesideInstallConfig(request);
    const all = { ...common, ...request, keepOnFailure: true, confirmErase: erasing(flags) };
    if (flags.trace === undefined) return operations.create(all);
    return (await import('../../operations/trace/trace.ts')).createWithTrace(all, flags.trace);
  });
  const { name, server = '', ports, release } = cluster.record;
  const { kubeconfig, path: dir } = cluster.folder;
  const records = (await cluster.provider.cloud?.dnsRecords()) ?? [];
  const dns = records.length > 0 ? [(await import('../../operations/cloud/dns.ts')).recordsToMake(records)] : [];
  printResult(
    flags,
    {
      name,
      kubernetes: release.version,
      server,
      context: cluster.contextName,
      kubeconfig,
      dir,
      ports,
      ...(records.length > 0 && { dnsRecords: records }),
    },
    () =>
      [
        `Cluster ${name} is ready at ${server}`,
        ...ports.map(
          (port) =>
            `${hostAndPort(port.address, port.hostPort)} leads to ${port.protocol} port ${port.nodePort} of ${port.node}`,
        ),
        ...dns,
        `Try: slipway kubectl${name === 'slipway' ? '' : ` --name ${name}`} -- get pods -A`,
      ].join('\n'),
  );
}

async function deleteCluster(flags: Flags & { yes?: boolean; force?: boolean; keepVolumes?: boolean }): Promise<void> {
  if (!flags.yes) await confirmDelete(flags);
  const operations = await import('../../operations/delete.ts');
  const request = { name: flags.name, dir: flags.dir, force: flags.force, keepVolumes: flags.keepVolumes };
  const deleted = await showing(flags, (common) => operations.deleteCluster({ ...common, ...request }));
  const which = flags.dir ? `in ${flags.dir}` : `named ${flags.name ?? 'slipway'}`;
  printResult(flags, { deleted }, () =>
    deleted ? `The cluster ${which} is deleted.` : `There is no cluster ${which}.`,
  );
}

async function fetchRelease(
  flags: Flags & { kubernetes?: string; provider?: string; verify?: boolean },
): Promise<void> {
  const { kubernetes, provider, verify } = flags;
  const operations = await import('../../operations/fetch.ts');
  const result = await showing(flags, (common) => operations.fetchRelease({ ...common, kubernetes, provider, verify }));
  printResult(
    flags,
    result,
    () => `Kubernetes ${result.kubernetes} is ${result.source === 'cache' ? 'already ' : ''}in the cache.`,
  );
}

async function fetchInstaller(flags: Flags): Promise<void> {
  const folder = await showing(flags, (await import('../../operations/fetch.ts')).fetchInstaller);
  printResult(flags, { folder }, () => `The installer is in ${folder}.`);
}

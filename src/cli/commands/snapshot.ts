import type { Command } from 'commander';
import type { RestorePlan, SnapshotInfo } from '../../operations/snapshots/api.ts';
import { confirm } from '../confirm.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult, table } from '../output.ts';
import { selectedCluster } from './selected.ts';

type Flags = options.OutputFlags & options.ProgressFlags & options.SelectorFlags;

export function addSnapshotCommands(program: Command): void {
  const snapshot = program.command('snapshot').description('Save and restore etcd, or all of a local cluster');
  const subcommand = (name: string, description: string): Command =>
    options.withOutput(options.withProgress(options.withSelector(snapshot.command(name).description(description))));
  const timed = (command: Command): Command => options.withTimeout(command);

  timed(subcommand('save', 'Save etcd, and with a local cluster its images and volumes'))
    .argument('[snapshot]', 'a name that is not taken (default: its kind, and the time in UTC)')
    .option('--etcd-only', "leave out a local cluster's disks")
    .option('--to <file>', "save etcd to this new file, and not in the cluster's folder")
    .action(save);
  timed(subcommand('restore', 'Put the cluster back as it was, even with every control plane lost'))
    .argument('[snapshot]', 'its name')
    .option('--from <file>', 'a file that "save --to" wrote, in place of a name')
    .option('--etcd-only', "leave a local cluster's disks as they are")
    .option('-y, --yes', 'do not ask; only a cluster that is not local is asked about')
    .action(restore);
  subcommand('list', "List the cluster's snapshots").action(list);
  subcommand('delete', 'Delete a snapshot')
    .argument('<snapshot>', 'its name')
    .option('--force', 'delete it even if a rollback may need it')
    .action(remove);
}

function contentOf({ kind }: Pick<SnapshotInfo, 'kind'>): string {
  return kind === 'cluster' ? 'the whole cluster' : "etcd's data";
}

async function save(name: string | undefined, flags: Flags & { etcdOnly?: boolean; to?: string }): Promise<void> {
  const { saveSnapshot } = await import('../../operations/snapshots/save.ts');
  const cluster = await selectedCluster(flags);
  const { etcdOnly, to } = flags;
  const saved = await showing(flags, (common) => saveSnapshot(cluster, { ...common, name, etcdOnly, to }));
  printResult(
    flags,
    saved,
    () => `Saved ${contentOf(saved)} ${to === undefined ? `as ${saved.name}` : `to ${saved.path}`}`,
  );
}

async function restore(
  name: string | undefined,
  flags: Flags & { from?: string; etcdOnly?: boolean; yes?: boolean },
): Promise<void> {
  const { restoreSnapshot } = await import('../../operations/snapshots/restore.ts');
  const { planText } = await import('../../operations/snapshots/plan.ts');
  const cluster = await selectedCluster(flags);
  const ask = async (plan: RestorePlan): Promise<boolean> => {
    if (!flags.yes) await confirm(planText(plan));
    return true;
  };
  const { from, etcdOnly } = flags;
  const result = await showing(flags, (common) =>
    restoreSnapshot(cluster, { ...common, name, from, etcdOnly, confirm: ask }),
  );
  const { snapshot, restored, reinstalled } = result;
  printResult(flags, result, () =>
    [
      `Restored ${contentOf({ kind: restored })} from ${snapshot.name}, as of ${snapshot.createdAt}`,
      ...(reinstalled.length > 0 ? [`Installed anew: ${reinstalled.join(', ')}`] : []),
    ].join('\n'),
  );
}

async function list(flags: Flags): Promise<void> {
  const { listSnapshots } = await import('../../operations/snapshots/list.ts');
  const cluster = await selectedCluster(flags);
  const snapshots = await showing(flags, (common) => listSnapshots(cluster, common));
  const rows = snapshots.map(({ name, kind, createdAt, kubernetes, etcd }) => [
    ...[name, kind, createdAt.replace(/\.\d+/, ''), kubernetes],
    ...[etcd.revision, `${(etcd.bytes / 1e6).toFixed(1)} MB`],
  ]);
  printResult(flags, { snapshots }, () =>
    table(['NAME', 'KIND', 'SAVED', 'KUBERNETES', 'REVISION', 'ETCD SIZE'], rows),
  );
}

async function remove(name: string, flags: Flags & { force?: boolean }): Promise<void> {
  const { deleteSnapshot } = await import('../../operations/snapshots/list.ts');
  const cluster = await selectedCluster(flags);
  await showing(flags, () => deleteSnapshot(cluster, name, { force: flags.force }));
  printResult(flags, { deleted: name }, () => `Deleted snapshot ${name}`);
}

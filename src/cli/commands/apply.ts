import { type Command, Option } from 'commander';
import { counted } from '../../base/words.ts';
import type { ApplyResult, Plan, RollOptions } from '../../operations/apply/api.ts';
import type { Request } from '../../operations/apply/request.ts';
import type { StoredCluster } from '../../operations/stored-cluster.ts';
import type { LoadOptions } from '../../spec/load.ts';
import * as checks from '../check-options.ts';
import { confirm, erasing } from '../confirm.ts';
import { commandGroup } from '../groups.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printable, printResult, table } from '../output.ts';
import { selectedCluster, stageOptionsIn } from './selected.ts';

type Flags = options.OutputFlags & options.ProgressFlags;
type ChangeFlags = Flags & checks.CheckFlags & checks.DrainFlags & { yes?: boolean };
type RollFlags = ChangeFlags & options.SelectorFlags & { pool?: string[]; all?: boolean };

export function addApplyCommands(program: Command): void {
  const plan = program.command('plan').description('Show what create or apply would do, and change nothing');
  options.withOutput(options.withProgress(options.withTimeout(options.withConfig(plan), '5m'))).action(showPlan);

  const apply = program
    .command('apply')
    .description(
      'Make a cluster what its config says, and replace lost nodes; given a file, creates one that does not exist',
    );
  asChange(withYes(options.withConfig(apply))).action(async (flags: ChangeFlags & options.ConfigFlags) =>
    applyAsking(flags, await requestIn(flags)),
  );

  const scale = options
    .withSelector(program.command('scale').description("Change a pool's number of nodes"))
    .requiredOption('--pool <name>', 'the pool, or control-plane')
    .requiredOption('--count <count>', 'how many nodes it is to have', options.parseCount);
  asChange(withYes(scale)).action(
    async (flags: ChangeFlags & options.SelectorFlags & { pool: string; count: number }) => {
      const { scaledRequest } = await import('../../operations/apply/request.ts');
      await applyAsking(flags, await scaledRequest(await selectedCluster(flags), flags));
    },
  );

  const replace = nodeCommand(commandGroup(program, 'replace'), 'Give nodes new machines, one at a time');
  asChange(withYes(replace)).action(replaceNodes);
  asChange(nodeCommand(commandGroup(program, 'reboot'), 'Drain and reboot nodes, one at a time')).action(rebootNodes);
}

function withYes(command: Command): Command {
  return command.option(
    '-y, --yes',
    'do not ask before a machine that is not local is cleared or deleted, or a disk erased',
  );
}

function asChange(command: Command): Command {
  return options.withOutput(options.withProgress(options.withTimeout(checks.withChecks(checks.withDrain(command)))));
}

function nodeCommand(group: Command, description: string): Command {
  return options
    .withSelector(group.command('node').alias('nodes').description(description).argument('[nodes...]', 'their names'))
    .option('--pool <names>', 'every node of these pools, of which control-plane is one', options.collectList)
    .addOption(new Option('--all', 'every node').conflicts('pool'));
}

async function requestIn(
  flags: Flags & options.ConfigFlags,
  leniency: Pick<LoadOptions, 'tolerates'> = {},
): Promise<Request> {
  const [{ readRequest }, { refuseBesideInstallConfig }, { runContextOf }] = await Promise.all([
    import('../../operations/apply/request.ts'),
    import('../../operations/stages/config.ts'),
    import('../../operations/options.ts'),
  ]);
  const stage = await stageOptionsIn(flags);
  return showing(flags, async (common) => {
    await refuseBesideInstallConfig(stage);
    return readRequest({ ...stage, ...leniency }, runContextOf(common).emit);
  });
}

async function planFor(flags: Flags, request: Request): Promise<Plan> {
  const { planRequest } = await import('../../operations/apply/plan.ts');
  return showing(flags, (common) => planRequest(request, common));
}

async function showPlan(flags: Flags & options.ConfigFlags): Promise<void> {
  const plan = await planFor(flags, await requestIn(flags, { tolerates: ['refused-field'] }));
  printResult(flags, plan, () => planText(plan) || 'Nothing would change.');
}

/** Only a cluster that lives elsewhere is asked about. Gives the plan that was agreed to. */
async function approval(
  flags: ChangeFlags,
  cluster: StoredCluster | undefined,
  draw: (cluster: StoredCluster) => Promise<Plan>,
): Promise<Plan | undefined> {
  const { machineOrigin } = await import('../../spec/providers.ts');
  if (flags.yes || cluster?.record.state !== 'created' || machineOrigin(cluster.record.spec) === 'local')
    return undefined;
  const plan = await draw(cluster);
  if (plan.changes.some((await import('../../operations/change/planned.ts')).destroys))
    await confirm(destructionText(plan));
  else if (plan.erases) await confirm(planText(plan));
  return plan;
}

export function destructionText(plan: Plan): string {
  return `A machine that is deleted or replaced loses Kubernetes and every pod, image and local volume.\n\n${planText(plan)}`;
}

async function applyAsking(
  flags: ChangeFlags & Pick<options.ConfigFlags, 'name' | 'dir' | 'file'>,
  request: Request,
): Promise<void> {
  const { applyRequest } = await import('../../operations/apply/apply.ts');
  const approved = await approval(flags, request.cluster, () => planFor(flags, request));
  const own = { ...checks.drainOptionsIn(flags), name: flags.name, dir: flags.dir, config: flags.file, approved };
  const confirmErase = erasing(flags, approved?.erases);
  printChanges(
    flags,
    await checks.showingChecks(flags, (common) => applyRequest(request, { ...common, ...own, confirmErase })),
  );
}

function rollOptionsIn(nodes: string[], flags: RollFlags): RollOptions {
  return { ...checks.drainOptionsIn(flags), nodes, pools: flags.pool, all: flags.all };
}

async function replaceNodes(nodes: string[], flags: RollFlags): Promise<void> {
  const operations = await import('../../operations/apply/roll.ts');
  const [cluster, own] = [await selectedCluster(flags), rollOptionsIn(nodes, flags)];
  const approved = await approval(flags, cluster, () =>
    showing(flags, (common) => operations.planReplacement(cluster, { ...common, ...own })),
  );
  printChanges(
    flags,
    await checks.showingChecks(flags, (common) =>
      operations.replaceNodes(cluster, { ...common, ...own, approved, confirmErase: erasing(flags, approved?.erases) }),
    ),
  );
}

async function rebootNodes(nodes: string[], flags: RollFlags): Promise<void> {
  const operations = await import('../../operations/apply/roll.ts');
  const [cluster, own] = [await selectedCluster(flags), rollOptionsIn(nodes, flags)];
  printChanges(
    flags,
    await checks.showingChecks(flags, (common) => operations.rebootNodes(cluster, { ...common, ...own })),
  );
}

export function printChanges(flags: Flags, result: ApplyResult): void {
  const { length } = result.changes;
  const summary = length === 0 ? 'Nothing changed.' : `Made ${counted(length, 'change')}.`;
  printResult(flags, result, () =>
    [planText(result), checks.checksText(result.checks), summary].filter(Boolean).join('\n\n'),
  );
}

function planText({ changes, volumes, erases }: Plan): string {
  if (changes.length === 0) return '';
  const rows = changes.map(({ action, type, name, details }) => [action, type, name, details.join(', ')]);
  const lost = volumes.map(({ name, node, claim }) => [name, node, claim ?? '']);
  const tables = [
    table(['ACTION', 'TYPE', 'NAME', 'DETAIL'], rows),
    ...(lost.length > 0 ? [table(['LOST VOLUME', 'NODE', 'CLAIM'], lost)] : []),
    ...(erases
      ? [
          table(
            ['ERASED DISK', 'MACHINE', 'WHERE'],
            erases.map(({ disk, machine, where }) => [disk, machine, where ?? '']),
          ),
        ]
      : []),
  ];
  return printable(tables.join('\n\n'));
}

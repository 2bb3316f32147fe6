import { type Command, Option } from 'commander';
import { someOf } from '../../base/words.ts';
import type { RestorePlan } from '../../operations/snapshots/api.ts';
import type { UpgradeResult, UpgradeStage } from '../../operations/upgrade/api.ts';
import { localProviders } from '../../spec/providers.ts';
import * as checks from '../check-options.ts';
import { confirm } from '../confirm.ts';
import * as options from '../options.ts';
import { printResult, table } from '../output.ts';
import { selectedCluster } from './selected.ts';

type RollFlags = options.SelectorFlags &
  options.OutputFlags &
  options.ProgressFlags &
  checks.CheckFlags &
  checks.DrainFlags & { concurrency?: number };

interface UpgradeFlags extends RollFlags {
  to: string;
  controlPlaneOnly?: boolean;
  pool?: string[];
  node?: string[];
  pauseAfterFirst?: number | boolean;
  ignoreRemovedApis?: boolean;
  dryRun?: boolean;
  rehearse?: boolean;
  provider?: string;
  simulateDevices?: boolean;
}

export function addUpgradeCommands(program: Command): void {
  const rolling = (command: Command): Command => {
    command.option('--concurrency <count>', 'how many workers go at once (default: 1)', options.parseCount);
    const checked = checks.withChecks(checks.withDrain(options.withSelector(command)));
    return options.withOutput(options.withProgress(options.withTimeout(checked)));
  };
  const upgrading = program
    .command('upgrade')
    .description('Upgrade a cluster in place, watched by real workloads')
    .requiredOption('--to <version>', 'an exact version, or a minor for its newest patch: cached, else published')
    .addOption(
      new Option('--control-plane-only', 'leave the kubelets and add-ons as they are').conflicts(['pool', 'node']),
    )
    .option(
      '--pool <names>',
      "after the control plane, move only these pools' kubelets; control-plane counts as a pool",
      options.collectList,
    )
    .option('--node <names>', "after the control plane, move only these nodes' kubelets", options.collectList)
    .option(
      '--pause-after-first [duration]',
      'after the first kubelet, wait this long under the checks; with no duration, end there',
      options.parseDuration,
    )
    .option('--ignore-removed-apis', 'go ahead though APIs are in use that the target removes')
    .option('--dry-run', 'fetch, plan and look for what stands in the way, but change nothing')
    .addOption(new Option('--rehearse', 'upgrade a local copy instead, and remove it').conflicts('dryRun'))
    .addOption(
      new Option('--provider <provider>', "as --rehearse, on this provider's machines")
        .choices(localProviders)
        .conflicts('dryRun'),
    )
    .option('--simulate-devices', "in a rehearsal, give the copy stand-ins for the cluster's GPUs and SGX");
  rolling(upgrading).action(upgrade);
  const rollingBack = program
    .command('rollback')
    .description('Undo the last upgrade, kubelets first')
    .addOption(
      new Option('--nodes-only', 'leave the control plane as it is, and so keep the data').conflicts('restoreData'),
    )
    .option('--restore-data', 'across a minor, accept the loss of every write since the upgrade began')
    .option('-y, --yes', 'do not ask before the data of a cluster that is not local is restored');
  rolling(rollingBack).action(rollback);
}

async function upgrade(flags: UpgradeFlags): Promise<void> {
  const { upgradeCluster } = await import('../../operations/upgrade/upgrade.ts');
  const cluster = await selectedCluster(flags);
  const { to, controlPlaneOnly, pauseAfterFirst, ignoreRemovedApis, dryRun, concurrency } = flags;
  const rehearse = flags.provider ?? flags.rehearse;
  const mode = { concurrency, dryRun, rehearse, simulateDevices: flags.simulateDevices };
  const request = { to, controlPlaneOnly, pools: flags.pool, nodes: flags.node, pauseAfterFirst, ignoreRemovedApis };
  const result = await checks.showingChecks(flags, (common) =>
    upgradeCluster(cluster, { ...common, ...checks.drainOptionsIn(flags), ...request, ...mode }),
  );
  const ending = rehearse ? `That was a rehearsal, and is removed. ${cluster.record.name} is as it was.` : '';
  printResult(flags, result, () => paragraphs(upgradeText(result), ending));
}

export function upgradeText(result: UpgradeResult): string {
  return paragraphs(stagesText(result.stages), checks.checksText(result.checks), summaryOf(result));
}

async function rollback(
  flags: RollFlags & { nodesOnly?: boolean; restoreData?: boolean; yes?: boolean },
): Promise<void> {
  const { rollBack } = await import('../../operations/upgrade/rollback.ts');
  const { planText } = await import('../../operations/snapshots/plan.ts');
  const cluster = await selectedCluster(flags);
  const { nodesOnly, restoreData, concurrency } = flags;
  const result = await checks.showingChecks(flags, (common) => {
    const ask = async (plan: RestorePlan): Promise<boolean> => {
      if (flags.yes || cluster.provider.local)
        common.onEvent?.({ type: 'notice', message: planText(plan), time: Date.now() });
      else await confirm(planText(plan));
      return true;
    };
    return rollBack(cluster, {
      ...common,
      ...checks.drainOptionsIn(flags),
      nodesOnly,
      restoreData,
      concurrency,
      confirm: ask,
    });
  });
  const { name, to, restored } = result;
  const data = restored ? `Its data is that of ${restored.snapshot.createdAt}.` : 'Its data is kept.';
  const summary = `${nodesOnly ? `The nodes of ${name} are` : `Cluster ${name} is`} back at ${to}. ${data}`;
  printResult(flags, result, () => paragraphs(stagesText(result.stages), checks.checksText(result.checks), summary));
}

function summaryOf({ name, from, to, outcome }: UpgradeResult): string {
  return {
    upgraded: `Cluster ${name} is upgraded from ${from} to ${to}.`,
    partial: `The control plane of ${name} runs ${to}. "slipway upgrade --to ${to}" brings the rest along.`,
    paused: `The upgrade of ${name} has paused after its first node. Run the command again to go on, or "slipway rollback".`,
    unchanged: `Nothing to do: what was asked for of ${name} runs ${to}.`,
    planned: `Nothing was found that stands in the way of upgrading ${name} to ${to}. Nothing was changed.`,
  }[outcome];
}

function stagesText(stages: UpgradeStage[]): string {
  const rows = stages.map(({ part, version, nodes }) => [part, version, someOf(nodes)]);
  return rows.length > 0 ? table(['PART', 'TO', 'NODES'], rows) : '';
}

function paragraphs(...texts: string[]): string {
  return texts.filter(Boolean).join('\n\n');
}

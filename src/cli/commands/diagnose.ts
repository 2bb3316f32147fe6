import { type Command, Option } from 'commander';
import { exitCodes, SlipwayError } from '../../base/errors.ts';
import type { Diagnosis, GatherOptions } from '../../operations/diagnose/gather.ts';
import type { RepairResult } from '../../operations/diagnose/repair-result.ts';
import type { Examined } from '../../operations/examined.ts';
import type { RunContext } from '../../operations/steps.ts';
import { confirm } from '../confirm.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { findingsText, printable, printResult } from '../output.ts';
import { examinedCluster } from './selected.ts';

type Flags = options.OutputFlags & options.ExaminedFlags;
type LiveFlags = Flags & options.ProgressFlags & GatherOptions & { skipAnalysis?: boolean; yes?: boolean };

export function addDiagnoseCommands(program: Command): void {
  const onCluster = (command: Command): Command => {
    options
      .withExamined(command)
      .option('--bootstrap <address>', 'the bootstrap machine, if the API has not told where it is')
      .option(
        '--master <address>',
        'a control plane, if the API has not told where it is; may be repeated',
        options.collectList,
      )
      .option(
        '--ssh-host <host>',
        "the way in to the nodes of a cluster that aks-engine made (default: the API's host)",
      )
      .option('--key <file>', 'a private SSH key, in place of the usual ones; may be repeated', options.collectList);
    return options.withOutput(options.withProgress(options.withTimeout(command, '1m for each look')));
  };
  const gathering = (command: Command): Command =>
    onCluster(command)
      .option('--output-file <file>', "write the archive here, not in the cluster's folder")
      .option('--skip-analysis', 'print no findings')
      .addOption(new Option('--skipAnalysis').hideHelp());

  const gather = program
    .command('gather')
    .description("Pack the machines' logs and state into one archive, without secrets");
  gathering(gather).action(gatherBundle);
  gathering(
    gather.command('bootstrap').description('The same as gather, under the name that openshift-install has'),
  ).action((_, command: Command) => gatherBundle(flagsOf(command, gather)));

  const analyze = program
    .command('analyze')
    .description('Name what is wrong, from an archive of gather; exits 7 on a finding')
    .argument('[archive]', "by default the newest in the cluster's folder")
    .option('--file <archive>', 'the archive, as openshift-install takes it');
  options.withOutput(options.withSelector(analyze)).action(analyzeBundle);

  onCluster(program.command('doctor').description('Name what is wrong with a cluster; exits 7 on a finding'))
    .option('--fix', 'make the repairs that are safe, and look again')
    .option('-y, --yes', 'do not ask before a stuck volume or its disk is changed')
    .action((flags: LiveFlags & { fix?: boolean }) => (flags.fix ? repair(flags) : doctor(flags)));
}

/** Flags may stand before `bootstrap` too. */
function flagsOf(command: Command, parent: Command): LiveFlags {
  const given = Object.entries(parent.opts()).filter(([key]) => parent.getOptionValueSource(key) === 'cli');
  return { ...command.opts<LiveFlags>(), ...Object.fromEntries(given) };
}

async function live<T>(
  flags: LiveFlags,
  work: (cluster: Examined, options: GatherOptions, context: RunContext) => Promise<T>,
): Promise<T> {
  const { runContextOf } = await import('../../operations/options.ts');
  return showing(flags, async (common) =>
    work(await examinedCluster(flags), { ...flags, timeoutMs: flags.timeout }, runContextOf(common)),
  );
}

async function gatherBundle(flags: LiveFlags): Promise<void> {
  const { findings, ...gathered } = await live(
    flags,
    (await import('../../operations/diagnose/gather.ts')).gatherCluster,
  );
  const { archive, leftOut } = gathered;
  printResult(flags, flags.skipAnalysis ? gathered : { ...gathered, findings }, () =>
    [
      ...(flags.skipAnalysis ? [] : [verdict({ ...gathered, findings })]),
      ...gaps(leftOut),
      `The evidence is in ${archive}`,
    ].join('\n\n'),
  );
}

async function analyzeBundle(archive: string | undefined, flags: Flags & { file?: string }): Promise<void> {
  if (archive !== undefined && flags.file !== undefined)
    throw new SlipwayError('invalid-option', 'Name one archive, with or without --file.', { kind: 'usage' });
  const operations = await import('../../operations/diagnose/analyze.ts');
  report(flags, await operations.analyzeBundle({ name: flags.name, dir: flags.dir, file: archive ?? flags.file }));
}

async function doctor(flags: LiveFlags): Promise<void> {
  report(flags, await live(flags, (await import('../../operations/diagnose/analyze.ts')).examineCluster));
}

async function repair(flags: LiveFlags): Promise<void> {
  const { repairCluster } = await import('../../operations/diagnose/fix.ts');
  const { bootstrap, master, key, sshHost } = flags;
  const cluster = await examinedCluster(flags);
  const first = await showing(flags, (common) =>
    repairCluster(cluster, { ...common, bootstrap, master, key, sshHost }),
  );
  const result = await repairVolumes(flags, cluster, first);
  const lines = result.repairs.map(
    ({ code, machine, action, error }) =>
      `${error ? 'failed' : 'done'} [${code}]${machine ? ` on ${machine}` : ''}: ${action}${error ? `\n  ${error}` : ''}`,
  );
  const isLeft = result.findings.length > 0;
  report(flags, result, [
    ...(lines.length > 0 ? [printable(lines.join('\n'))] : []),
    ...(isLeft ? ['slipway has no further repair that is safe for these:'] : []),
  ]);
}

/** These are the only repairs that can lose data, so they are planned and asked for. */
async function repairVolumes(flags: LiveFlags, cluster: Examined, before: RepairResult): Promise<RepairResult> {
  if (!before.findings.some(({ code }) => code === 'volume-stuck')) return before;
  const { mendVolumes, planVolumeRepairs } = await import('../../operations/diagnose/stuck-volumes.ts');
  const plan = await showing(flags, (common) => planVolumeRepairs(cluster, common));
  if (plan.length === 0) return before;
  const lines = plan.map(({ action }) => `  ${action}.`);
  if (!flags.yes) await confirm(['To mend the stuck volumes:', ...lines].join('\n'), 'No volume was changed.');
  const made = await showing(flags, (common) => mendVolumes(cluster, plan, common));
  const after = await live(flags, (await import('../../operations/diagnose/analyze.ts')).examineCluster);
  return { ...after, repairs: [...before.repairs, ...made] };
}

function report(flags: Flags, diagnosis: Diagnosis, before: string[] = []): void {
  printResult(flags, diagnosis, () => [...before, verdict(diagnosis), ...gaps(diagnosis.leftOut)].join('\n\n'));
  if (diagnosis.findings.length > 0) process.exitCode = exitCodes.unstable;
}

function verdict({ cluster, findings }: Diagnosis): string {
  return findings.length > 0 ? findingsText(findings) : printable(`No finding in cluster ${cluster}.`);
}

/** That long logs are cut is no news. */
export function gaps(leftOut: string[]): string[] {
  const notes = leftOut.filter((note) => !note.includes('all but the end of'));
  return notes.length > 0 ? [printable(['Left out:', ...notes].join('\n  '))] : [];
}

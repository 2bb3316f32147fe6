import { type Command, Option } from 'commander';
import type { WaitOptions } from '../operations/api.ts';
import type { CheckOptions, DrainOptions, WorkloadReport } from '../operations/checks/api.ts';
import { showing } from './operation.ts';
import { collectList, type OutputFlags, type ProgressFlags, parseDuration } from './options.ts';
import { printable, printResult, table } from './output.ts';

export interface CheckFlags {
  check?: string[];
  checks: boolean;
  skipCheck?: string[];
  reportDir?: string;
}

export interface DrainFlags {
  force?: boolean;
  drainTimeout?: number;
}

export function withChecks(command: Command): Command {
  const append = (file: string, earlier: string[] = []): string[] => [...earlier, file];
  return command
    .option('--check <file>', "also run this Job's manifest as a check; may be repeated", append)
    .option('--skip-check <names>', 'leave out checks, such as api, service, dns, volume or job', collectList)
    .addOption(new Option('--no-checks', 'run no workload checks, and write no report').conflicts('check'))
    .option('--report-dir <folder>', "where the checks' reports go (default: reports in the cluster's folder)");
}

export function withDrain(command: Command): Command {
  return command
    .option(
      '--force',
      'also evict pods that no controller would make again, and give up a leaving host that is out of reach',
    )
    .option(
      '--drain-timeout <duration>',
      "how long a node's pods may take to leave (default: four fifths of --timeout, which also limits it)",
      parseDuration,
    );
}

export function drainOptionsIn({ force, drainTimeout }: DrainFlags): DrainOptions {
  return { force, drainTimeoutMs: drainTimeout };
}

/** Like `showing`, for an operation under the checks. If it fails, their report is printed all the same. */
export async function showingChecks<T>(
  flags: CheckFlags & OutputFlags & ProgressFlags,
  operation: (options: WaitOptions & CheckOptions) => Promise<T>,
): Promise<T> {
  const reports: WorkloadReport[] = [];
  const options: CheckOptions = {
    checks: flags.checks && flags.check,
    skipChecks: flags.skipCheck,
    reportDir: flags.reportDir,
    onReport: (report) => reports.push(report),
  };
  try {
    return await showing(flags, (common) => operation({ ...common, ...options }));
  } catch (error) {
    const checks = reports.at(-1);
    if (checks) printResult(flags, { checks }, () => checksText(checks));
    throw error;
  }
}

/** The table, or nothing if there were no checks. */
export function checksText(report: WorkloadReport | null | undefined): string {
  if (!report || report.checks.length === 0) return '';
  const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)}s`;
  const rows = report.checks.map(({ name, outcome, message }) => [
    name,
    outcome === 'failed' ? 'FAILED' : outcome,
    message,
  ]);
  return printable(
    [
      table(['CHECK', 'RESULT', 'DETAIL'], rows),
      '',
      `The checks took ${seconds(report.setUpMs)} to set up and ${seconds(report.tearDownMs)} to tear down.`,
      ...report.files.map((file) => `Report: ${file}`),
    ].join('\n'),
  );
}

import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { type Emit, quietTask, type Task } from '../../base/events.ts';
import type { Json } from '../../base/json.ts';
import type { KubeClient } from '../../kube/client.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import type { Change } from '../change/change.ts';
import { uncordonLeftovers } from '../change/drain.ts';
import { runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { CheckPhase, CheckScope, WorkloadReport } from './api.ts';
import { CheckRun } from './check-run.ts';
import { chooseChecks, type GuardOptions } from './choose.ts';
import { requireUnharmed } from './hitless.ts';
import { changeLabel, removeLeftoverChecks } from './namespaces.ts';
import { Placement } from './pods.ts';
import { requireReportFolder, writeReport } from './report.ts';
import type { Check, Site, Workbench } from './workbench.ts';

type Reach = Pick<Change, 'cluster' | 'client' | 'context'>;

/** How a change tells the checks where it is. Both throw once a check has failed, and both are for between nodes. */
export interface Guard {
  /** Ends the phase before, and waits for the workloads to be whole. The first phase is `node`, unless the scope has none. */
  enter(phase: CheckPhase): Promise<void>;
  require(): Promise<void>;
}

const recoveryMs = 180_000;
const windDownMs = 30_000;

/** Does `work` while real workloads run. The report is written and given to `onReport` however it ends. */
export async function underChecks(
  change: Reach,
  scope: CheckScope,
  options: GuardOptions,
  work: (guard: Guard) => Promise<void>,
): Promise<WorkloadReport> {
  const checks = await chooseChecks(options, change.cluster.record.spec);
  const folder = resolve(options.reportDir ?? change.cluster.folder.pathOf('reports'));
  if (checks.length > 0) await requireReportFolder(folder);
  const startedAt = new Date().toISOString();
  const guard = new Checks(change, scope);
  let failure: { error: unknown } | undefined;
  try {
    await guard.setUp(checks);
    await work(guard);
    await guard.verify();
  } catch (error) {
    failure = { error };
  }
  await guard.tearDown();

  const results = guard.runs.map(({ result }) => result);
  const passed = results.every(({ outcome }) => outcome === 'passed' || outcome === 'skipped');
  let report: WorkloadReport = { passed, scope, startedAt, ...guard.times, checks: results, files: [] };
  try {
    if (results.length > 0) report = await writeReport(report, change.cluster.record.name, folder);
  } catch (error) {
    const message = `The checks' report was not written: ${messageOf(error)}`;
    change.context.emit({ type: 'warning', code: 'report-not-written', message });
  }
  options.onReport?.(report);
  if (failure) throw failure.error;
  guard.requireNoFailure();
  return report;
}

class Checks implements Guard, Site {
  phase: CheckPhase;
  nodes: Json[] = [];
  placement = new Placement([]);
  runs: CheckRun[] = [];
  readonly times = { setUpMs: 0, tearDownMs: 0 };
  private readonly begun = new Set<CheckRun>();
  private readonly podsBefore = new Map<CheckRun, Json[]>();
  private readonly watching = new AbortController();
  private readonly watchers: Promise<void>[] = [];

  constructor(
    private readonly change: Reach,
    readonly scope: CheckScope,
  ) {
    this.phase = scope === 'control-plane' ? scope : 'node';
  }

  get cluster(): StoredCluster {
    return this.change.cluster;
  }

  get client(): KubeClient {
    return this.change.client;
  }

  async setUp(checks: readonly Check[]): Promise<void> {
    const started = performance.now();
    try {
      const step = { id: 'check/survey', title: 'Clear away earlier checks', failure: 'unstable' } as const;
      await runStep(this.change.context, { ...step, run: (task) => this.survey(task) });
      this.runs = checks.map((check) => new CheckRun(check, this));
      await this.stage('set-up', 'Set up the workload checks', async (run, bench) => {
        const lack = await run.check.whyNot?.(bench);
        if (lack) return run.conclude('skipped', lack);
        await run.makeNamespace({ [changeLabel]: run.check.name }, bench.task);
        this.begun.add(run);
        await run.check.setUp?.(bench);
        this.watchers.push(this.watch(run));
        await this.begin(run, bench);
      });
    } finally {
      this.times.setUpMs = Math.round(performance.now() - started);
    }
  }

  async enter(phase: CheckPhase): Promise<void> {
    if (phase === this.phase) return this.requireNoFailure();
    await this.require();
    this.phase = phase;
    await this.stage('enter', `Tell the checks of the ${phase} phase`, (run, bench) => this.begin(run, bench));
  }

  require(): Promise<void> {
    const probe = async (run: CheckRun, bench: Workbench): Promise<void> => {
      const before = this.phase === 'control-plane' && this.podsBefore.get(run);
      if (before) await requireUnharmed(run.check, before, bench);
      await run.check.probe?.(bench);
    };
    return this.stage('probe', 'See how the workloads fare', probe, recoveryMs);
  }

  async verify(): Promise<void> {
    await this.require();
    await this.stopWatching();
    await this.stage('verify', 'Verify the workloads', (run, bench) => run.verify(bench));
  }

  /** Also after an interrupt, so it heeds no signal. */
  async tearDown(): Promise<void> {
    const started = performance.now();
    const { emit } = this.change.context;
    const run = async (task: Task): Promise<void> => {
      await this.stopWatching();
      await Promise.all(this.runs.map((one) => this.tearDownOne(one, task)));
    };
    const step = { id: 'check/tear-down', title: 'Remove the workload checks', failure: 'other', run } as const;
    if (this.runs.length > 0) await runStep({ emit }, step);
    this.times.tearDownMs = Math.round(performance.now() - started);
  }

  requireNoFailure(): void {
    const failed = this.runs.map(({ result }) => result).filter(({ outcome }) => outcome === 'failed');
    if (failed.length === 0) return;
    const lines = failed.map(({ name, message }) => `The check "${name}" failed: ${message}`);
    throw new SlipwayError('check-failed', lines.join('\n'), {
      kind: 'unstable',
      hint: 'Nothing more was changed. "slipway doctor" looks for a cause, and --skip-check leaves a check out.',
    });
  }

  private async survey(task: Task): Promise<void> {
    await waitOnApi(task, () => removeLeftoverChecks(this.client, task.emit, task.signal));
    this.nodes = await waitOnApi(task, () => list(this.client, '/api/v1/nodes', task.signal));
    this.placement = new Placement(this.nodes);
    // A killed run may have left the only node cordoned.
    if (!this.nodes.some((node) => this.placement.takesPods(node))) await uncordonLeftovers(this.change, task);
  }

  private async begin(run: CheckRun, bench: Workbench): Promise<void> {
    await run.check.enter?.(bench);
    if (this.phase === 'control-plane') this.podsBefore.set(run, await bench.pods());
  }

  private async watch(run: CheckRun): Promise<void> {
    const { signal } = this.watching;
    try {
      await run.check.watch?.(run.benchFor(quietTask(signal)));
    } catch (error) {
      const wasStopped = signal.aborted && error instanceof Error && error.name === 'AbortError';
      if (!wasStopped) run.conclude('failed', messageOf(error));
    }
  }

  private async stopWatching(): Promise<void> {
    this.watching.abort();
    const patience = new AbortController();
    await Promise.race([Promise.all(this.watchers.splice(0)), sleep(windDownMs, undefined, patience).catch(() => {})]);
    patience.abort();
  }

  private async tearDownOne(run: CheckRun, task: Task): Promise<void> {
    const context = { emit: relayed(run, task), timeoutMs: windDownMs };
    try {
      if (this.begun.has(run)) await run.perform(context, 'Tear it down', (bench) => run.check.tearDown?.(bench));
    } catch (error) {
      const message = `The check "${run.check.name}" was not torn down: ${messageOf(error)}`;
      task.emit({ type: 'warning', code: 'not-cleaned-up', message });
    }
    await run.removeNamespace(task.emit);
  }

  /** One step for all the checks that are still open. Each has its own time, and none stops another. */
  private async stage(
    id: string,
    title: string,
    work: (run: CheckRun, bench: Workbench) => Promise<void>,
    limitMs = Number.POSITIVE_INFINITY,
  ): Promise<void> {
    this.requireNoFailure();
    const open = this.runs.filter(({ isOpen }) => isOpen);
    if (open.length === 0) return;
    const { timeoutMs = recoveryMs, ...untimed } = this.change.context;
    const run = async (task: Task): Promise<void> => {
      const limits = { signal: task.signal, timeoutMs: Math.min(timeoutMs, limitMs) };
      await Promise.all(
        open.map((one) => one.attempt({ ...limits, emit: relayed(one, task) }, title, (bench) => work(one, bench))),
      );
      task.signal.throwIfAborted();
      this.requireNoFailure();
    };
    await runStep(untimed, { id: `check/${id}`, title, failure: 'unstable', run });
  }
}

/** Shows what a check waits for as the progress of the step that holds them all. */
function relayed({ check }: CheckRun, task: Task): Emit {
  return (event) => {
    if (event.type === 'step-progress') task.progress(`${check.name}: ${event.message}`);
    else if (event.type === 'debug') task.debug(event.message);
  };
}

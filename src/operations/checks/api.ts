// Part of the library's contract. Nothing here may name an internal type.

/** What a change touches. `cluster` has phases of both other kinds. */
export type CheckScope = 'control-plane' | 'node' | 'cluster';

/** In a `control-plane` phase no workload may notice anything. In a `node` phase pods are evicted. */
export type CheckPhase = 'control-plane' | 'node';

export interface CheckContext {
  /** The check's own. It is deleted afterwards, with all that is in it. */
  readonly namespace: string;
  readonly scope: CheckScope;
  /** The phase that the change is in at this moment. */
  readonly phase: CheckPhase;
  /** Aborts when this call's time is up or the change is interrupted, and for `watch` when the change is over. */
  readonly signal: AbortSignal;
  /** Runs kubectl in the check's namespace. Gives its output, or fails with its complaint. */
  kubectl(args: readonly string[], options?: { input?: string }): Promise<string>;
  /** Sets what the report says of the check, unless it fails, and the figures that it gives in any case. */
  note(message: string, measures?: Record<string, number>): void;
}

/**
 * A workload that spans a change. It fails by throwing from any method, and also when a pod in its namespace fails,
 * restarts or is deleted in a control-plane phase. Its pods need controllers, or a drain refuses them.
 */
export interface WorkloadCheck<Context = CheckContext> {
  /** Lower-case letters, digits and dashes; at most 40. */
  readonly name: string;
  /** Resolves once the workload runs. Nothing is changed before then. */
  setUp?(context: Context): Promise<void>;
  /** Runs beside the change, until its signal aborts. */
  watch?(context: Context): Promise<void>;
  /** Called when a phase is about to begin, which is `context.phase`. */
  enter?(context: Context): Promise<void>;
  /** Called between nodes and at the end of each phase. The change waits for it, so it may wait for a recovery. */
  probe?(context: Context): Promise<void>;
  /** Called once the change is complete. */
  verify?(context: Context): Promise<void>;
  /** For what it made outside its namespace. Called whenever `setUp` was. If it throws, that is only a warning. */
  tearDown?(context: Context): Promise<void>;
}

export interface CheckOptions {
  /** More checks, besides the built-in ones; a string is the path of a Job's manifest. `false` runs none at all. */
  checks?: readonly (WorkloadCheck | string)[] | false | undefined;
  /** The names of checks to leave out. */
  skipChecks?: readonly string[] | undefined;
  /** Where the JSON and JUnit files go. By default `reports` in the cluster's folder. */
  reportDir?: string | undefined;
  /** Gets the report however the change ends, so also before a failure is thrown. */
  onReport?: ((report: WorkloadReport) => void) | undefined;
}

export interface WorkloadResult {
  name: string;
  /** `unfinished` if the change stopped for another reason before the check could be verified. */
  outcome: 'passed' | 'failed' | 'skipped' | 'unfinished';
  /** What it showed, or why it failed or was skipped. */
  message: string;
  /** Such as `requests`, `failed` and `longestGapMs`. */
  measures: Record<string, number>;
  durationMs: number;
}

export interface WorkloadReport {
  /** Whether every check passed or was skipped. */
  passed: boolean;
  scope: CheckScope;
  startedAt: string;
  /** How long the change waited for the checks to be set up, and torn down. */
  setUpMs: number;
  tearDownMs: number;
  checks: WorkloadResult[];
  /** The paths of the JSON and JUnit files. */
  files: string[];
}

export interface DrainOptions {
  /** Also evicts pods that no controller would make again. Disruption budgets hold all the same. */
  force?: boolean | undefined;
  /** How long one node's pods may take to leave. By default four fifths of `timeoutMs`, which also limits it. */
  drainTimeoutMs?: number | undefined;
}

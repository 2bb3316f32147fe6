import { redact } from './redactor.ts';

/** The exit code of the command line for each kind of failure. */
export const exitCodes = {
  other: 1,
  usage: 2,
  config: 3,
  infrastructure: 4,
  bootstrap: 5,
  install: 6,
  unstable: 7,
  interrupted: 8,
} as const;

export type FailureKind = keyof typeof exitCodes;

/** One finding about a config. `path` reads like `pools[0].count`; lines and columns count from 1. */
export interface Problem {
  severity: 'error' | 'warning';
  code: string;
  message: string;
  path: string;
  line: number | null;
  column: number | null;
  file?: string;
}

/** One thing that is wrong with a cluster. */
export interface Finding {
  /** Stable, such as `disk-full`. */
  code: string;
  cause: string;
  /** Where it was found. Empty for what concerns no one machine. */
  machines: string[];
  /** The lines that show it. `file` is a path in the log bundle, whose lines count from 1. */
  evidence: { file: string; line: number; text: string }[];
  fix: string;
}

export interface ErrorDetails {
  kind?: FailureKind;
  hint?: string | undefined;
  problems?: readonly Problem[];
  findings?: readonly Finding[];
  logBundle?: string | undefined;
  cause?: unknown;
}

const brand = Symbol.for('slipway.error');

/** Every failure that slipway reports: a stable `code`, what failed and why, and what to do next. */
export class SlipwayError extends Error {
  override readonly name = 'SlipwayError';
  readonly code: string;
  readonly kind: FailureKind;
  readonly hint: string | undefined;
  readonly problems: readonly Problem[];
  /** What was found wrong with the cluster after a create or a wait failed, the root cause first. */
  readonly findings: readonly Finding[];
  /** The path of the evidence that was gathered then, if the cluster was kept. */
  readonly logBundle: string | undefined;

  constructor(code: string, message: string, details: ErrorDetails = {}) {
    super(redact(message), details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.kind = details.kind ?? 'other';
    this.hint = details.hint && redact(details.hint);
    this.problems = (details.problems ?? []).map((problem) => ({ ...problem, message: redact(problem.message) }));
    // An error that only rewords its cause keeps what was found.
    const cause = details.cause instanceof SlipwayError ? details.cause : undefined;
    this.findings = details.findings ?? cause?.findings ?? [];
    this.logBundle = details.logBundle ?? cause?.logBundle;
    Object.defineProperty(this, brand, { value: true });
  }

  /** @internal The same failure, with some details changed. */
  with(changes: ErrorDetails): SlipwayError {
    const { code, message, kind, hint, problems } = this;
    return new SlipwayError(code, message, { kind, hint, problems, cause: this, ...changes });
  }

  get exitCode(): number {
    return exitCodes[this.kind];
  }

  /** Recognises errors from another installed copy of slipway too. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && brand in value;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Gives the error of a full disk a code, and the `place` that Node.js leaves out of a failed write's. Any other passes. */
export function namingFullDisk(error: unknown, place?: string): unknown {
  return errnoOf(error) === 'ENOSPC' || errnoOf(error) === 'EDQUOT' ? diskFull(place, error) : error;
}

export function diskFull(place: string | undefined, error: unknown): SlipwayError {
  return new SlipwayError('disk-full', `The disk ${place ? `that holds ${place} ` : ''}is full: ${messageOf(error)}`, {
    hint: 'Make room, and run the command again. The cache can be removed at any time.',
    cause: error,
  });
}

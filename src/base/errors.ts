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

export interface ErrorDetails {
  kind?: FailureKind;
  hint?: string;
  problems?: readonly Problem[];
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

  constructor(code: string, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.kind = details.kind ?? 'other';
    this.hint = details.hint;
    this.problems = details.problems ?? [];
    Object.defineProperty(this, brand, { value: true });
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

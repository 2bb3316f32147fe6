import { type Problem, SlipwayError } from '../base/errors.ts';
import { type Json, valueAt } from '../base/json.ts';

export type Path = readonly (string | number)[];

export interface Position {
  line: number;
  column: number;
}

/** A problem that has not been placed in a file yet. */
export interface Finding {
  severity: Problem['severity'];
  code: string;
  message: string;
  path: Path;
  /** The key is at fault, not its value. */
  onKey?: boolean;
  /** For findings that no path leads to, such as syntax errors. */
  position?: Position;
}

export function errorAt(path: Path, code: string, message: string): Finding {
  return { severity: 'error', code, message, path };
}

export function warningAt(path: Path, code: string, message: string): Finding {
  return { severity: 'warning', code, message, path };
}

/** For a sound setting that slipway cannot carry out. It stops a create, but not a conversion, a plan or a rehearsal. */
export function refusal(path: Path, reason: string): Finding {
  const message = `slipway makes no cluster with this: ${reason}. Remove it to go on without.`;
  return { ...errorAt(path, 'refused-field', message), onKey: true };
}

/** For what only the making of machines needs, and the installer's own files never have. It stops nothing but a create. */
export function neededToCreate(path: Path, what: string, advice: string): Finding {
  return errorAt(path, 'needed-to-create', `To make the machines, slipway needs ${what}. ${advice}`);
}

/** Gives the result of `attempt`, or adds its refusal to `findings`. */
export function orFinding<T>(findings: Finding[], path: Path, attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    findings.push(errorAt(path, error.code, [error.message, error.hint].filter(Boolean).join(' ')));
    return undefined;
  }
}

/** Thrown when input cannot be read at all, so that nothing more can be said about it. */
export class Unreadable extends Error {
  readonly finding: Finding;

  constructor(code: string, message: string, position?: Position) {
    super(message);
    this.finding = { ...errorAt([], code, message), position };
  }
}

/** Gives `pools[0].labels["example.com/tier"]`. */
export function formatPath(path: Path): string {
  return path
    .map((part, index) => {
      if (typeof part === 'number') return `[${part}]`;
      if (!/^[\w-]{1,80}$/.test(part)) return `[${quote(part)}]`;
      return index === 0 ? part : `.${part}`;
    })
    .join('');
}

export function partAt(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce(
    (inner, part) => (Array.isArray(inner) && typeof part === 'number' ? inner[part] : valueAt(inner, String(part))),
    value,
  );
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((part, index) => path[index] === part);
}

/** Input as a message may show it: escaped, and cut when long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}

export function toProblem({ severity, code, message, path }: Finding, file?: string, position?: Position): Problem {
  const { line = null, column = null } = position ?? {};
  return { severity, code, message, path: formatPath(path), line, column, ...(file === undefined ? {} : { file }) };
}

export function noEffect(path: Path, reason: string): Finding {
  return { ...warningAt(path, 'no-effect', `This has no effect: ${reason}.`), onKey: true };
}

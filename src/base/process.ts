import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { Readable, type Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { errnoOf, type FailureKind, SlipwayError } from './errors.ts';
import type { Task } from './events.ts';

/** A program and its arguments. No shell ever reads them. */
export type Command = readonly [string, ...string[]] & {
  /** Runs beside it until `signal`, and fails it by rejecting: for a client that would wait for its server for ever. */
  readonly watch?: (signal: AbortSignal) => Promise<never>;
};

export interface RunOptions {
  task?: Task | undefined;
  input?: string | Uint8Array | AsyncIterable<Uint8Array> | undefined;
  /** Takes standard output, for what is too large or not text. It is ended. A file's descriptor is handed over. */
  output?: Writable | number;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** What the command does, to follow "Could not" in an error. */
  purpose?: string | undefined;
  failure?: FailureKind;
  /** Gets each line of standard output as it comes. */
  onLine?: (line: string) => void;
  /** Passed as descriptor 3. */
  descriptor?: number;
}

export interface Outcome {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Runs a command to its end, whatever its exit code. Standard output is never logged, as it may hold secrets. */
export async function attempt(command: Command, options: RunOptions = {}): Promise<Outcome> {
  const { task } = options;
  if (!command.watch || !task) return runToEnd(command, options);
  const ended = new AbortController();
  const signal = AbortSignal.any([task.signal, ended.signal]);
  command.watch(signal).catch((error: unknown) => ended.abort(error));
  try {
    return await runToEnd(command, { ...options, task: { ...task, signal } });
  } finally {
    ended.abort();
  }
}

function runToEnd(command: Command, options: RunOptions): Promise<Outcome> {
  const { task, onLine, descriptor, input } = options;
  const [outputTo, output] = typeof options.output === 'number' ? [options.output] : ['pipe' as const, options.output];
  task?.signal.throwIfAborted();
  // A whole script may be one argument.
  task?.debug(`run ${command.map((word) => (word.includes('\n') ? '(script)' : word)).join(' ')}`);
  const [program, ...args] = command;
  return new Promise((resolve, reject) => {
    // In a group of its own, a child does not get the terminal's Ctrl-C: only the task's signal stops it.
    const child = spawn(program, args, {
      env: options.env,
      cwd: options.cwd,
      detached: task !== undefined,
      stdio: ['pipe', outputTo, 'pipe', ...(descriptor === undefined ? [] : [descriptor])],
    });
    const stop = (): void => {
      if (child.pid !== undefined) signalIfAlive(-child.pid, 'SIGKILL');
      // A daemon that the command left behind may hold the pipes open.
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    task?.signal.addEventListener('abort', stop);
    const work = { purpose: options.purpose ?? '' };
    if (work.purpose) task?.underWay?.add(work);

    let [stdout, stderr, reported] = ['', '', 0];
    const fail = (error: unknown): void => {
      reject(error);
      child.kill('SIGKILL');
    };
    if (output) child.stdout?.pipe(output);
    const written = output && finished(output).catch(fail);
    (output ? undefined : child.stdout)?.setEncoding('utf8').on('data', (text: string) => {
      stdout += text;
      const complete = stdout.lastIndexOf('\n') + 1;
      if (onLine) for (const line of stdout.slice(reported, complete).split('\n').slice(0, -1)) onLine(line);
      reported = complete;
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr += text;
    });
    // A command that ends before it has read its input says why through its exit code.
    child.stdin?.on('error', () => {});
    if (typeof input === 'object' && Symbol.asyncIterator in input && child.stdin) {
      const source = Readable.from(input).on('error', fail);
      source.pipe(child.stdin).on('close', () => source.destroy());
    } else child.stdin?.end(input);
    child.on('error', (error) => reject(startFailure(program, error, options.failure)));
    child.on('close', (code, signal) => {
      task?.signal.removeEventListener('abort', stop);
      task?.underWay?.delete(work);
      if (stderr.trim()) task?.debug(stderr.trim());
      if (task?.signal.aborted) reject(stopFailure(program, task.signal.reason, options));
      else resolve(Promise.resolve(written).then(() => ({ exitCode: exitCodeOf(code, signal), stdout, stderr })));
    });
  });
}

/** Gives the command's standard output, or fails with the end of what it complained of. */
export async function run(command: Command, options: RunOptions = {}): Promise<string> {
  const { exitCode, stdout, stderr } = await attempt(command, options);
  if (exitCode === 0) return stdout;
  const complaint = stderr.trim().split(/\r?\n/).slice(-8).join('\n') || meaningOf(exitCode, command[0]);
  throw couldNot('command-failed', command[0], complaint, options);
}

function meaningOf(exitCode: number, program: string): string {
  // An ssh that shares a connection says nothing when that ends.
  if (program === 'ssh' && exitCode === 255) return 'the SSH connection was lost';
  return exitCode === 137 ? 'it was killed, or its machine stopped (exit code 137)' : `exit code ${exitCode}`;
}

function couldNot(code: string, program: string, reason: string, { purpose, failure }: RunOptions): SlipwayError {
  return new SlipwayError(code, `Could not ${purpose ?? `run ${program}`}: ${reason}`, { kind: failure ?? 'other' });
}

/** A time limit does not know what it cut short. */
function stopFailure(program: string, reason: unknown, options: RunOptions): unknown {
  const isLate = reason instanceof DOMException && reason.name === 'TimeoutError';
  return isLate ? couldNot('no-answer', program, reason.message, options) : reason;
}

/** Hands the terminal to a command and gives its exit code. */
export function runAttached(command: Command, env: NodeJS.ProcessEnv = process.env): Promise<number> {
  const [program, ...args] = command;
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { env, stdio: 'inherit' });
    const relay = (signal: NodeJS.Signals): void => void child.kill(signal);
    process.on('SIGINT', relay).on('SIGTERM', relay);
    child.on('error', (error) => reject(startFailure(program, error)));
    child.on('close', (code, signal) => {
      process.off('SIGINT', relay).off('SIGTERM', relay);
      resolve(exitCodeOf(code, signal));
    });
  });
}

export function signalIfAlive(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (errnoOf(error) !== 'ESRCH') throw error;
  }
}

function exitCodeOf(code: number | null, signal: NodeJS.Signals | null): number {
  return code ?? 128 + (signal ? constants.signals[signal] : 0);
}

function startFailure(program: string, error: Error, kind: FailureKind = 'other'): SlipwayError {
  return errnoOf(error) === 'ENOENT'
    ? new SlipwayError('program-missing', `${program} is not installed, or not on PATH.`, { kind, cause: error })
    : new SlipwayError('command-failed', `Could not start ${program}: ${error.message}`, { kind, cause: error });
}

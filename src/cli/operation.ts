import { exitCodes, messageOf, namingFullDisk, SlipwayError } from '../base/errors.ts';
import type { WaitOptions } from '../operations/api.ts';
import type { ProgressFlags } from './options.ts';
import { createRenderer } from './progress/renderer.ts';

const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A failure that has been printed. */
export class Reported {
  constructor(readonly exitCode: number) {}
}

/** Runs an operation with its progress on standard error. Ctrl-C stops it in good order; a second one, at once. */
export async function showing<T>(flags: ProgressFlags, operation: (options: WaitOptions) => Promise<T>): Promise<T> {
  const renderer = createRenderer(flags.progress, process.stderr, { verbose: flags.verbose ?? false });
  const stop = new AbortController();
  const interrupt = (): void => (stop.signal.aborted ? process.exit(exitCodes.interrupted) : stop.abort());
  for (const signal of stopSignals) process.on(signal, interrupt);
  try {
    return await operation({ onEvent: renderer.onEvent, signal: stop.signal, timeoutMs: flags.timeout });
  } catch (cause) {
    const error = namingFullDisk(cause);
    if (flags.progress !== 'json') throw error;
    const failure = error instanceof SlipwayError ? error : new SlipwayError('unexpected', messageOf(error));
    const { code, message, hint = null, problems, findings, logBundle = null } = failure;
    const event = { type: 'error', code, message, hint, problems, findings, logBundle, time: Date.now() };
    process.stderr.write(`${JSON.stringify(event)}\n`);
    throw new Reported(failure.exitCode);
  } finally {
    for (const signal of stopSignals) process.off(signal, interrupt);
    renderer.close();
  }
}

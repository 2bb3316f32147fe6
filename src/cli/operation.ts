import { exitCodes } from '../base/errors.ts';
import type { OperationOptions } from '../operations/options.ts';
import type { ProgressFlags } from './options.ts';
import { createRenderer } from './progress/renderer.ts';

const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs an operation with its progress on standard error. Ctrl-C stops it in good order; a second one, at once. */
export async function showing<T>(
  flags: ProgressFlags,
  operation: (options: OperationOptions) => Promise<T>,
): Promise<T> {
  const renderer = createRenderer(flags.progress, process.stderr, { verbose: flags.verbose ?? false });
  const stop = new AbortController();
  const interrupt = (): void => (stop.signal.aborted ? process.exit(exitCodes.interrupted) : stop.abort());
  for (const signal of stopSignals) process.on(signal, interrupt);
  try {
    return await operation({ onEvent: renderer.onEvent, signal: stop.signal, timeoutMs: flags.timeout });
  } finally {
    for (const signal of stopSignals) process.off(signal, interrupt);
    renderer.close();
  }
}

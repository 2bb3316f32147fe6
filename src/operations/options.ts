import { SlipwayError } from '../base/errors.ts';
import type { EventSink } from '../base/events.ts';
import type { RunContext } from './steps.ts';

export interface EnvironmentOptions {
  /** In place of `process.env`: SLIPWAY_HOME, SLIPWAY_CACHE, SLIPWAY_OFFLINE, KUBECONFIG, proxies. */
  env?: NodeJS.ProcessEnv | undefined;
}

export interface OperationOptions extends EnvironmentOptions {
  onEvent?: EventSink | undefined;
  /** Stops the operation, which then fails with the code `interrupted`. */
  signal?: AbortSignal | undefined;
  /** Five minutes by default. Downloads do not count. */
  timeoutMs?: number | undefined;
}

/** Which cluster: the one in `dir`, else the one called `name`, else `slipway`. */
export interface ClusterSelector {
  name?: string | undefined;
  dir?: string | undefined;
}

export function runContextOf(
  { onEvent, signal, timeoutMs = 300_000 }: OperationOptions,
  record?: EventSink,
): RunContext {
  if (!(timeoutMs > 0))
    throw new SlipwayError('invalid-timeout', `timeoutMs must be above 0, not ${timeoutMs}.`, { kind: 'usage' });
  return {
    signal,
    timeoutMs,
    emit(body): void {
      const event = { ...body, time: Date.now() };
      record?.(event);
      onEvent?.(event);
    },
  };
}

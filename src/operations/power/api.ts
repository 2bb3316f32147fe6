import type { WaitOptions } from '../api.ts';

export interface StopOptions extends WaitOptions {
  /** How long the workloads have to end after SIGTERM. 5 s by default; with 0 they get no signal. */
  graceMs?: number | undefined;
}

export interface StopResult {
  name: string;
  /** The machines that were running. */
  stopped: string[];
}

export interface StartResult {
  name: string;
  server: string;
  /** The machines that were not running. */
  started: string[];
  /** The machines that could not be started, as they have no disk. */
  lost: string[];
}

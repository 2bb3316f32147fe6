import type { Finding } from '../../base/errors.ts';

export interface RepairResult {
  cluster: string;
  /** In order. `error` says why one failed. */
  repairs: { code: string; machine: string | null; action: string; error: string | null }[];
  /** What is still wrong. */
  findings: Finding[];
  /** What the last look could not see, and why. */
  leftOut: string[];
}

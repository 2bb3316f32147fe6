import type { Problem } from '../base/errors.ts';
import type { ClusterConfig } from '../spec/config.ts';
import { inspectConfig } from '../spec/load.ts';

export interface Validation {
  valid: boolean;
  problems: Problem[];
}

/** Finds all that is wrong with a config, or with the file at a path. Makes and downloads nothing. */
export async function validateConfig(config: ClusterConfig | string): Promise<Validation> {
  const { spec, problems } = await inspectConfig(typeof config === 'string' ? { file: config } : { config });
  return { valid: spec !== undefined, problems };
}

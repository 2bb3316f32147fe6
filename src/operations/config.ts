import type { ClusterConfig } from '../spec/config.ts';
import { inspectConfig } from '../spec/load.ts';
import type { Validation } from './api.ts';

export async function validateConfig(config: ClusterConfig | string): Promise<Validation> {
  const { spec, problems } = await inspectConfig(typeof config === 'string' ? { file: config } : { config }, {
    tolerates: ['needed-to-create'],
  });
  return { valid: spec !== undefined, problems };
}

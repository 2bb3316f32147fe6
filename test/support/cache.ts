import { homedir } from 'node:os';
import { join } from 'node:path';
import { launcher, run } from './user.ts';

export const cacheFolder =
  process.env.SLIPWAY_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'slipway');

/** Fills the cache, never from the real upstream servers, and gives the exact versions. */
export async function fetched(...versions) {
  const env = { ...process.env, SLIPWAY_SOURCE: 'packages' };
  const exact = [];
  for (const version of versions) {
    const command = [launcher, 'fetch', '--provider=embedded', '--kubernetes', version, '-o', 'json'];
    exact.push(JSON.parse(await run(command, { env })).kubernetes);
  }
  return exact;
}

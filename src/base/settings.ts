import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';

/** What the environment decides. */
export interface Settings {
  home: string;
  cache: string;
  offline: boolean;
  /** The file that all programs come from, in place of the cache and the sources. */
  bundle?: string | undefined;
  /** Every file that comes from the cache is read and compared with its digest. */
  verifiesCache?: boolean | undefined;
  env: NodeJS.ProcessEnv;
}

export function settingsFrom(overrides: NodeJS.ProcessEnv = {}): Settings {
  const env = { ...process.env, ...overrides };
  const xdg = (value: string | undefined, fallback: string): string =>
    join(value && isAbsolute(value) ? value : join(env.HOME || homedir(), fallback), 'slipway');
  return {
    home: resolve(env.SLIPWAY_HOME || xdg(env.XDG_DATA_HOME, '.local/share')),
    cache: resolve(env.SLIPWAY_CACHE || xdg(env.XDG_CACHE_HOME, '.cache')),
    offline: !['', '0', 'false', 'no'].includes((env.SLIPWAY_OFFLINE ?? '').toLowerCase()),
    bundle: env.SLIPWAY_BUNDLE ? resolve(env.SLIPWAY_BUNDLE) : undefined,
    env,
  };
}

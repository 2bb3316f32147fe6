import * as z from 'zod';
import { parseIfJson } from '../base/json.ts';

export interface RegistryLogin {
  username: string;
  password: string;
}

const optional = z.string().optional();
const dockerConfig = z.object({
  auths: z.record(z.string(), z.object({ auth: optional, username: optional, password: optional })),
});

function entriesOf(pullSecret: string | undefined): [string, z.infer<typeof dockerConfig>['auths'][string]][] {
  return Object.entries(dockerConfig.safeParse(parseIfJson(pullSecret ?? '')).data?.auths ?? {});
}

/** The pull secret without its logins for the whole of these registries. */
export function withoutLogins(pullSecret: string, hosts: readonly string[]): string {
  const scopes = hosts.map(scopeOf);
  const kept = entriesOf(pullSecret).filter(([key]) => !scopes.includes(scopeOf(key)));
  return JSON.stringify({ auths: Object.fromEntries(kept) });
}

/** The pull secret's login for a `host[:port]/path`. The entry with the longest path that fits wins. */
export function loginFor(pullSecret: string | undefined, repository: string): RegistryLogin | undefined {
  const [, entry] =
    entriesOf(pullSecret)
      .filter(([key]) => scopeOf(repository).startsWith(scopeOf(key)))
      .sort(([a], [b]) => scopeOf(b).length - scopeOf(a).length)[0] ?? [];
  const pair = entry?.auth && /^([^:]*):(.*)$/s.exec(String(Buffer.from(entry.auth, 'base64')));
  const [username, password] = pair ? pair.slice(1) : [entry?.username, entry?.password];
  return username && password !== undefined ? { username, password } : undefined;
}

/** `docker login` writes Docker Hub as `https://index.docker.io/v1/`. */
function scopeOf(key: string): string {
  return `${key.replace(/^https?:\/\//, '').replace(/\/+$/, '')}/`
    .replace(/^([^/]+)\/v[12]\/$/, '$1/')
    .replace(/^(index|registry-1)\.docker\.io\//, 'docker.io/');
}

import { BlockList, isIP } from 'node:net';
import { SlipwayError } from '../../base/errors.ts';
import { withoutBrackets } from '../../base/url.ts';

export function proxySetting(env: NodeJS.ProcessEnv, name: 'HTTP_PROXY' | 'HTTPS_PROXY' | 'NO_PROXY'): string {
  return (env[name] || env[name.toLowerCase()] || '').trim();
}

/** Reads a URL from the variable `name`. An error never repeats the value, which may hold a password. */
export function urlFrom(name: string, value: string, defaultScheme: 'http' | 'https'): URL {
  const url = URL.parse(value.includes('://') ? value : `${defaultScheme}://${value}`);
  // What follows an unescaped / ? or # in a password would be taken for the path, and be shown.
  const isPlain = url && !url.search && !url.hash && !url.pathname.includes('@') && !/%(?![0-9a-f]{2})/i.test(value);
  if (isPlain && ['http:', 'https:'].includes(url.protocol)) return url;
  throw new SlipwayError('invalid-variable', `${name} is not an http or https URL.`, {
    kind: 'usage',
    hint: 'Write it like https://user:password@host:port/path, with special characters in a password percent-encoded.',
  });
}

export function proxyOfScheme(env: NodeJS.ProcessEnv, protocol: string): URL | undefined {
  const name = protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = proxySetting(env, name);
  return value ? urlFrom(name, value, 'http') : undefined;
}

/** The proxy that the environment puts before a URL, if any. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const exemptions = proxySetting(env, 'NO_PROXY')
    .toLowerCase()
    .split(/[\s,]+/);
  return exemptions.some((entry) => exempts(entry, url)) ? undefined : proxyOfScheme(env, url.protocol);
}

function exempts(entry: string, url: URL): boolean {
  const host = withoutBrackets(url.hostname);
  if (entry === '*' || entry === host) return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (bits) {
    const family = isIP(host) === 6 ? 'ipv6' : 'ipv4';
    if (!isIP(host) || isIP(network) !== isIP(host) || Number(bits) > (family === 'ipv6' ? 128 : 32)) return false;
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const [, name, port] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(entry) ?? [];
  if (!name || (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80')))) return false;
  return url.hostname === name || (!isIP(host) && host.endsWith(`.${name}`));
}

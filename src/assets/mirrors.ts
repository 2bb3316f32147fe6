import { stringify } from 'smol-toml';
import { criPlugin } from '../spec/containerd-patches.ts';
import { loginFor, withoutLogins } from '../spec/registry-logins.ts';
import type { ClusterSpec } from '../spec/spec.ts';

interface Route {
  /** The source's `host[:port]`. */
  registry: string;
  mirror: string;
  url: URL;
}

/**
 * containerd mirrors whole registries, and can only put a prefix before an image's path.
 * So a mirror is of use only if its path ends in its source's. The longest sources come first.
 */
function routesOf({ mirrors = [] }: ClusterSpec): Route[] {
  return mirrors
    .toSorted((a, b) => b.source.length - a.source.length)
    .flatMap(({ source, mirrors: targets }) => targets.flatMap((mirror) => routeOf(source, mirror) ?? []));
}

function routeOf(source: string, mirror: string): Route | undefined {
  const [[registry, sourcePath], [host, mirrorPath]] = [split(source), split(mirror)];
  if (registry.includes('*') || !mirrorPath.endsWith(sourcePath)) return undefined;
  const prefix = mirrorPath.slice(0, mirrorPath.length - sourcePath.length);
  return { registry, mirror, url: new URL(`https://${serverOf(host)}${prefix && `/v2${prefix}`}`) };
}

/** The host, and the path with its slash. */
function split(repository: string): [string, string] {
  const [host = ''] = repository.split('/');
  return [host, repository.slice(host.length)];
}

const serverOf = (registry: string): string => (registry === 'docker.io' ? 'registry-1.docker.io' : registry);

/** The spec's mirrors as a patch for containerd's config, with the logins of both ends. */
export function mirrorsPatch(spec: ClusterSpec): string {
  const routes = routesOf(spec);
  if (routes.length === 0) return '';
  const mirrors = routes.map(({ registry }) => {
    const urls = routes.filter((route) => route.registry === registry).map(({ url }) => url.href.replace(/\/$/, ''));
    return [registry, { endpoint: [...new Set(urls)] }];
  });
  const ends = routes.flatMap(({ registry, mirror, url }) => [
    { server: serverOf(registry), auth: loginFor(spec.pullSecret, registry) },
    { server: url.host, auth: loginFor(spec.pullSecret, mirror) },
  ]);
  const configs = ends.flatMap(({ server, auth }) => (auth ? [[server, { auth }]] : []));
  const registry = { mirrors: Object.fromEntries(mirrors), configs: Object.fromEntries(configs) };
  return stringify({ plugins: { [criPlugin]: { registry } } });
}

/**
 * containerd gives a login that the kubelet sends to every server it tries, so a mirror would get its source's
 * password in place of its own. The logins of mirrored registries are therefore left to containerd.
 */
export function kubeletLogins(spec: ClusterSpec): string | undefined {
  const mirrored = routesOf(spec).map(({ registry }) => registry);
  return spec.pullSecret && withoutLogins(spec.pullSecret, mirrored);
}

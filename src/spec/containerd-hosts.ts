import { stringify } from 'smol-toml';
import * as z from 'zod';
import { SlipwayError } from '../base/errors.ts';
import { parsesAsUrl } from '../base/url.ts';
import { criPlugin, merge, type Table, tableAt } from './containerd-patches.ts';
import { formatPath } from './findings.ts';
import { registryHostsFolder } from './node-paths.ts';

export interface HostsFile {
  path: string;
  content: string;
}

/** It names a folder, so it may not climb out of one. */
const hostName = z.string().regex(/^(\*|[\w[][\w.:[\]-]{0,250})$/);

const tlsSettings = z.object({
  insecure_skip_verify: z.boolean().optional(),
  ca_file: z.string().optional(),
  cert_file: z.string().optional(),
  key_file: z.string().optional(),
});

/** As containerd has it, an endpoint with no scheme is plain HTTP only on the node itself. */
const endpoint = z
  .string()
  .transform((text) => {
    if (text.includes('://')) return text;
    return `${/^(localhost|127\.0\.0\.1|\[::1\])(:|\/|$)/.test(text) ? 'http' : 'https'}://${text}`;
  })
  .refine((url) => parsesAsUrl(url));

const registrySettings = z.object({
  config_path: z.string().default(''),
  mirrors: z.record(hostName, z.object({ endpoint: z.array(endpoint).default([]) })).default({}),
  configs: z.record(z.string(), z.looseObject({ tls: tlsSettings.optional() })).default({}),
});

type TlsByHost = ReadonlyMap<string, z.output<typeof tlsSettings>>;

/** Sends pulls from `host` to these URLs in turn, and then to the host itself. */
export function hostsFile(host: string, endpoints: readonly string[], tls: TlsByHost = new Map()): HostsFile {
  const trust = (name: string): Table => {
    const { insecure_skip_verify, ca_file, cert_file, key_file } = tls.get(name) ?? {};
    return {
      ...(insecure_skip_verify && { skip_verify: true }),
      ...(ca_file && { ca: ca_file }),
      ...(cert_file && { client: [[cert_file, key_file ?? '']] }),
    };
  };
  const entries = endpoints.map((url) => {
    const { host: name, pathname } = new URL(url);
    return [
      url,
      { capabilities: ['pull', 'resolve'], ...(pathname !== '/' && { override_path: true }), ...trust(name) },
    ];
  });
  return {
    path: `${registryHostsFolder}/${host === '*' ? '_default' : host}/hosts.toml`,
    content: stringify({ ...trust(host), host: Object.fromEntries(entries) }),
  };
}

/**
 * containerd refuses `registry.mirrors` and `registry.configs.*.tls` beside `config_path`, so they become hosts files.
 * Those get a folder of their own, searched last, as users mount over the usual one and write into it.
 */
export function withHostsFiles(config: Table, hasOthers = false): { config: Table; files: HostsFile[] } {
  const { mirrors: _mirrors, configs: _configs, ...registry } = tableAt(config, 'plugins', criPlugin, 'registry');
  const { config_path, mirrors, configs } = readRegistry(config);
  const tls = new Map(Object.entries(configs).flatMap(([host, { tls }]) => (tls ? [[host, tls] as const] : [])));
  const endpoints = new Map<string, readonly string[]>([
    ...[...tls.keys()].map((host) => [host, [`https://${host}`]] as const),
    ...Object.entries(mirrors).flatMap(([host, { endpoint }]) =>
      endpoint.length > 0 ? [[host, endpoint] as const] : [],
    ),
  ]);
  const files = [...endpoints].map(([host, urls]) => hostsFile(host, urls, tls));
  const needsFolder = files.length > 0 || hasOthers;
  if (needsFolder) registry.config_path = [config_path, registryHostsFolder].filter(Boolean).join(':');
  const credentials = Object.entries(configs)
    .map(([host, { tls: _tls, ...rest }]) => [host, rest] as const)
    .filter(([, rest]) => Object.keys(rest).length > 0);
  if (credentials.length > 0) registry.configs = Object.fromEntries(credentials);
  const emptied = merge(config, { plugins: { [criPlugin]: { registry: undefined } } });
  // From 2.1 on, containerd takes a list of folders only on its older way of pulling, which this setting selects.
  const cri = { registry, ...(needsFolder && { containerd: { discard_unpacked_layers: true } }) };
  return { config: merge(emptied, { plugins: { [criPlugin]: cri } }), files };
}

function readRegistry(config: Table): z.output<typeof registrySettings> {
  const { data, error } = registrySettings.safeParse(tableAt(config, 'plugins', criPlugin, 'registry'));
  const badHost = Object.entries(data?.configs ?? {}).find(
    ([host, { tls }]) => tls && !(hostName.safeParse(host).success && parsesAsUrl(`https://${host}`)),
  );
  if (data && !badHost) return data;
  const path = badHost ? ['configs', badHost[0]] : (error?.issues[0]?.path.map(String) ?? []);
  throw new SlipwayError('invalid-patch', `containerd cannot use ${formatPath(['registry', ...path])}.`, {
    kind: 'config',
    hint: 'Name a registry by its host and port, as in mirrors."localhost:5000", with endpoint = ["http://registry:5000"].',
  });
}

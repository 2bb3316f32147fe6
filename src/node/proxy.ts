import type { AssetInputs } from '../assets/graph.ts';
import type { PlacedNode } from '../assets/topology.ts';
import { machineOrigin } from '../spec/providers.ts';

/** The config's proxy, or else the host's, for a node, with the cluster's own names and ranges exempt. */
export function proxyVariables(env: NodeJS.ProcessEnv, { spec, topology }: AssetInputs): Record<string, string> {
  const { proxy, networking } = spec;
  const given: NodeJS.ProcessEnv = proxy
    ? { HTTP_PROXY: proxy.http, HTTPS_PROXY: proxy.https, NO_PROXY: proxy.noProxy.join(',') }
    : env;
  const read = (name: string): string => (given[name] || given[name.toLowerCase()] || '').trim();
  const proxies = ['HTTP_PROXY', 'HTTPS_PROXY'].filter(read).map((name) => [name, read(name)] as const);
  if (proxies.length === 0) return {};
  const { nodeSubnet, machineSubnets = [], podSubnet, serviceSubnet, dnsDomain } = networking;
  const { api, nodes, gateway } = topology;
  const machines =
    machineOrigin(spec) === 'local'
      ? []
      : [api.name, api.address, ...nodes.flatMap(hostAddresses), ...Object.values(spec.addresses?.nodes ?? {})];
  const exempt = [
    ...[read('NO_PROXY'), 'localhost', '127.0.0.1', ...(gateway.ipv6 ? ['::1'] : [])],
    ...[nodeSubnet, ...machineSubnets, podSubnet, serviceSubnet, '.svc', `.${dnsDomain}`],
    ...machines,
    ...nodes.map(({ name }) => name),
  ];
  return { ...Object.fromEntries(proxies), NO_PROXY: [...new Set(exempt)].filter(Boolean).join(',') };
}

function hostAddresses({ host }: PlacedNode): string[] {
  return host?.address?.split(',') ?? [];
}

/** A node's loopback is its own, so it cannot reach a proxy on the host's. */
export function isOnLoopback(proxy: string): boolean {
  return /^(\w+:\/\/)?([^/]*@)?(localhost|127(\.\d+){3}|\[::1\])(:\d+)?\/?$/i.test(proxy);
}

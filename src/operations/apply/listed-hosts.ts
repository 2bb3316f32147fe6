// On the user's hardware the provider's settings list hosts, and a pool's nth is its nth node's.
import { isJsonObject, type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { type NodeSpec, nodesOf } from '../../spec/nodes.ts';
import { premisesOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';

function settingsOf(spec: ClusterSpec): JsonObject | undefined {
  const platform = premisesOf(spec);
  return platform && typeof spec.provider !== 'string' ? spec.provider[platform] : undefined;
}

export function listedHosts(spec: ClusterSpec): JsonObject[] {
  return listAt(settingsOf(spec), 'hosts').filter(isJsonObject);
}

export function listedHostOf(spec: ClusterSpec, { pool, index }: NodeSpec): JsonObject | undefined {
  return listedHosts(spec).filter((host) => valueAt(host, 'pool') === pool)[index];
}

/** The provider of `wanted`, with the hosts of the nodes that leave between those of its nodes and its spares. */
export function withHostsOfLeavers(
  wanted: ClusterSpec,
  stored: ClusterSpec,
  leavers: NodeSpec[],
): ClusterSpec['provider'] {
  const platform = premisesOf(wanted);
  if (!platform || leavers.length === 0) return wanted.provider;
  const listed = listedHosts(wanted);
  const inUse = nodesOf(wanted).flatMap<JsonObject>((node) => listedHostOf(wanted, node) ?? []);
  const leaving = leavers.flatMap((node): JsonObject[] => {
    const host = listed.find(({ name }) => name === node.name) ?? listedHostOf(stored, node);
    return host ? [{ ...host, pool: node.pool }] : [];
  });
  // A host with no name is known only by its place, which a leaver's has taken.
  const spares = listed.filter(({ name }) => name && ![...inUse, ...leaving].some((host) => host.name === name));
  return { [platform]: { ...settingsOf(wanted), hosts: [...inUse, ...leaving, ...spares] } };
}

import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../../base/json.ts';
import { errorAt, type Finding } from '../../spec/findings.ts';
import { nodesOf } from '../../spec/nodes.ts';
import { machineOrigin, premisesOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { listedHostOf, listedHosts } from './listed-hosts.ts';

/** Wherever a cloud's settings have one of these, it says how to reach the cloud or who may reach the cluster. */
const accessFields = [
  ...['signIn', 'tenantId', 'clientId', 'clientSecret', 'certificateFile', 'privateKeyFile'],
  ...['serviceEndpoints', 'allowedRanges'],
];

/** The same on the user's hardware, where a mistake in how a host is told to install must be mendable too. */
const hardwareAccessFields = [
  ...['user', 'password', 'passwordFile', 'passwordVariable', 'caFile', 'thumbprint', 'template'],
  ...['bmc', 'bootMACAddress', 'bootMode', 'rootDeviceHints', 'osImage', 'bootServer'],
];

function without(fields: string[], settings: unknown): unknown {
  return JSON.parse(JSON.stringify(settings ?? null, (key, value) => (fields.includes(key) ? undefined : value)));
}

export function withoutHosts({ provider }: ClusterSpec): unknown {
  return without(['hosts'], provider);
}

export function differsInAccessOnly(stored: ClusterSpec, wanted: ClusterSpec, besides: string[] = []): boolean {
  const fields = premisesOf(stored) ? [...hardwareAccessFields, ...besides] : accessFields;
  return (
    machineOrigin(stored) === 'cloud' &&
    isDeepStrictEqual(without(fields, stored.provider), without(fields, wanted.provider))
  );
}

/** Hosts may come and go, but one that is a node keeps its place and its addresses. */
export function refusalsOfHosts(stored: ClusterSpec, wanted: ClusterSpec): Finding[] {
  const platform = premisesOf(wanted);
  if (!platform) return [];
  const present = nodesOf(stored);
  return nodesOf(wanted).flatMap((node) => {
    const old = present.find(({ name, pool }) => name === node.name && pool === node.pool);
    const [before, now] = [old && listedHostOf(stored, old), listedHostOf(wanted, node)];
    const fixed = (host: unknown): unknown => without([...hardwareAccessFields, 'role'], host);
    const differs = (...path: string[]): boolean => valueAt(before, ...path) !== valueAt(now, ...path);
    // Either alone is a repair, or a mistake put right.
    const isOtherServer = differs('bootMACAddress') && differs('bmc', 'address');
    if (!old || (!isOtherServer && isDeepStrictEqual(fixed(before), fixed(now)))) return [];
    const at = ['provider', platform, 'hosts', ...(now ? [listedHosts(wanted).indexOf(now)] : [])];
    const what = isOtherServer ? 'The server' : 'The network and the place';
    const message = `${what} of ${node.name} cannot change. Remove that node with one apply, and add it with the next.`;
    return errorAt(at, 'fixed-field', message);
  });
}

/** slipway changes no machine that a cloud has made. */
export function refusalsOfMachines(stored: ClusterSpec, wanted: ClusterSpec): Finding[] {
  if (machineOrigin(stored) !== 'cloud') return [];
  const ofPools = wanted.pools.flatMap(({ name, machine }, index) => {
    const before = stored.pools.find((pool) => pool.name === name);
    if (!before || isDeepStrictEqual(before.machine, machine)) return [];
    const message = `The machines of ${name} cannot change. Give the pool another name, and its nodes are replaced by new ones.`;
    return errorAt(['pools', index, 'machine'], 'fixed-field', message);
  });
  if (isDeepStrictEqual(stored.controlPlane.machine, wanted.controlPlane.machine)) return ofPools;
  const message = "The control planes' machines cannot change. Put this back as it was, or create a new cluster.";
  return [errorAt(['controlPlane', 'machine'], 'fixed-field', message), ...ofPools];
}

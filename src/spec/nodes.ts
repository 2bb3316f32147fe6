import { asText, listAt, valueAt } from '../base/json.ts';
import { deviceLabels, deviceTaints } from './devices.ts';
import { premisesOf } from './providers.ts';
import type { ClusterSpec, Host, NodeGroup, Taint } from './spec.ts';

export type Role = 'control-plane' | 'worker';

/** Every node has it. One that joins by itself sets it, to be given that pool's labels. */
export const poolLabel = 'slipway/pool';

/** For a node that joins no pool. */
export const plainGroup: NodeGroup = {
  count: 0,
  resources: {},
  labels: {},
  taints: [],
  mounts: [],
  ports: [],
  kubeadmPatches: [],
};

export interface NodeSpec {
  name: string;
  role: Role;
  /** The pool's name, or `control-plane`. */
  pool: string;
  /** The node's place in its group, from 0. */
  index: number;
  /** Its group's settings, as far as they hold for this node. */
  group: NodeGroup;
  /** The user's machine that it runs on. */
  host?: Host | undefined;
}

/** Names follow kind's: `demo-worker`, `demo-worker2`. */
export function usualName(cluster: string, pool: string, index: number, numbered = false): string {
  if (numbered) return `${cluster}-${pool}-${index + 1}`;
  return `${cluster}-${pool}${index === 0 ? '' : index + 1}`;
}

/** Which machine a host is, whoever logs in to it. */
export function hostIdentity({ ssh }: Pick<Host, 'ssh'>): string {
  return ssh.replace(/^.*@|:22$/g, '').toLowerCase();
}

/** On bare metal, a group's nodes have the names of its hosts, in order. Spares are among these. */
function metalNames({ provider }: Pick<ClusterSpec, 'provider'>, pool: string): string[] {
  if (typeof provider === 'string' || premisesOf({ provider }) !== 'baremetal') return [];
  const hosts = listAt(provider.baremetal, 'hosts').filter((host) => valueAt(host, 'pool') === pool);
  return hosts.map((host) => asText(valueAt(host, 'name')));
}

/** Control planes come first. */
export function nodesOf(spec: Pick<ClusterSpec, 'name' | 'provider' | 'controlPlane' | 'pools'>): NodeSpec[] {
  const expand = (role: Role, pool: string, group: NodeGroup, numbered?: boolean): NodeSpec[] => {
    const named = metalNames(spec, pool);
    return Array.from({ length: group.count }, (_, index) => ({
      name: group.hosts?.[index]?.name ?? named[index] ?? usualName(spec.name, pool, index, numbered),
      role,
      pool,
      index,
      group: settingsOf(group, index),
      ...(group.hosts && { host: group.hosts[index] }),
    }));
  };
  return [
    ...expand('control-plane', 'control-plane', spec.controlPlane),
    ...spec.pools.flatMap((pool) => expand('worker', pool.name, pool, pool.numbered)),
  ];
}

/** With the labels and taints that its devices bring. The user's own win. */
function withDeviceMarks(group: NodeGroup): NodeGroup {
  const isNew = (taint: Taint): boolean =>
    !group.taints.some(({ key, effect }) => key === taint.key && effect === taint.effect);
  return {
    ...group,
    labels: { ...deviceLabels(group), ...group.labels },
    taints: [...group.taints, ...deviceTaints(group).filter(isNew)],
  };
}

function settingsOf({ nodes, ...group }: NodeGroup, index: number): NodeGroup {
  const own = nodes?.[index];
  return withDeviceMarks({
    ...group,
    labels: { ...group.labels, ...own?.labels },
    taints: [...group.taints, ...(own?.taints ?? [])],
    mounts: [...group.mounts, ...(own?.mounts ?? [])],
    ports: [...(index === 0 ? group.ports : []), ...(own?.ports ?? [])],
    kubeadmPatches: [...group.kubeadmPatches, ...(own?.kubeadmPatches ?? [])],
  });
}

/** What a node gets that joins a pool, or `control-plane`, by itself. */
export function groupNamed(
  { controlPlane, pools }: Pick<ClusterSpec, 'controlPlane' | 'pools'>,
  pool: string,
): NodeGroup {
  const group = pool === 'control-plane' ? controlPlane : pools.find(({ name }) => name === pool);
  return withDeviceMarks(group ?? plainGroup);
}

export function balancerName(cluster: string): string {
  return `${cluster}-external-load-balancer`;
}

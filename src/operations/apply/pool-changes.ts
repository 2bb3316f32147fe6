// What a cloud's pools need, from what the cloud has. Nothing of it is ever owed, as looking again finds what is left.

import { isDeepStrictEqual } from 'node:util';
import { counted } from '../../base/words.ts';
import type { PoolState } from '../../providers/cloud-machines.ts';
import { selfScalingPools } from '../../spec/cloud.ts';
import { groupNamed } from '../../spec/nodes.ts';
import type { ClusterSpec, Pool } from '../../spec/spec.ts';
import { changeOf, type PlannedChange } from '../change/planned.ts';

interface Seen {
  pools: PoolState[];
  /** Whether the cluster has a Node of that name. */
  hasJoined(name: string): boolean;
}

/** The pools that are brought to their count even if that has not changed. Others keep what the cloud has made of them. */
export type Resizes = 'all' | readonly string[];

export function grows({ action, details }: PlannedChange): boolean {
  return action === 'create' || details.some((detail) => detail.startsWith('from '));
}

export function isOfPools({ type }: PlannedChange): boolean {
  return type === 'pool' || type === 'instance';
}

export function poolChanges(stored: ClusterSpec, goal: ClusterSpec, seen: Seen, resizes: Resizes): PlannedChange[] {
  const wanted = selfScalingPools(goal);
  const countIn = ({ pools }: ClusterSpec, name: string): number | undefined =>
    pools.find((pool) => pool.name === name)?.count;
  const isResized = (name: string): boolean =>
    resizes === 'all' || resizes.includes(name) || countIn(stored, name) !== countIn(goal, name);
  const updates = wanted.flatMap((pool) => {
    const state = seen.pools.find(({ name }) => name === pool.name);
    if (!state) return changeOf('create', 'pool', pool.name, counted(pool.count, 'machine'));
    const before = stored.pools.find(({ name }) => name === pool.name);
    const isChanged = before && !isDeepStrictEqual(settingsOf(stored, before), settingsOf(goal, pool));
    const details = [
      ...(isResized(pool.name) && state.capacity < pool.count
        ? [`from ${state.capacity} to ${counted(pool.count, 'machine')}`]
        : []),
      ...(isChanged ? ['settings, for machines that are made from now on'] : []),
    ];
    return details.length > 0 ? changeOf('update', 'pool', pool.name, ...details) : [];
  });
  const surplus = seen.pools.flatMap((state) => {
    const count = countIn(goal, state.name);
    return count === undefined || isResized(state.name) ? surplusOf(state, count ?? 0, seen) : [];
  });
  const names = new Set([...stored.pools, ...seen.pools].map(({ name }) => name));
  const dropped = [...names].filter((name) => !goal.pools.some((pool) => pool.name === name));
  return [...updates, ...surplus, ...dropped.map((name) => changeOf('delete', 'pool', name))];
}

function settingsOf(spec: ClusterSpec, { name }: Pool): unknown {
  const { labels, taints, kubeadmPatches, devices } = groupNamed(spec, name);
  const ofKubelets = spec.kubeadmPatches.filter(({ kind }) => /^(Kubelet|Join)Configuration$/.test(kind));
  const ofCluster = [ofKubelets, spec.flags.kubelet, spec.featureGates, spec.containerdPatches];
  return [labels, taints, kubeadmPatches, devices ?? [], ofCluster];
}

/** Those that serve nothing go first, and then the newest. */
function surplusOf({ name: pool, instances }: PoolState, count: number, { hasJoined }: Seen): PlannedChange[] {
  const worth = ({ name, running }: PoolState['instances'][number]): number => Number(running && hasJoined(name));
  return instances
    .toSorted((a, b) => worth(b) - worth(a))
    .slice(count)
    .reverse()
    .map(({ name, running }) => changeOf('delete', 'instance', name, `of ${pool}`, ...(running ? [] : ['stopped'])));
}

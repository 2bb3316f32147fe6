import { Assets } from '../../assets/graph.ts';
import { type PlacedNode, topologyOf } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import type { Machine, MachineTraits } from '../../providers/provider.ts';
import { addressOf, surveyHost, traitsOf } from '../../providers/survey.ts';
import { plainGroup, type Role } from '../../spec/nodes.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { type ClusterMachine, machinesOf } from '../machines.ts';
import type { Change } from './change.ts';

/** A node, and the way onto it. */
export interface Member {
  node: PlacedNode;
  machine: Machine;
  /** It booted or joined by itself, so it made its own keys and configs. */
  cameByItself: boolean;
  /** Of one that came by itself, which need not be like the others. */
  traits?: MachineTraits;
}

/** Control planes come first. Fails if a machine that must be logged in to cannot be. */
export async function membersOf(
  { cluster }: Change,
  task: Task,
  isWanted: (place: ClusterMachine) => boolean = () => true,
): Promise<Member[]> {
  const { spec } = cluster.record;
  const planned = topologyOf(spec).nodes;
  const members = (await machinesOf(cluster, task)).map(async (place): Promise<Member[]> => {
    if (place.role === 'balancer' || place.role === 'bootstrap' || !isWanted(place)) return [];
    const node = place.cameByItself ? undefined : planned.find(({ name }) => name === place.name);
    if (!node) return [await newcomer(spec, place, place.role, task)];
    return [{ node, machine: await place.open(), cameByItself: false }];
  });
  return (await Promise.all(members)).flat().sort((a, b) => a.node.role.localeCompare(b.node.role));
}

async function newcomer(spec: ClusterSpec, place: ClusterMachine, role: Role, task: Task): Promise<Member> {
  const { name, pool, address } = place;
  const machine = await place.open();
  const facts = await surveyHost(machine, task);
  const [ipv4 = address, ipv6] =
    spec.networking.ipFamily === 'ipv4' ? [] : addressOf(facts, spec.networking).split(',');
  const group = role === 'control-plane' ? spec.controlPlane : spec.pools.find((one) => one.name === pool);
  const node = { name, role, pool, index: 0, group: group ?? plainGroup, address, ipv4, ipv6 };
  return { node, machine, cameByItself: true, traits: traitsOf([facts]) };
}

export function controlPlanesAmong(members: readonly Member[]): Member[] {
  return members.filter(({ node }) => node.role === 'control-plane');
}

/** One that came by itself is in no plan, so its assets are those of a cluster in which it is alone. */
export function assetsFor({ node, traits }: Member, assets: Assets): Assets {
  if (!traits) return assets;
  const { topology } = assets.inputs;
  const controlPlanes = node.role === 'control-plane' ? ([node] as [PlacedNode]) : topology.controlPlanes;
  return new Assets(undefined, { ...assets.inputs, traits, topology: { ...topology, nodes: [node], controlPlanes } });
}

// From a cluster's record, a config and what was observed, to the changes. It touches nothing.
import type { AssetInputs } from '../../assets/graph.ts';
import { controlPlaneTaint } from '../../assets/kubeadm.ts';
import { type PlacedNode, type Topology, topologyOf } from '../../assets/topology.ts';
import type { PoolState } from '../../providers/cloud-machines.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { asStored } from '../../spec/stored.ts';
import { changeOf, isOfGone, makes, merged, type PlannedChange } from '../change/planned.ts';
import type { MachineState } from '../machine-states.ts';
import { differences, nodeDifferences } from './differences.ts';
import { taintId } from './node-object.ts';
import { isOfPools, poolChanges, type Resizes } from './pool-changes.ts';
import { placed, withLeavers } from './specs.ts';

export interface Observed {
  /** By name, for each machine of the stored spec. */
  machines: Map<string, MachineState>;
  /** The pod ranges of each Node, or nothing if the API does not answer. */
  nodes: Map<string, string[]> | undefined;
  /** In a cloud, its self-scaling pools. */
  pools?: PoolState[] | undefined;
}

/** A cluster as its record has it. */
export interface Stored extends Omit<AssetInputs, 'topology'> {
  owed: PlannedChange[];
}

/** The record gets `spec` and `owed` in one write, before any of the changes is made. */
export interface Stage {
  spec: ClusterSpec;
  changes: PlannedChange[];
  /** The changes, and what has to wait for a later stage. */
  owed: PlannedChange[];
}

export interface Course {
  /** For control planes that are gone and a balancer that is down, under the stored spec. They come before all else. */
  repairs: PlannedChange[];
  /** If nodes leave, a first stage has those of both specs and ends by deleting them. The last has the goal. */
  stages: Stage[];
  goal: ClusterSpec;
}

export function changesIn({ repairs, stages }: Course): PlannedChange[] {
  return [...repairs, ...stages.flatMap(({ changes }) => changes)];
}

/** `wanted` has no refusals, and its hosts have their names. */
export async function planCourse(
  stored: Stored,
  wanted: ClusterSpec,
  observed: Observed,
  resizes: Resizes = [],
): Promise<Course> {
  const ranges = observed.nodes ?? new Map<string, string[]>();
  const both = asStored(placed(withLeavers(wanted, stored.spec), stored.spec, ranges));
  const goal = asStored(placed(wanted, both, ranges));
  const inputsOf = (spec: ClusterSpec): AssetInputs => ({ ...stored, spec, topology: topologyOf(spec) });
  const [before, between, after] = [inputsOf(stored.spec), inputsOf(both), inputsOf(goal)];
  const nodes = machineOrigin(goal) === 'self-booting' ? [] : between.topology.nodes;
  const names = nodes.map(({ name }) => name);
  const staying = namesOf(after.topology.nodes);
  const leavers = new Set(names.filter((name) => !staying.has(name)));
  const leaves = (name: string): boolean => leavers.has(name);
  const stateOf = (name: string): MachineState | undefined => observed.machines.get(name);

  const ofMachines = nodes.flatMap((node) => machineChanges(node, leaves(node.name), stateOf(node.name), stored.owed));
  const isGone = (name: string): boolean => ['lost', 'unreachable'].includes(stateOf(name) ?? 'lost');
  const ofControlPlanes = ofMachines.filter(({ name }) => has(before.topology.controlPlanes, name));
  const gone = ofControlPlanes.filter(({ name, action }) => isGone(name) && action !== 'create');
  // etcd takes no change of members without its quorum, and no new member beside one that is half made.
  const isInTheWay = (one: PlannedChange): boolean => one.action === 'start' || makes(one);
  const repairs = [
    ...(gone.length > 0 ? ofControlPlanes.filter(isInTheWay) : []),
    ...missingBalancer(stored.owed, before.topology, observed),
    ...gone,
  ];
  const others = ofMachines.filter((one) => !repairs.includes(one));
  const [otherNames, changedNames] = [namesOf(others), namesOf(ofMachines)];
  // One that is made in this course gets all as it is to be. Its Node may be an old one, though.
  const isMade = (name: string): boolean => isGone(name) && !leaves(name) && otherNames.has(name);
  const unlisted = names.filter((name) => observed.nodes?.has(name) === false && !changedNames.has(name));
  const updates = merged([
    ...stored.owed.filter(({ type, action }) => type !== 'machine' || action === 'update' || action === 'reboot'),
    ...(await differences(before, between)),
    ...nodeDifferences(before, after),
    ...retaints(stored.owed, after.topology),
    ...unlisted.map((name) => changeOf('create', 'node', name, 'deleted from the API')),
  ]).filter((one) => (one.type === 'node' || !isMade(one.name)) && fitsBalancer(one, between.topology));

  const hasJoined = (name: string): boolean => observed.nodes?.has(name) ?? true;
  const ofPools = observed.pools ? poolChanges(stored.spec, goal, { pools: observed.pools, hasJoined }, resizes) : [];
  const first = [...others, ...updates, ...ofPools];
  const stage = (spec: ClusterSpec, changes: PlannedChange[], owed = changes): Stage => ({
    spec,
    changes: ordered(changes, between.topology),
    owed: owed.filter((one) => !isOfPools(one)),
  });
  const course = { repairs: ordered(repairs, before.topology), goal };
  if (!names.some(leaves)) return { ...course, stages: [stage(goal, first)] };

  // Add-ons roll out to every node there is. What is owed to one that leaves stays owed, should the next config keep it.
  const isForLast = ({ type }: PlannedChange): boolean => ['addons', 'settings', 'manifests'].includes(type);
  const ofOthers = new Set(others);
  const isNow = (one: PlannedChange): boolean => !isForLast(one) && (ofOthers.has(one) || !leaves(one.name));
  const last = merged([...(await differences(between, after)), ...first.filter(isForLast)]);
  return { ...course, stages: [stage(both, first.filter(isNow), first), stage(goal, last)] };
}

function namesOf(all: readonly { name: string }[]): Set<string> {
  return new Set(all.map(({ name }) => name));
}

function has(nodes: readonly { name: string }[], name: string): boolean {
  return nodes.some((node) => node.name === name);
}

function machineChanges(
  { name, role }: PlacedNode,
  leaves: boolean,
  state: MachineState | undefined,
  owed: PlannedChange[],
): PlannedChange[] {
  const is = (action: PlannedChange['action']): boolean =>
    owed.some((one) => one.type === 'machine' && one.name === name && one.action === action);
  const change = (action: PlannedChange['action'], ...why: string[]): PlannedChange =>
    changeOf(action, 'machine', name, ...why);
  if (state === undefined) return [change('create')];
  if (state === 'lost' || state === 'unreachable')
    return [is('create') && !leaves ? change('create') : change(leaves ? 'delete' : 'replace', state)];
  // A control plane may be needed for the quorum that removes it.
  if (leaves && state === 'stopped' && role === 'worker') return [change('delete', state)];
  const start = state === 'stopped' ? [change('start')] : [];
  if (leaves) return [...start, change('delete')];
  if (is('replace')) return [...start, change('replace', 'unfinished')];
  // Making a node again puts right whatever a delete had done to it.
  return is('create') || is('delete') ? [...start, change('create', 'unfinished')] : start;
}

/** What an earlier config owed the balancer may be moot. */
function fitsBalancer({ type, action }: PlannedChange, { balancer }: Topology): boolean {
  return type !== 'balancer' || (action === 'delete') === (balancer === undefined);
}

/** The control planes lose their taint before the last worker goes, and that worker may stay after all. */
function retaints(owed: PlannedChange[], { controlPlanes }: Topology): PlannedChange[] {
  if (!owed.some(({ type, action }) => type === 'machine' && action === 'delete')) return [];
  const former = { labels: [], taints: [taintId({ ...controlPlaneTaint })] };
  return controlPlanes.map(({ name }) => ({ ...changeOf('update', 'node', name, 'taints'), former }));
}

function missingBalancer(owed: PlannedChange[], { balancer }: Topology, { machines }: Observed): PlannedChange[] {
  const isToCome = owed.some(({ type, action }) => type === 'balancer' && action === 'create');
  if (!balancer || isToCome || machines.get(balancer.name) === 'running') return [];
  return [changeOf('create', 'balancer', balancer.name, 'not running')];
}

/**
 * The API gets its new address before anything is told of it, and keeps the old until nothing uses that.
 * Nodes come before others are drained, so that pods have somewhere to go.
 */
const order = [
  ['start machine'],
  ['update ingress'],
  ['update certificate'],
  ['create balancer', 'update balancer'],
  ['delete machine gone'],
  ['update ports'],
  ['replace machine control-plane'],
  ['create machine control-plane'],
  ['update kubeconfig'],
  ['create device-plugin'],
  ['create machine'],
  ['create pool', 'update pool'],
  ['replace machine'],
  ['create node', 'update node'],
  ['update addons'],
  ['delete balancer'],
  ['update control-plane'],
  ['update machine', 'update kubelet', 'reboot machine'],
  ['delete machine', 'delete instance'],
  ['delete pool'],
  ['delete device-plugin'],
  ['delete machine control-plane'],
  ['update settings', 'update manifests'],
];

function ordered(changes: PlannedChange[], { nodes, controlPlanes }: Topology): PlannedChange[] {
  const rankOf = (key: string): number => order.findIndex((keys) => keys.includes(key));
  const rank = (change: PlannedChange): number => {
    const { action, type, name } = change;
    const role = has(controlPlanes, name) ? 'control-plane' : 'worker';
    const special = rankOf(`${action} ${type} ${action === 'delete' && isOfGone(change) ? 'gone' : role}`);
    return special < 0 ? rankOf(`${action} ${type}`) : special;
  };
  const places = new Map(nodes.map(({ name }, index) => [name, index]));
  const place = ({ action, name }: PlannedChange): number => (places.get(name) ?? -1) * (action === 'delete' ? -1 : 1);
  return changes
    .map((change) => ({ change, rank: rank(change), place: place(change) }))
    .sort((a, b) => a.rank - b.rank || a.place - b.place)
    .map(({ change }) => change);
}

import { SlipwayError } from '../../base/errors.ts';
import { someOf } from '../../base/words.ts';
import { compareVersions, minorOf, newestOf, oldestOf } from '../../spec/versions.ts';
import type { UpgradeStage } from './api.ts';

/** The exact version of every part, by node. Nodes go in this order. */
export interface Lineup {
  controlPlanes: Record<string, string>;
  kubelets: Record<string, string>;
  addons: string;
}

/** How many minors a kubelet or kube-proxy may be older than an API server. */
const maxSkew = 3;

const minorNumber = (version: string): number => Number(version.split('.')[1]);
const isOlder = (version: string, than: string): boolean => compareVersions(version, than) < 0;

export function versionsIn({ controlPlanes, kubelets, addons }: Lineup): string[] {
  return [...Object.values(controlPlanes), ...Object.values(kubelets), addons];
}

/** The minors that lie strictly between two versions, as a control plane may skip none. */
export function minorsBetween(from: string, to: string): string[] {
  const count = Math.max(0, minorNumber(to) - minorNumber(from) - 1);
  return Array.from({ length: count }, (_, index) => `1.${minorNumber(from) + index + 1}`);
}

/** The lineup once a stage is done. */
export function after(lineup: Lineup, { part, version, nodes }: UpgradeStage): Lineup {
  const moved = Object.fromEntries(nodes.map((node) => [node, version]));
  if (part === 'control-plane') return { ...lineup, controlPlanes: { ...lineup.controlPlanes, ...moved } };
  if (part === 'nodes') return { ...lineup, kubelets: { ...lineup.kubelets, ...moved } };
  return part === 'addons' ? { ...lineup, addons: version } : lineup;
}

/**
 * The control planes take each version of `path`, which begins with the newest that one of them has. A kubelet moves,
 * at the cost of a drain, only at the end or when it would fall too far behind, and only if it is among the `movable`.
 */
export function planUpgrade(start: Lineup, path: readonly string[], movable: readonly string[]): UpgradeStage[] {
  const stages: UpgradeStage[] = [];
  let lineup = start;
  const add = (stage: UpgradeStage): void => {
    if (stage.part !== 'addons' && stage.nodes.length === 0) return;
    stages.push(stage);
    lineup = after(lineup, stage);
  };
  const below = (versions: Record<string, string>, limit: string): string[] =>
    Object.entries(versions).flatMap(([node, version]) => (isOlder(version, limit) ? [node] : []));
  const catchUp = (version: string, addonsLimit = '0'): void => {
    add({ part: 'nodes', version, nodes: below(lineup.kubelets, version).filter((node) => movable.includes(node)) });
    const areNodesThere = movable.length > 0 && below(lineup.kubelets, version).length === 0;
    if (isOlder(lineup.addons, areNodesThere ? version : addonsLimit)) add({ part: 'addons', version, nodes: [] });
  };

  for (const version of path) {
    const limit = `1.${minorNumber(version) - maxSkew}`;
    const tooOld = below(lineup.kubelets, limit);
    const stuck = tooOld.filter((node) => !movable.includes(node));
    if (stuck.length > 0) throw skewError(stuck, lineup, version);
    if (tooOld.length > 0 || isOlder(lineup.addons, limit))
      catchUp(oldestOf(Object.values(lineup.controlPlanes)), limit);
    add({ part: 'control-plane', version, nodes: below(lineup.controlPlanes, version) });
  }
  catchUp(newestOf(path));
  return stages;
}

/** Kubelets come first, as none may be newer than an API server. What is no newer than it was stays. */
export function planRollback(now: Lineup, before: Lineup, { nodesOnly = false } = {}): UpgradeStage[] {
  const back = (part: 'nodes' | 'control-plane', key: 'kubelets' | 'controlPlanes'): UpgradeStage[] => {
    const moving = Object.entries(before[key]).filter(([node, version]) => isOlder(version, now[key][node] ?? version));
    return [...new Set(moving.map(([, version]) => version))].map((version) => ({
      part,
      version,
      nodes: moving.flatMap(([node, wanted]) => (wanted === version ? [node] : [])),
    }));
  };
  if (nodesOnly) {
    const newest = newestOf(Object.values(now.controlPlanes));
    const stuck = Object.entries(before.kubelets).filter(([, old]) => minorNumber(newest) - minorNumber(old) > maxSkew);
    if (stuck.length > 0)
      throw skewError(
        stuck.map(([node]) => node),
        before,
        newest,
      );
  }
  return [
    ...back('nodes', 'kubelets'),
    ...(isOlder(before.addons, now.addons) ? [{ part: 'addons' as const, version: before.addons, nodes: [] }] : []),
    ...(nodesOnly ? [] : back('control-plane', 'controlPlanes')),
  ];
}

function skewError(nodes: string[], { kubelets }: Lineup, controlPlane: string): SlipwayError {
  const oldest = minorOf(oldestOf(nodes.map((node) => kubelets[node] ?? controlPlane)));
  const message = `The kubelet of ${someOf(nodes)} would be at ${oldest}, more than ${maxSkew} minors behind a control plane at ${minorOf(controlPlane)}.`;
  return new SlipwayError('version-skew', message, {
    kind: 'usage',
    hint: 'Move the nodes and the control plane together.',
  });
}

/** The oldest patch from which etcd may go on to the next minor, by its upgrade guides. */
const etcdWayOn: Partial<Record<string, string>> = { '3.5': '3.5.26' };

/** Why etcd may not go from one version to a newer one, if it may not. */
export function etcdObstacle(from: string, to: string): string | undefined {
  if (minorOf(from) === minorOf(to)) return undefined;
  if (minorsBetween(from, to).length > 0) return 'it moves one minor at a time';
  const needed = etcdWayOn[minorOf(from)];
  return needed && isOlder(from, needed) ? `${minorOf(to)} may follow only ${needed} or later` : undefined;
}

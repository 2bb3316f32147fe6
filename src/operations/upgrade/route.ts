import { SlipwayError } from '../../base/errors.ts';
import { componentVersions, packagesOf, type Release } from '../../release/release.ts';
import { inspectConfig } from '../../spec/load.ts';
import { compareVersions, minorOf, newestOf } from '../../spec/versions.ts';
import type { Change } from '../change/change.ts';
import type { Member } from '../change/members.ts';
import { etcdOf, type Versions } from '../change/versions.ts';
import { requireNamed } from '../machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { UpgradeOptions, UpgradeStage } from './api.ts';
import { lineupOf } from './lineup.ts';
import { etcdObstacle, minorsBetween, planUpgrade } from './plan.ts';

export type EtcdChoice = NonNullable<Versions['etcd']>;

/** A stage, and for etcd's which release brings it. */
export interface Stage extends UpgradeStage {
  from?: string | undefined;
}

/** Refuses what no download could help, and gives the version as releases are asked for. */
export async function requireTarget({ record }: StoredCluster, given: string): Promise<string> {
  const to = /^v?(1\.(?:0|[1-9]\d{0,2})(?:\.(?:0|[1-9]\d{0,2}))?)$/.exec(String(given).trim())?.[1];
  if (!to) {
    const message = `${JSON.stringify(given)} is no version of Kubernetes. Give a minor such as "1.34", or an exact version.`;
    throw new SlipwayError('invalid-option', message, { kind: 'usage' });
  }
  const moving = record.upgrades?.at(-1)?.moving.filter(({ part }) => part === 'control-plane') ?? [];
  const version = newestOf([record.release.version, ...moving.map((piece) => piece.version)]);
  if (compareVersions(to, to === minorOf(to) ? minorOf(version) : version) < 0) {
    throw new SlipwayError('downgrade', `${record.name} runs Kubernetes ${version}, and ${to} would be a downgrade.`, {
      kind: 'usage',
      hint: record.upgrades?.length ? '"slipway rollback" undoes its last upgrade.' : 'Make a new cluster instead.',
    });
  }
  const config = { apiVersion: 'slipway/v1', kind: 'Cluster', kubernetes: to, featureGates: record.spec.featureGates };
  const problems = (await inspectConfig({ config })).problems.filter(({ severity }) => severity === 'error');
  if (problems.length === 0) return to;
  throw new SlipwayError('invalid-config', `The config of ${record.name} does not fit Kubernetes ${to}.`, {
    kind: 'config',
    problems,
    hint: 'Change it with "slipway apply" first.',
  });
}

/** Fetches every release on the way, and plans from what the record says that the cluster runs now. */
export async function planRoute(
  change: Change,
  members: Member[],
  options: UpgradeOptions,
): Promise<{ target: string; stages: Stage[] }> {
  const { record } = change.cluster;
  const current = record.release.version;
  const latest = record.upgrades?.at(-1);
  const halfMoved = latest?.moving.flatMap(({ part, nodes }) => (part === 'nodes' ? nodes : [])) ?? [];
  const movable = [...chooseNodes(change.cluster, members, options), ...halfMoved];
  // A minor means the same on a second run, whatever has been published or cached since.
  const wanted = latest?.state === 'unfinished' && minorOf(latest.to) === options.to ? latest.to : options.to;
  const found = (await change.release(wanted)).version;
  const target = compareVersions(found, current) < 0 ? current : found;
  const releases: Release[] = [];
  // The hop that was reached may still owe its etcd.
  const reached = latest?.state === 'unfinished' && latest.before.release.version !== current ? [current] : [];
  for (const version of new Set([...reached, ...minorsBetween(current, target), target]))
    releases.push(await change.release(version));

  const lineup = lineupOf(record, members);
  const path = [...new Set([current, ...releases.map(({ version }) => version)])];
  const stages: Stage[] = planUpgrade(lineup, path, movable);
  let etcd = etcdOf(record);
  for (const release of releases) {
    const offered = newerEtcd(etcd, release);
    if (!offered) continue;
    const obstacle = etcdObstacle(etcd.version, offered.version);
    if (obstacle) {
      const message = `etcd stays at ${etcd.version}, though Kubernetes ${release.version} comes with ${offered.version}: ${obstacle}.`;
      change.context.emit({ type: 'warning', code: 'etcd-kept', message });
      continue;
    }
    etcd = offered;
    const place = stages.findLastIndex(
      ({ part, version, from = version }) =>
        (part === 'control-plane' || part === 'etcd') && compareVersions(from, release.version) <= 0,
    );
    stages.splice(place + 1, 0, { part: 'etcd', ...etcd, nodes: Object.keys(lineup.controlPlanes) });
  }
  return { target, stages };
}

/** A release with no etcd of its own leaves machines with their image's, whatever the cache's has by now. */
function newerEtcd(current: EtcdChoice, release: Release): EtcdChoice | undefined {
  const version = componentVersions(packagesOf(release)).etcd;
  const hasOwn = release.kubernetes.packages.some(({ name }) => name === 'etcd');
  const isNewer = hasOwn && compareVersions(version, current.version) > 0;
  return isNewer ? { version, from: release.version } : undefined;
}

/** The same etcd, from `release` if that would give it too. New control planes then need no older programs. */
export function etcdBeside(current: EtcdChoice, release: Release): EtcdChoice {
  const isSame = componentVersions(packagesOf(release)).etcd === current.version;
  return isSame ? { ...current, from: release.version } : current;
}

function chooseNodes(cluster: StoredCluster, members: Member[], options: UpgradeOptions): string[] {
  const { controlPlaneOnly, pools = [], nodes = [] } = options;
  const all = members.map(({ node }) => node);
  if (pools.length + nodes.length === 0) return controlPlaneOnly ? [] : all.map(({ name }) => name);
  if (controlPlaneOnly)
    throw new SlipwayError('invalid-option', 'An upgrade of the control plane alone takes no pools or nodes.', {
      kind: 'usage',
    });
  const known = new Set([...all.map(({ pool }) => pool), ...cluster.record.spec.pools.map(({ name }) => name)]);
  const unknown = pools.find((pool) => !known.has(pool));
  if (unknown !== undefined) {
    throw new SlipwayError('pool-not-found', `The cluster ${cluster.record.name} has no pool ${unknown}.`, {
      kind: 'usage',
      hint: `It has ${[...known].filter(Boolean).join(', ')}.`,
    });
  }
  const named = nodes.map((name) => requireNamed(all, name, cluster));
  return all.filter((node) => named.includes(node) || pools.includes(node.pool)).map(({ name }) => name);
}

import type { Task } from '../../base/events.ts';
import type { Json } from '../../base/json.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { compareVersions, minorOf, newestOf } from '../../spec/versions.ts';
import type { Change } from '../change/change.ts';
import { controlPlanesAmong, type Member } from '../change/members.ts';
import {
  addonsVersion,
  behindOf,
  controlPlaneVersion,
  kubeletVersion,
  noteVersion,
  type Versions,
} from '../change/versions.ts';
import { type ClusterRecord, recordedRelease, type UpgradeRecord } from '../record.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { Lineup } from './plan.ts';

/** Workers' kubelets come first, so that a bad one shows where it costs no control plane. */
export function lineupOf(versions: Versions, members: readonly Member[]): Lineup {
  const each = (some: readonly Member[], versionOf: typeof kubeletVersion): Record<string, string> =>
    Object.fromEntries(some.map(({ node: { name } }) => [name, versionOf(versions, name)]));
  const controlPlanes = controlPlanesAmong(members);
  const workers = members.filter((member) => !controlPlanes.includes(member));
  return {
    controlPlanes: each(controlPlanes, controlPlaneVersion),
    kubelets: each([...workers, ...controlPlanes], kubeletVersion),
    addons: addonsVersion(versions),
  };
}

/** The cluster's own version is that of its newest control plane. */
export async function recordLineup(change: Change, lineup: Lineup, more: Partial<ClusterRecord> = {}): Promise<void> {
  const { cluster } = change;
  const version = newestOf(Object.values(lineup.controlPlanes));
  const behind = behindOf(lineup, version);
  if (version === cluster.record.release.version) return cluster.update({ behind, ...more });
  const release = await change.release(version);
  const { spec, askedSpec } = cluster.record;
  // A config that names a minor goes on naming one.
  const kubernetes = spec.kubernetes === minorOf(spec.kubernetes) ? minorOf(version) : version;
  const moved = (one: ClusterSpec): ClusterSpec => ({ ...one, kubernetes });
  await cluster.update({
    release: recordedRelease(release),
    ...{ behind, spec: moved(spec), askedSpec: askedSpec && moved(askedSpec), ...more },
  });
}

export function reportedVersion(node: Json | undefined): string | undefined {
  return /^v(\d+\.\d+\.\d+)/.exec(textAt(node, 'status', 'nodeInfo', 'kubeletVersion'))?.[1];
}

/** A machine that joined by itself may have brought an older kubelet than the record assumes. */
export async function noteOlderKubelets({ cluster, client }: Change, members: Member[], task: Task): Promise<void> {
  const newcomers = members.filter(({ cameByItself }) => cameByItself).map(({ node }) => node.name);
  if (newcomers.length === 0) return;
  for (const node of await waitOnApi(task, () => list(client, '/api/v1/nodes', task.signal))) {
    const [name, version] = [nameOf(node), reportedVersion(node)];
    if (version && newcomers.includes(name) && compareVersions(version, kubeletVersion(cluster.record, name)) < 0)
      await noteVersion(cluster, 'kubelets', name, version);
  }
}

export function latestUpgrade({ record }: StoredCluster): UpgradeRecord | undefined {
  return record.upgrades?.at(-1);
}

/** The record's upgrades with the latest changed, or with `undefined` gone. */
export function withLatest(
  { record }: StoredCluster,
  changes: Partial<UpgradeRecord> | undefined,
): Pick<ClusterRecord, 'upgrades'> {
  const { upgrades = [] } = record;
  const latest = upgrades.at(-1);
  return { upgrades: [...upgrades.slice(0, -1), ...(latest && changes ? [{ ...latest, ...changes }] : [])] };
}

import type { AssetInputs } from '../../assets/graph.ts';
import { componentVersions } from '../../release/release.ts';
import { type ClusterRecord, notFetched } from '../record.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** What a record says of versions. */
export type Versions = Pick<ClusterRecord, 'release' | 'behind' | 'etcd'>;

export function controlPlaneVersion({ behind, release }: Versions, node: string): string {
  return behind?.controlPlanes[node] ?? release.version;
}

export function kubeletVersion({ behind, release }: Versions, node: string): string {
  return behind?.kubelets[node] ?? release.version;
}

export function addonsVersion({ behind, release }: Versions): string {
  return behind?.addons ?? release.version;
}

export function etcdOf({ etcd, release }: Versions): NonNullable<Versions['etcd']> {
  if (release.source === notFetched) return { version: '', from: release.version };
  return etcd ?? { version: componentVersions(release.packages).etcd, from: release.version };
}

export function assetVersions(record: Versions, kubernetes = record.release.version): AssetInputs['versions'] {
  const { version, from } = etcdOf(record);
  return { kubernetes, etcd: version, ...(from !== kubernetes && { etcdFrom: from }) };
}

/** Those whose programs something runs, the cluster's own first. */
export function versionsInUse(record: Versions): string[] {
  const { controlPlanes = {}, kubelets = {} } = record.behind ?? {};
  const others = [...Object.values(controlPlanes), ...Object.values(kubelets), addonsVersion(record)];
  return [...new Set([record.release.version, ...others, etcdOf(record).from])];
}

type Behind = NonNullable<Versions['behind']>;

/** Without what runs `newest`, and nothing at all if everything does. */
export function behindOf({ controlPlanes, kubelets, addons }: Behind, newest: string): Behind | undefined {
  const others = (versions: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(versions).filter(([, version]) => version !== newest));
  const behind = {
    controlPlanes: others(controlPlanes),
    kubelets: others(kubelets),
    ...(addons !== undefined && addons !== newest && { addons }),
  };
  const isAny = behind.addons !== undefined || Object.keys({ ...behind.controlPlanes, ...behind.kubelets }).length > 0;
  return isAny ? behind : undefined;
}

/** Records what a part runs now. To forget a node that has gone, note the cluster's own version. `node` means nothing for add-ons. */
export function noteVersion(
  cluster: StoredCluster,
  part: 'controlPlanes' | 'kubelets' | 'addons',
  node: string,
  version: string,
): Promise<void> {
  const { release, behind = { controlPlanes: {}, kubelets: {} } } = cluster.record;
  const noted = { ...behind, [part]: part === 'addons' ? version : { ...behind[part], [node]: version } };
  return cluster.update({ behind: behindOf(noted, release.version) });
}

import { unfinishedWarnings } from '../change/unfinished.ts';
import type { ClusterRecord } from '../record.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { Lifecycle } from './api.ts';
import { describeExpiry, earliestExpiry, expiresSoon } from './expiry.ts';
import { progressFile } from './progress.ts';

export async function lifecycleOf(cluster: StoredCluster): Promise<Lifecycle> {
  const { record } = cluster;
  const [expiry, progress] = await Promise.all([earliestExpiry(cluster), progressFile(cluster.folder).read()]);
  // The create of a staged cluster renews what has expired.
  const isDue = expiry && record.state === 'created' && expiresSoon(expiry);
  const last = record.upgrades?.at(-1);
  const upgrade = last && last.state !== 'finished' ? { to: last.to, state: last.state } : null;
  const warnings = [
    ...(isDue ? [describeExpiry(cluster, expiry).join(' ')] : []),
    ...(await unfinishedWarnings(cluster)),
  ];
  return {
    warnings,
    certificates: expiry ?? null,
    rotation: progress?.phase ?? null,
    upgrade,
    behind: behindIn(record),
  };
}

function behindIn({ behind }: ClusterRecord): Lifecycle['behind'] {
  const each = (part: 'control-plane' | 'kubelet', versions: Record<string, string> = {}): Lifecycle['behind'] =>
    Object.entries(versions).map(([node, version]) => ({ part, node, version }));
  return [
    ...each('control-plane', behind?.controlPlanes),
    ...each('kubelet', behind?.kubelets),
    ...(behind?.addons ? [{ part: 'add-ons', node: null, version: behind.addons } as const] : []),
  ];
}

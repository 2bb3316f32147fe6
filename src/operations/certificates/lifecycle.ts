import type { ClusterRecord } from '../record.ts';
import { restoreWarnings } from '../snapshots/last-restore.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { Lifecycle, RotationPhase } from './api.ts';
import { describeExpiry, earliestExpiry, rotateCommand } from './expiry.ts';
import { progressFile } from './progress.ts';

const warnWithinMs = 30 * 24 * 60 * 60 * 1000;

export async function lifecycleOf(cluster: StoredCluster): Promise<Lifecycle> {
  const { record } = cluster;
  const [expiry, progress] = await Promise.all([earliestExpiry(cluster), progressFile(cluster.folder).read()]);
  // The create of a staged cluster renews what has expired.
  const isDue =
    expiry && record.state === 'created' && !expiry.expired && Date.parse(expiry.expiresAt) - Date.now() < warnWithinMs;
  const last = record.upgrades?.at(-1);
  const upgrade = last && last.state !== 'finished' ? { to: last.to, state: last.state } : null;
  const warnings = [
    ...(await restoreWarnings(cluster)),
    ...(isDue ? [describeExpiry(cluster, expiry).join(' ')] : []),
    ...(progress ? [rotationWarning(cluster, progress.phase)] : []),
    ...(record.owed?.length ? ['An apply is unfinished. Running it again carries on.'] : []),
    ...(upgrade ? [upgradeWarning(record.name, upgrade)] : []),
  ];
  return {
    warnings,
    certificates: expiry ?? null,
    rotation: progress?.phase ?? null,
    upgrade,
    behind: behindIn(record),
  };
}

function rotationWarning(cluster: StoredCluster, phase: RotationPhase): string {
  const finish = `${rotateCommand(cluster, phase !== 'renewing')} finishes it.`;
  if (phase === 'paused') return `The rotation of its authorities is paused, and the old ones are trusted. ${finish}`;
  return `A rotation of its certificates is unfinished (${phase}), so machines may have older ones. ${finish}`;
}

function upgradeWarning(name: string, { to, state }: NonNullable<Lifecycle['upgrade']>): string {
  const rollback = `"slipway rollback --name ${name}"`;
  if (state === 'rolling-back') return `The rollback from ${to} is unfinished. ${rollback} carries on.`;
  return `The upgrade to ${to} is unfinished. "slipway upgrade --to ${to} --name ${name}" carries on, and ${rollback} undoes it.`;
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

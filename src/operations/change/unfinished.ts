import { SlipwayError } from '../../base/errors.ts';
import type { RotationPhase } from '../certificates/api.ts';
import { rotateCommand } from '../certificates/expiry.ts';
import { progressFile } from '../certificates/progress.ts';
import type { UpgradeRecord } from '../record.ts';
import { unfinishedRestore } from '../snapshots/last-restore.ts';
import type { StoredCluster } from '../stored-cluster.ts';

export type Operation = 'snapshot restore' | 'rotate-certs' | 'apply' | 'upgrade' | 'rollback';

interface Unfinished {
  operation: Operation;
  news: string;
  cure: string;
}

/** The operations, of all or `among` some, that have left the cluster neither as it was nor as it will be. */
export async function unfinishedIn(cluster: StoredCluster, among?: readonly Operation[]): Promise<Unfinished[]> {
  const { name, owed, upgrades } = cluster.record;
  const isAsked = (operation: Operation): boolean => among?.includes(operation) ?? true;
  // A file that is damaged stops only those who need it.
  const snapshot = isAsked('snapshot restore') && (await unfinishedRestore(cluster));
  const rotation = isAsked('rotate-certs') && (await progressFile(cluster.folder).read());
  const upgrade = upgrades?.at(-1);
  return [
    ...(snapshot ? [ofRestore(snapshot)] : []),
    ...(rotation ? [ofRotation(cluster, rotation.phase)] : []),
    ...(owed?.length ? [ofApply(name)] : []),
    ...(upgrade && upgrade.state !== 'finished' ? [ofUpgrade(name, upgrade)] : []),
  ].filter(({ operation }) => isAsked(operation));
}

/** Refuses while one of these is half done, as each operation plans from what the record says. */
export async function requireFinished(cluster: StoredCluster, operations: readonly Operation[]): Promise<void> {
  const [other] = await unfinishedIn(cluster, operations);
  if (other) throw new SlipwayError('change-unfinished', other.news, { kind: 'usage', hint: other.cure });
}

export async function unfinishedWarnings(cluster: StoredCluster, among?: readonly Operation[]): Promise<string[]> {
  return (await unfinishedIn(cluster, among)).map(({ news, cure }) => `${news} ${cure}`);
}

function ofRestore(snapshot: string): Unfinished {
  const news = `The restore of snapshot ${snapshot} did not finish.`;
  return { operation: 'snapshot restore', news, cure: 'Run the command that began it again.' };
}

function ofRotation(cluster: StoredCluster, phase: RotationPhase): Unfinished {
  const news =
    phase === 'paused'
      ? 'The rotation of the authorities is paused, and the old ones are trusted.'
      : `A rotation of the certificates is unfinished (${phase}), so machines may have older ones.`;
  return { operation: 'rotate-certs', news, cure: `${rotateCommand(cluster, phase !== 'renewing')} finishes it.` };
}

function ofApply(name: string): Unfinished {
  return { operation: 'apply', news: 'An apply is unfinished.', cure: `"slipway apply --name ${name}" carries on.` };
}

function ofUpgrade(name: string, { to, state }: UpgradeRecord): Unfinished {
  const rollback = `"slipway rollback --name ${name}"`;
  if (state === 'rolling-back')
    return { operation: 'rollback', news: `The rollback from ${to} is unfinished.`, cure: `${rollback} carries on.` };
  const cure = `"slipway upgrade --to ${to} --name ${name}" carries on, and ${rollback} undoes it.`;
  return { operation: 'upgrade', news: `The upgrade to ${to} is unfinished.`, cure };
}

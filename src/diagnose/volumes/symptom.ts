import type { Json } from '../../base/json.ts';
import { isTerminating, textAt, uidOf } from '../../kube/objects.ts';
import { attachmentsOf, type Storage } from './storage.ts';

/** Put on a volume before it is taken apart, so that the next run knows what a killed one left. */
export const removalMark = 'slipway/removing';

/** A healthy detach and delete take about a minute, and report errors meanwhile. */
const graceMs = 2 * 60_000;

export interface Symptom {
  /** Follows the volume's name. */
  state: string;
  /** What Kubernetes last said of it, if anything. */
  complaint: string;
}

function phaseOf(volume: Json): string {
  return textAt(volume, 'status', 'phase');
}

export function policyOf(volume: Json): string {
  return textAt(volume, 'spec', 'persistentVolumeReclaimPolicy');
}

/** Whether Kubernetes itself would delete the disk. A CSI driver deletes only those of volumes that say it made them. */
export function isReclaimed(volume: Json): boolean {
  const driver = textAt(volume, 'spec', 'csi', 'driver');
  const isMadeByHand =
    driver !== '' && textAt(volume, 'metadata', 'annotations', 'pv.kubernetes.io/provisioned-by') !== driver;
  const wasClaimed = !['Pending', 'Available'].includes(phaseOf(volume));
  return policyOf(volume) === 'Delete' && wasClaimed && !isMadeByHand;
}

/** Whether the user, or the reclaim policy, wants the volume gone. */
export function isToGo(volume: Json): boolean {
  const phase = phaseOf(volume);
  return isTerminating(volume) || phase === 'Failed' || (phase === 'Released' && isReclaimed(volume));
}

/** Nothing for a volume that is well, or may yet go by itself. */
export function symptomOf(volume: Json, storage: Storage, now: number): Symptom | undefined {
  const isOld = (object: Json, ...path: string[]): boolean => now - Date.parse(textAt(object, ...path)) > graceMs;
  const detachError = (attachment: Json | undefined): string => textAt(attachment, 'status', 'detachError', 'message');
  const held = attachmentsOf(volume, storage).find(
    (one) => isTerminating(one) && (detachError(one) !== '' || isOld(one, 'metadata', 'deletionTimestamp')),
  );
  const failures = storage.failures.filter((event) => textAt(event, 'involvedObject', 'uid') === uidOf(volume));
  const complaint = detachError(held) || textAt(volume, 'status', 'message') || textAt(failures.at(-1), 'message');
  if (phaseOf(volume) === 'Failed') return { state: 'is Failed', complaint };
  if (!isToGo(volume)) return held === undefined ? undefined : { state: 'does not detach', complaint };
  const isOverdue = isTerminating(volume)
    ? isOld(volume, 'metadata', 'deletionTimestamp')
    : isOld(volume, 'status', 'lastPhaseTransitionTime') || failures.some((event) => isOld(event, 'firstTimestamp'));
  const wasBegun = textAt(volume, 'metadata', 'annotations', removalMark) !== '';
  return held !== undefined || isOverdue || wasBegun ? { state: 'is stuck deleting', complaint } : undefined;
}

import { asText, type Json, listAt, valueAt } from '../../base/json.ts';
import { someOf } from '../../base/words.ts';
import { fullNameOf, hasFinished, isTerminating, nameOf, textAt, uidOf } from '../../kube/objects.ts';
import type { DataDisk, DataDisks } from '../../providers/data-disks.ts';
import { attachmentsOf, type Storage, type Users } from './storage.ts';
import { isReclaimed, isToGo } from './symptom.ts';

/** All that is known of one volume. `disk` is absent if the cloud no longer has it. */
export interface Case {
  volume: Json;
  diskId: string;
  disk: DataDisk | undefined;
  cluster: Storage & Users;
  names: Pick<DataDisks, 'diskIn' | 'diskInUse' | 'machineOf'>;
}

/** What may be done, in this order. */
export interface Remedy {
  detachFrom: DataDisk['holders'];
  deletesDisk: boolean;
  /** The VolumeAttachments to remove, by name. */
  attachments: string[];
  removesVolume: boolean;
}

/** Why nothing may be done, and what the user can do. */
export interface Refusal {
  reason: string;
  advice: string;
}

/** These wait for the detach and the delete that a remedy makes in their stead. */
export function isStorageFinalizer(finalizer: Json): boolean {
  return /^(kubernetes\.io\/pv-(protection|controller)$|external-provisioner\.volume\.kubernetes\.io\/|external-attacher\/)/.test(
    asText(finalizer),
  );
}

export function nodeOf(machine: string, { cluster, names }: Case): string | undefined {
  const node = cluster.nodes.find((one) => names.machineOf(textAt(one, 'spec', 'providerID')) === machine);
  return node === undefined ? undefined : nameOf(node);
}

export function remedyFor(subject: Case): Remedy | Refusal {
  const { volume, disk, cluster } = subject;
  const refusal = whyUntouchable(subject);
  if (refusal) return refusal;
  const holders = disk?.holders ?? [];
  const attachments = attachmentsOf(volume, cluster);
  const keeper = whyVolumeStays(subject);
  if (isToGo(volume) && !keeper) {
    const deletesDisk = isReclaimed(volume) && disk !== undefined;
    return { detachFrom: holders, deletesDisk, attachments: attachments.map(nameOf), removesVolume: true };
  }
  // The volume stays, so only what Kubernetes has itself asked for is finished.
  const ending = attachments.filter(isTerminating);
  if (keeper && ending.length === 0) return keeper;
  const nodes = ending.map((one) => textAt(one, 'spec', 'nodeName'));
  const detachFrom = holders.filter(({ id }) => nodes.includes(nodeOf(id, subject) ?? ''));
  return { detachFrom, deletesDisk: false, attachments: ending.map(nameOf), removesVolume: false };
}

function whyUntouchable(subject: Case): Refusal | undefined {
  const { volume, diskId, disk, cluster, names } = subject;
  const byHand = 'take its finalizers off and delete it with kubectl';
  if (disk?.reservedAs)
    return { reason: `The disk is ${disk.reservedAs}.`, advice: `No volume should name it: ${byHand}.` };

  const pods = cluster.pods.filter((pod) => !hasFinished(pod) && uses(pod, subject)).map(fullNameOf);
  if (pods.length > 0)
    return { reason: `The disk is used by pod ${someOf(pods)}.`, advice: 'If its work can stop, delete the pod.' };

  const mounting = cluster.nodes.filter((node) =>
    listAt(node, 'status', 'volumesInUse').some((entry) => names.diskInUse(asText(entry)) === diskId),
  );
  if (mounting.length > 0) {
    const reason = `The kubelet of ${someOf(mounting.map(nameOf))} says that the disk is still mounted.`;
    return { reason, advice: 'See why in its journal, or reboot the node.' };
  }

  const others = cluster.volumes.filter(
    (other) => uidOf(other) !== uidOf(volume) && names.diskIn(valueAt(other, 'spec')) === diskId,
  );
  if (others.length > 0) {
    const advice = `Set the reclaim policy of the one that should go to Retain, then ${byHand}.`;
    return { reason: `The disk is also that of volume ${someOf(others.map(nameOf))}.`, advice };
  }

  const strangers = (disk?.holders ?? []).filter(({ id }) => nodeOf(id, subject) === undefined);
  if (strangers.length === 0) return undefined;
  const reason = `${someOf(strangers.map(({ name }) => name))} is no node of this cluster, and may be using the disk.`;
  return { reason, advice: 'If it is not, detach the disk there yourself.' };
}

function whyVolumeStays({ volume, cluster }: Case): Refusal | undefined {
  const claim = cluster.claims.find((one) => claimsVolume(one, volume));
  if (claim !== undefined)
    return { reason: `The claim ${fullNameOf(claim)} still has it.`, advice: 'If its data can go, delete the claim.' };
  const finalizer = listAt(volume, 'metadata', 'finalizers').find((one) => !isStorageFinalizer(one));
  if (finalizer === undefined) return undefined;
  return { reason: `Its finalizer ${finalizer} is another program's.`, advice: 'Let that finish, or take it off.' };
}

function claimsVolume(claim: Json, volume: Json): boolean {
  const uid = textAt(volume, 'spec', 'claimRef', 'uid');
  return textAt(claim, 'spec', 'volumeName') === nameOf(volume) || (uid !== '' && uidOf(claim) === uid);
}

function uses(pod: Json, { volume, diskId, cluster, names }: Case): boolean {
  const former = ['namespace', 'name'].map((key) => textAt(volume, 'spec', 'claimRef', key)).join('/');
  return listAt(pod, 'spec', 'volumes').some((source) => {
    if (names.diskIn(source) === diskId) return true;
    const name = valueAt(source, 'ephemeral')
      ? `${nameOf(pod)}-${textAt(source, 'name')}`
      : textAt(source, 'persistentVolumeClaim', 'claimName');
    const wanted = `${textAt(pod, 'metadata', 'namespace')}/${name}`;
    const claim = cluster.claims.find((one) => fullNameOf(one) === wanted);
    // A StatefulSet's new claim has the old one's name, and another volume.
    return claim === undefined ? name !== '' && wanted === former : claimsVolume(claim, volume);
  });
}

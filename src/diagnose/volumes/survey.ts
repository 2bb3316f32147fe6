import * as z from 'zod';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { type Json, valueAt } from '../../base/json.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nameOf, uidOf } from '../../kube/objects.ts';
import type { DataDisks } from '../../providers/data-disks.ts';
import { within } from '../collect/deadline.ts';
import { type Case, nodeOf, remedyFor } from './remedy.ts';
import { readStorage, readUsers } from './storage.ts';
import { policyOf, symptomOf } from './symptom.ts';

/** In a log bundle. */
export const stuckVolumesFile = 'stuck-volumes.json';

const machine = z.object({ id: z.string(), name: z.string() });

export const stuckVolumeSchema = z.object({
  name: z.string(),
  uid: z.string(),
  state: z.string(),
  complaint: z.string(),
  policy: z.string(),
  diskId: z.string(),
  /** Null if it is gone, and absent if the cloud could not be asked. */
  disk: z.object({ name: z.string(), holders: z.array(machine.extend({ node: z.string().optional() })) }).nullish(),
  outcome: z.union([
    z.object({ reason: z.string(), advice: z.string() }),
    z.object({
      detachFrom: z.array(machine),
      deletesDisk: z.boolean(),
      attachments: z.array(z.string()),
      removesVolume: z.boolean(),
    }),
  ]),
});

export type StuckVolume = z.infer<typeof stuckVolumeSchema>;

/**
 * Follows each stuck volume of this cloud's kind to its disk. The cloud is not asked unless there is one,
 * and if it does not answer within `patienceMs` the volume is still named.
 */
export async function surveyVolumes(
  client: KubeClient,
  disks: DataDisks,
  patienceMs: number,
  task: Task,
): Promise<StuckVolume[]> {
  const storage = await readStorage(client, task.signal);
  const stuck = storage.volumes.flatMap((volume) => {
    const diskId = disks.diskIn(valueAt(volume, 'spec'));
    const symptom = diskId === undefined ? undefined : symptomOf(volume, storage, Date.now());
    return diskId !== undefined && symptom ? { volume, diskId, symptom } : [];
  });
  if (stuck.length === 0) return [];
  const cluster = { ...storage, ...(await readUsers(client, task.signal)) };
  const follow = async (volume: Json, diskId: string): Promise<Pick<StuckVolume, 'disk' | 'outcome'>> => {
    const disk = await within(patienceMs, task.signal, (signal) => disks.describe(diskId, { ...task, signal }));
    const subject: Case = { volume, diskId, disk, cluster, names: disks };
    const holders = (disk?.holders ?? []).map((holder) => ({ ...holder, node: nodeOf(holder.id, subject) }));
    return { disk: disk ? { name: disk.name, holders } : null, outcome: remedyFor(subject) };
  };
  const followed = await Promise.all(
    stuck.map(async ({ volume, diskId, symptom }) => ({
      name: nameOf(volume),
      uid: uidOf(volume),
      ...symptom,
      policy: policyOf(volume),
      diskId,
      ...(await follow(volume, diskId).catch(unfollowed)),
    })),
  );
  task.signal.throwIfAborted();
  return followed;
}

function unfollowed(error: unknown): Pick<StuckVolume, 'outcome'> {
  const advice = (error instanceof SlipwayError && error.hint) || 'Try again once the cloud answers.';
  return { outcome: { reason: `The disk could not be looked at: ${messageOf(error).replace(/\.?$/, '.')}`, advice } };
}

export function stuckVolumesIn(file: Json | undefined): StuckVolume[] {
  return z.array(stuckVolumeSchema).safeParse(file).data ?? [];
}

/** What a remedy does, in the imperative. Nothing for a volume that is left. */
export function actionFor({ name, disk, policy, outcome }: StuckVolume): string | undefined {
  if ('reason' in outcome) return undefined;
  const { detachFrom, deletesDisk, attachments, removesVolume } = outcome;
  const whyKept = policy === 'Delete' ? 'Kubernetes would not delete it either' : `the reclaim policy is ${policy}`;
  const steps = [
    detachFrom.length > 0 && `detach disk ${disk?.name} from ${detachFrom.map((holder) => holder.name).join(' and ')}`,
    deletesDisk && `delete disk ${disk?.name} and its data (the reclaim policy is Delete)`,
    attachments.length > 0 && `remove VolumeAttachment ${attachments.join(' and ')}`,
    removesVolume ? `remove volume ${name}` : `keep volume ${name}`,
    disk && !deletesDisk && `keep the disk${removesVolume ? ` (${whyKept})` : ''}`,
  ];
  return steps.filter(Boolean).join(', ');
}

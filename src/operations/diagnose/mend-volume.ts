import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { type Json, type JsonObject, listAt } from '../../base/json.ts';
import { Pending, waitFor } from '../../base/wait.ts';
import { type Case, isStorageFinalizer, type Remedy, remedyFor } from '../../diagnose/volumes/remedy.ts';
import { attachmentsPath, readStorage, readUsers, volumesPath } from '../../diagnose/volumes/storage.ts';
import type { StuckVolume } from '../../diagnose/volumes/survey.ts';
import { removalMark } from '../../diagnose/volumes/symptom.ts';
import { type KubeClient, mergePatch, unlessStatus } from '../../kube/client.ts';
import { isTerminating, nameOf, textAt, uidOf } from '../../kube/objects.ts';
import type { DataDisks } from '../../providers/data-disks.ts';

interface Means {
  client: KubeClient;
  disks: DataDisks;
  task: Task;
}

/**
 * Does no more than was planned, and judges anew before each part, as a detach takes minutes and anyone may claim the
 * disk meanwhile. The volume goes last, since it is the only record of the disk.
 */
export async function mendVolume(planned: StuckVolume, means: Means): Promise<void> {
  const { client, disks, task } = means;
  let volume: Json | undefined;
  for (let done = ''; ; ) {
    const { subject, remedy } = await judgeAgain(planned, volume, means);
    const { detachFrom, deletesDisk, attachments, removesVolume } = remedy;
    const [holder] = detachFrom;
    volume = subject.volume;
    const isMarked = textAt(volume, 'metadata', 'annotations', removalMark) !== '';
    const isThere = subject.cluster.volumes.includes(volume);
    if (removesVolume && !isMarked && isThere) {
      await patch(client, volumesPath, volume, { annotations: { [removalMark]: 'true' } }, task);
      continue;
    }
    if (!holder && !deletesDisk) {
      task.progress('removing its objects');
      for (const attachment of subject.cluster.attachments.filter((one) => attachments.includes(nameOf(one))))
        await removeObject(client, attachmentsPath, attachment, task);
      return removesVolume ? removeObject(client, volumesPath, volume, task) : undefined;
    }
    if (!holder && !isThere) {
      const message = `Another has removed the volume, perhaps to save its disk, so ${planned.diskId} is detached and kept.`;
      throw new SlipwayError('volume-changed', message);
    }
    const next = holder ? `detaching the disk from ${holder.name}` : 'deleting the disk';
    if (next === done) throw new SlipwayError('disk-not-released', `The cloud is as it was before ${done}.`);
    task.progress(next);
    await (holder ? disks.detach(planned.diskId, holder.id, task) : disks.remove(planned.diskId, task));
    done = next;
  }
}

/** After a detach, Kubernetes may finish with the volume by itself. `last` then stands for it. */
async function judgeAgain(
  planned: StuckVolume,
  last: Json | undefined,
  { client, disks, task }: Means,
): Promise<{ subject: Case; remedy: Remedy }> {
  const { diskId, outcome: approved } = planned;
  const changed = (how: string): SlipwayError =>
    new SlipwayError('volume-changed', `The volume ${planned.name} has changed since the plan. ${how}`);
  // The cloud is slower than the API, so the API has the last word.
  const disk = await disks.describe(diskId, task);
  const [storage, users] = await Promise.all([readStorage(client, task.signal), readUsers(client, task.signal)]);
  const volume = storage.volumes.find((one) => uidOf(one) === planned.uid) ?? last;
  if (volume === undefined) throw changed('It is gone.');
  const subject: Case = { volume, diskId, disk, cluster: { ...storage, ...users }, names: disks };
  const remedy = remedyFor(subject);
  if ('reason' in remedy) throw changed(remedy.reason);
  if ('reason' in approved || !isAsApproved(remedy, approved, subject)) throw changed('It needs another repair now.');
  return { subject, remedy };
}

function isAsApproved(remedy: Remedy, approved: Remedy, { disk }: Case): boolean {
  return (
    remedy.removesVolume === approved.removesVolume &&
    remedy.deletesDisk === (approved.deletesDisk && disk !== undefined) &&
    remedy.detachFrom.every(({ id }) => approved.detachFrom.some((holder) => holder.id === id))
  );
}

/** Gives nothing if the object has changed or gone since it was read. */
function patch(
  client: KubeClient,
  path: string,
  object: Json,
  changes: JsonObject,
  { signal }: Task,
): Promise<unknown> {
  const body = { metadata: { ...changes, resourceVersion: textAt(object, 'metadata', 'resourceVersion') } };
  const options = { body, contentType: mergePatch, signal };
  return unlessStatus([404, 409], client.text('PATCH', `${path}/${encodeURIComponent(nameOf(object))}`, options));
}

/** It is deleted before its finalizers go, or their controllers would put them back. */
async function removeObject(client: KubeClient, path: string, object: Json, task: Task): Promise<void> {
  const { signal } = task;
  const [own, uid] = [`${path}/${encodeURIComponent(nameOf(object))}`, uidOf(object)];
  if (!isTerminating(object))
    await unlessStatus([404, 409], client.text('DELETE', own, { body: { preconditions: { uid } }, signal }));
  await waitFor(task, async () => {
    const live = await unlessStatus([404], client.json('GET', own, { signal }));
    if (live === undefined || uidOf(live) !== uid) return true;
    const finalizers = listAt(live, 'metadata', 'finalizers').filter((one) => !isStorageFinalizer(one));
    await patch(client, path, live, { finalizers }, task);
    if (finalizers.length > 0)
      throw new SlipwayError('finalizer-left', `${nameOf(live)} waits for another program's ${finalizers.join(', ')}.`);
    return new Pending(`${nameOf(live)} to go`);
  });
}

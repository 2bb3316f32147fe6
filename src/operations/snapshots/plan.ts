import type { Task } from '../../base/events.ts';
import type { Change } from '../change/change.ts';
import { erasureText } from '../cloud/erase.ts';
import type { LostChange, RestorePlan } from './api.ts';
import { changesBetween, objectsIn, readObjects } from './objects.ts';
import { bestSource } from './source.ts';
import type { Snapshot } from './store.ts';

const mostShown = 20;

/** What restoring a snapshot would undo; `null` if etcd cannot be asked. */
export async function lostChanges(change: Change, snapshot: Snapshot, task: Task): Promise<LostChange[] | null> {
  const [saved, source] = await Promise.all([objectsIn(snapshot.path).read(), bestSource(change, task)]);
  if (!saved || Array.isArray(source)) return null;
  const now = await readObjects(source, task).catch(() => task.signal.throwIfAborted());
  return now ? changesBetween(saved.objects, now) : null;
}

/** Lines that say what is lost with all that was written since `time`. */
export function lossText(time: string, changes: LostChange[] | null): string[] {
  const loss = `Every write since ${time} is lost`;
  if (!changes) return [`${loss}. etcd cannot be asked which those are.`];
  if (changes.length === 0) return [`${loss}, but only events and leases have changed.`];
  // Nodes report by themselves, which must not crowd out what people did.
  const isRoutine = ({ change, object }: LostChange): boolean => change === 'changed' && object.startsWith('nodes/');
  const sorted = changes.toSorted((a, b) => Number(isRoutine(a)) - Number(isRoutine(b)));
  return [
    `${loss}. Besides events and leases, this is undone:`,
    ...sorted.slice(0, mostShown).map(({ change, object }) => `  ${change.padEnd(7)}  ${object}`),
    ...(changes.length > mostShown ? [`  and ${changes.length - mostShown} more`] : []),
  ];
}

export function planText({ cluster, snapshot, lostChanges, reinstalled, erases }: RestorePlan): string {
  return [
    `Restoring ${snapshot.name} stops the API of ${cluster} for a while, and replaces etcd's data.`,
    ...(reinstalled.length > 0 ? [`Kubernetes is installed anew on ${reinstalled.join(', ')}.`] : []),
    ...(erases ? [erasureText(erases)] : []),
    ...lossText(snapshot.createdAt, lostChanges),
  ].join('\n');
}

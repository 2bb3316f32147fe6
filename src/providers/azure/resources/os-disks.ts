import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import { objectAt } from '../../../base/json.ts';
import { same } from '../arm/ids.ts';
import { textAt } from '../arm/shapes.ts';
import { osDiskName } from './names.ts';
import { nameOf, type Place } from './place.ts';

/**
 * Azure makes a machine's OS disk, not always with the machine's tags, and keeps it when the machine goes. Tagged
 * before then, it is still known as ours if slipway is killed between the two deletions.
 */
export async function claimOsDisk(place: Place, machine: JsonObject, task: Task): Promise<void> {
  const name = osDiskName(nameOf(machine));
  if (!same(textAt(machine, 'properties', 'storageProfile', 'osDisk', 'name'), name)) return;
  const claim = (disk: JsonObject): JsonObject | undefined =>
    place.owns(disk) || !same(textAt(disk, 'managedBy'), textAt(machine, 'id'))
      ? undefined
      : { tags: { ...objectAt(disk, 'tags'), ...objectAt(machine, 'tags') } };
  await place.arm.update(place.id('disk', name), claim, task, 'PATCH');
}

import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import { objectAt } from '../../../base/json.ts';
import { someOf } from '../../../base/words.ts';
import type { Graph } from '../../cloud/graph/graph.ts';
import { same, shortId, typeOf } from '../arm/ids.ts';
import { objectsAt } from '../arm/shapes.ts';
import { findInstances } from './inventory.ts';
import { osDiskName, sshRuleName } from './names.ts';
import { idIn, nameOf, type Place } from './place.ts';
import type { Change } from './plan.ts';
import { type Kind, types } from './resource.ts';

/** A single machine with all that is only its own, or an instance, which lowers its scale set's capacity. */
export async function removeMachine(place: Place, graph: Graph<Place>, name: string, task: Task): Promise<void> {
  const instance = (await findInstances(place, task)).find((one) => same(one.name, name));
  if (instance) return place.arm.delete(instance.id, task);
  await graph.removeParts(({ machine }) => same(machine, name), task);
  const withoutRule = (balancer: JsonObject): JsonObject | undefined => {
    const rules = objectsAt(balancer, 'properties', 'inboundNatRules');
    const inboundNatRules = rules.filter((rule) => !same(nameOf(rule), sshRuleName(name)));
    if (!place.owns(balancer) || inboundNatRules.length === rules.length) return undefined;
    return { ...balancer, properties: { ...objectAt(balancer, 'properties'), inboundNatRules } };
  };
  await place.arm.update(place.id('balancer', place.names.apiBalancer), withoutRule, task);
}

/** What `destroy` would delete. The resource group goes only if that leaves it empty. */
export async function deletionPlan(place: Place, graph: Graph<Place>, task: Task): Promise<Change[]> {
  const group = await place.arm.get(place.group, task);
  if (!group) return [];
  const found = (await graph.owned(task)).map(({ kind, name }) => ({ type: kind as Kind, name }));
  const unclaimed = (await place.all('disk', task))
    .filter((disk) => !place.owns(disk))
    .map((disk) => ({ type: 'disk' as const, name: nameOf(disk) }))
    .filter((disk) => found.some(({ type, name }) => type === 'machine' && same(osDiskName(name), disk.name)));
  const last = place.owns(group) ? [{ type: 'resource-group', name: nameOf(group) } as const] : [];
  return [...found, ...unclaimed, ...last].map((one) => ({ action: 'delete', ...one }));
}

export async function destroy(place: Place, graph: Graph<Place>, task: Task): Promise<void> {
  const group = await place.arm.settled(place.group, task);
  if (!group) return;
  const removed = (await graph.destroy(task)).map(({ id }) => id);
  if (!place.owns(group)) return;
  // Deleting a group deletes all that is in it.
  const others = await leftIn(place, removed, task);
  if (others.length === 0) return place.arm.delete(place.group, task);
  const message = `Resource group ${nameOf(group)} stays, as it holds what slipway did not make: ${someOf(others)}.`;
  task.emit({ type: 'warning', code: 'resource-group-kept', message });
}

/** A group's list lags behind both ways, so what was deleted is taken out of it, and disks are listed by themselves. */
async function leftIn(place: Place, removed: readonly string[], task: Task): Promise<string[]> {
  const isOfOurs = (one: JsonObject): boolean =>
    place.owns(one) && Object.values(types).some((type) => same(type, typeOf(idIn(one))));
  const listed = (await place.arm.list(`${place.group}/resources`, task)).filter((one) => !isOfOurs(one));
  const ids = [...listed, ...(await place.all('disk', task))].map(idIn);
  const isGone = (id: string): boolean => removed.some((one) => same(`${one}/`, `${id}/`.slice(0, one.length + 1)));
  return [...new Set(ids.filter((id) => !isGone(id)).map(shortId))];
}

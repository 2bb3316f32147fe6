import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import { finishAll, someOf } from '../../../base/wait.ts';
import { refusalIn } from '../arm/errors.ts';
import { same, shortId, typeOf } from '../arm/ids.ts';
import { objectAt, objectsAt } from '../arm/shapes.ts';
import { findInstances } from './inventory.ts';
import { groupTag, isNameOfPart, machineTag, osDiskName, ownerTag, roleAssignmentName, sshRuleName } from './names.ts';
import { claimOsDisk } from './os-disks.ts';
import { idIn, nameOf, type Place, tagOf } from './place.ts';
import type { Change } from './plan.ts';
import { type Kind, types } from './resource.ts';

/** Each stage's resources are in use by those of the stages before it. */
const stages: readonly (readonly Kind[])[] = [
  ['machine', 'scale-set'],
  ['interface', 'disk', 'availability-set', 'role-assignment'],
  ['balancer', 'identity'],
  ['address', 'network'],
  ['security-group', 'route-table'],
];

type Choice = (resource: JsonObject, kind: Kind) => boolean;

/** What slipway made, and what the cluster's cloud controller made. A volume's disk is the user's data, so never that. */
async function clustersOwn(place: Place, kind: Kind, isOwnGroup: boolean, task: Task): Promise<JsonObject[]> {
  if (kind === 'role-assignment' || kind === 'identity') {
    if (!place.cloud.profile.capabilities.managedIdentity) return [];
    // The cluster may have had one once. If it has none now, the right to look is not asked for.
    return ofIdentity(place, kind, task).catch((error: unknown) => {
      if (place.cluster.azure.identity.managed || !refusalIn(error)) throw error;
      return [];
    });
  }
  const { cluster } = place.names;
  // The controller is told to tag what it makes. In a group that others share, its names alone would prove nothing.
  const isControllers = (resource: JsonObject): boolean =>
    kind === 'balancer'
      ? [cluster, `${cluster}-internal`].some((name) => same(name, nameOf(resource)))
      : kind === 'address' && same(tagOf(resource, 'k8s-azure-cluster-name'), cluster);
  return (await place.all(kind, task)).filter((resource) => {
    if (Object.keys(objectAt(resource, 'tags')).some((tag) => tag.startsWith('kubernetes.io-created-for-')))
      return false;
    // A copy that someone has made of a disk has its tags too.
    const machine = tagOf(resource, machineTag);
    if (machine && !isNameOfPart(machine, nameOf(resource))) return false;
    return tagOf(resource, ownerTag) ? place.owns(resource) : isOwnGroup && isControllers(resource);
  });
}

async function ofIdentity(place: Place, kind: 'identity' | 'role-assignment', task: Task): Promise<JsonObject[]> {
  if (kind === 'identity') return place.owned(kind, task);
  const assignment = await place.arm.get(place.id(kind, roleAssignmentName(place.cluster.owner)), task);
  return assignment ? [assignment] : [];
}

/** Stage by stage, each read anew, as the cloud controller goes on making things until its machine is gone. */
async function remove(
  place: Place,
  kinds: readonly (readonly Kind[])[],
  isOwnGroup: boolean,
  pick: Choice,
  task: Task,
): Promise<string[]> {
  const removed: string[] = [];
  const removeOne = async (resource: JsonObject, kind: Kind): Promise<void> => {
    const id = idIn(resource);
    task.progress(`deleting ${shortId(id)}`);
    // A machine that is still being made may not have its disk yet.
    const machine = kind === 'machine' && (await place.arm.settled(id, task));
    if (machine) await claimOsDisk(place, machine, task);
    await place.arm.delete(id, task);
    removed.push(id);
  };
  const removeKind = async (kind: Kind): Promise<void> => {
    const picked = (await clustersOwn(place, kind, isOwnGroup, task)).filter((resource) => pick(resource, kind));
    await finishAll(picked.map((resource) => removeOne(resource, kind)));
  };
  for (const stage of kinds) await finishAll(stage.map(removeKind));
  return removed;
}

/** A single machine with all that is only its own, or an instance, which lowers its scale set's capacity. */
export async function removeMachine(place: Place, name: string, task: Task): Promise<void> {
  const instance = (await findInstances(place, task)).find((one) => same(one.name, name));
  if (instance) return place.arm.delete(instance.id, task);
  const isIts: Choice = (resource) => same(tagOf(resource, machineTag), name);
  await remove(place, [['machine'], ['interface', 'disk']], false, isIts, task);
  const withoutRule = (balancer: JsonObject): JsonObject | undefined => {
    const rules = objectsAt(balancer, 'properties', 'inboundNatRules');
    const inboundNatRules = rules.filter((rule) => !same(nameOf(rule), sshRuleName(name)));
    if (!place.owns(balancer) || inboundNatRules.length === rules.length) return undefined;
    return { ...balancer, properties: { ...objectAt(balancer, 'properties'), inboundNatRules } };
  };
  await place.arm.update(place.id('balancer', place.names.apiBalancer), withoutRule, task);
}

/** A pool's machines and their set. */
export async function removeGroup(place: Place, group: string, task: Task): Promise<void> {
  await remove(place, stages.slice(0, 2), false, (resource) => tagOf(resource, groupTag) === group, task);
}

/** What `destroy` would delete. The resource group goes only if that leaves it empty. */
export async function deletionPlan(place: Place, task: Task): Promise<Change[]> {
  const group = await place.arm.get(place.group, task);
  if (!group) return [];
  const lists = stages
    .flat()
    .map(async (type) =>
      (await clustersOwn(place, type, place.owns(group), task)).map((one) => ({ type, name: nameOf(one) })),
    );
  const found = (await Promise.all(lists)).flat();
  const unclaimed = (await place.all('disk', task))
    .filter((disk) => !place.owns(disk))
    .map((disk) => ({ type: 'disk' as const, name: nameOf(disk) }))
    .filter((disk) => found.some(({ type, name }) => type === 'machine' && same(osDiskName(name), disk.name)));
  const last = place.owns(group) ? [{ type: 'resource-group', name: nameOf(group) } as const] : [];
  return [...found, ...unclaimed, ...last].map((one) => ({ action: 'delete', ...one }));
}

export async function destroy(place: Place, task: Task): Promise<void> {
  const group = await place.arm.settled(place.group, task);
  if (!group) return;
  const removed = await remove(place, stages, place.owns(group), () => true, task);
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

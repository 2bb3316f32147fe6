import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import { objectAt } from '../../../base/json.ts';
import { refusalIn } from '../arm/errors.ts';
import { same } from '../arm/ids.ts';
import { isNameOfPart, machineTag, ownerTag, roleAssignmentName } from './names.ts';
import { nameOf, type Place, tagOf } from './place.ts';
import type { Kind } from './resource.ts';

/** What slipway made, and what the cluster's cloud controller made. A volume's disk is the user's data, so never that. */
export async function clustersOwn(place: Place, kind: Kind, task: Task): Promise<JsonObject[]> {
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
  const all = await place.all(kind, task);
  const isOwnGroup =
    all.some((one) => !tagOf(one, ownerTag) && isControllers(one)) &&
    place.owns(await place.arm.get(place.group, task));
  return all.filter((resource) => {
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

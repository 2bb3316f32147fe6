import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import { assumedProfile } from '../cloud/profiles.ts';
import type { Layout } from './layout.ts';
import { nameOf, type Place } from './place.ts';
import { type Kind, keyOf, type Named, type Resource } from './resource.ts';
import { covers, revision } from './revise.ts';
import { wantedResources } from './wanted.ts';

export interface Change {
  action: 'create' | 'update' | 'delete';
  type: Kind | 'resource-group';
  name: string;
}

/** What exists of the kinds that are wanted, whoever's it is. */
export interface Observed {
  group: JsonObject | undefined;
  read(named: Named): JsonObject | undefined;
}

export async function observe(place: Place, wanted: readonly Resource[], task: Task): Promise<Observed> {
  const group = await place.arm.get(place.group, task);
  const kinds = group ? [...new Set(wanted.map(({ kind }) => kind))] : [];
  const lists = kinds.map(async (kind) =>
    (await place.all(kind, task)).map((found) => [keyOf({ kind, name: nameOf(found) }), found] as const),
  );
  const existing = new Map((await Promise.all(lists)).flat());
  const read = (named: Named): JsonObject | undefined => existing.get(keyOf(named));
  for (const role of wanted.filter((one) => one.kind === 'role-assignment' && !read(one))) {
    // Under any name, it does the same.
    const alike = [...existing.values()].find((one) => covers(one, place.bodyOf(role, read)));
    if (alike) existing.set(keyOf(role), alike);
  }
  return { group, read };
}

/** What an apply would do. Fails if another's resource is in the way. */
export function changesFor(place: Place, wanted: readonly Resource[], { group, read }: Observed): Change[] {
  const changes = wanted.flatMap((resource): Change[] => {
    const { kind: type, name } = resource;
    const existing = read(resource);
    if (!existing) return [{ action: 'create', type, name }];
    const isStale = place.mayChange(resource, existing) && revision(type, existing, place.bodyOf(resource, read));
    return isStale ? [{ action: 'update', type, name }] : [];
  });
  return group
    ? changes
    : [{ action: 'create', type: 'resource-group', name: place.cluster.azure.resourceGroup }, ...changes];
}

/** Assumes that nothing exists yet, so it needs no cloud, location or credentials. */
export function offlinePlan(layout: Layout): Change[] {
  const wanted = wantedResources(layout, assumedProfile(layout.azure.cloud));
  const all = [{ kind: 'resource-group', name: layout.azure.resourceGroup } as const, ...wanted];
  return all.map(({ kind: type, name }) => ({ action: 'create', type, name }));
}

import { isJsonObject, type Json, type JsonObject } from '../../base/json.ts';
import { fieldAt, withAssignments } from '../../spec/assignments.ts';
import { minorOf } from '../../spec/versions.ts';

/** What slipway's operations can change of a model. */
export interface Standing {
  version: string;
  masters: number;
  /** For each pool, a profile with its name and count. The rest counts only for a pool that the model lacks. */
  pools: (JsonObject & { name: string; count: number })[];
}

export function poolsIn(model: JsonObject): JsonObject[] {
  const pools = fieldAt(model, 'properties', 'agentPoolProfiles');
  return Array.isArray(pools) ? pools.filter(isJsonObject) : [];
}

function withProperty(model: JsonObject, path: (string | number)[], value: Json): JsonObject {
  return withAssignments(model, [{ path: ['properties', ...path], value }]);
}

/** Makes in `model` the changes that lead from `base` to how the cluster stands. What the user has edited besides stays. */
export function follow(model: JsonObject, base: JsonObject, { version, masters, pools }: Standing): JsonObject {
  const named = (all: JsonObject[], name: Json | undefined): JsonObject | undefined =>
    all.find((pool) => fieldAt(pool, 'name') === name);
  const isGone = (pool: JsonObject): boolean =>
    Boolean(named(poolsIn(base), fieldAt(pool, 'name'))) && !named(pools, fieldAt(pool, 'name'));
  const added = pools.filter(({ name }) => !named([...poolsIn(base), ...poolsIn(model)], name));
  let result = model;
  if (added.length > 0 || poolsIn(model).some(isGone))
    result = withProperty(result, ['agentPoolProfiles'], [...poolsIn(model).filter((pool) => !isGone(pool)), ...added]);

  const update = (path: (string | number)[], was: Json | undefined, now: Json): void => {
    if (was !== now) result = withProperty(result, path, now);
  };
  for (const { name, count } of pools) {
    const index = poolsIn(result).findIndex((pool) => fieldAt(pool, 'name') === name);
    if (index >= 0) update(['agentPoolProfiles', index, 'count'], fieldAt(named(poolsIn(base), name), 'count'), count);
  }
  const settings: [string, string, Json][] = [
    ['masterProfile', 'count', masters],
    ['orchestratorProfile', 'orchestratorRelease', minorOf(version)],
  ];
  if (version !== minorOf(version)) settings.push(['orchestratorProfile', 'orchestratorVersion', version]);
  for (const [profile, field, value] of settings)
    update([profile, field], fieldAt(base, 'properties', profile, field), value);
  return result;
}

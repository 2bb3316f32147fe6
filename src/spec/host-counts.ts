import { isJsonObject, type Json, type JsonObject, listAt, valueAt } from '../base/json.ts';

/**
 * On vSphere and bare metal, a group with no count has a node for each host that says it is in the group. Workers'
 * hosts in a config with no pools make those pools.
 */
export function withHostCounts(document: JsonObject): JsonObject {
  const hosts = ['vsphere', 'baremetal'].flatMap((name) => listAt(document, 'provider', name, 'hosts'));
  const firstPool = valueAt(listAt(document, 'pools')[0], 'name') ?? 'worker';
  const groups = hosts.flatMap((host) => {
    const role = valueAt(host, 'role');
    const group = valueAt(host, 'pool') ?? (role === 'worker' ? firstPool : role === 'control-plane' && role);
    return typeof group === 'string' ? group : [];
  });
  if (groups.length === 0) return document;
  const counted = (group: Json, name: Json): Json => {
    const { length } = groups.filter((one) => one === name);
    return isJsonObject(group) && length > 0 ? { ...group, count: group.count ?? length } : group;
  };
  const implied = [...new Set(groups)].filter((name) => name !== 'control-plane').map((name) => ({ name }));
  const pools = document.pools ?? implied;
  return {
    ...document,
    controlPlane: counted(document.controlPlane ?? {}, 'control-plane'),
    pools: Array.isArray(pools) ? pools.map((pool) => counted(pool, valueAt(pool, 'name') ?? 'worker')) : pools,
  };
}

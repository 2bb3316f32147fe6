import * as z from 'zod';
import type { Task } from '../../../base/events.ts';
import type { Found, ResourceKind } from '../../cloud/graph/kind.ts';
import { findByPath, read } from '../api/properties.ts';
import { many, ref } from '../api/shapes.ts';
import { tagging } from '../api/tags.ts';
import { carryOut } from '../api/tasks.ts';
import { type VCenter, type VCenters, vCenterAt } from '../api/vcenter.ts';
import type { Ref } from '../api/xml.ts';
import { type Paths, pathsOf } from '../paths.ts';
import { lacking } from '../places.ts';
import { on } from '../policy.ts';
import type { Inventory } from './inventory.ts';
import { type ClusterTag, type InVCenter, inEach, type Naming } from './tags.ts';

interface Folder extends InVCenter {
  ref: Ref;
  isTagged: boolean;
}

export type FolderKind = ResourceKind<VCenters, InVCenter & Pick<Paths, 'vmFolder' | 'folder'>, Folder>;

/** Where the config names none, one in each datacenter. No mark can be made with it, but its name is the cluster's id. */
export function folderKind(clusterId: string, tags: ClusterTag, inventory: Inventory, nameOf: Naming): FolderKind {
  const look = async (vCenter: VCenter, path: string, task: Task): Promise<Found<Folder> | undefined> => {
    const { server } = vCenter;
    const found = await findByPath(vCenter.soap, path, task);
    if (!found) return undefined;
    const state = { server, ref: found, isTagged: (await tags.holders(vCenter, task)).has(found.value) };
    const whose = found.type === 'Folder' ? 'ours' : 'foreign';
    return { name: nameOf(path, server), id: `${server} ${found.value}`, whose, state };
  };
  const childrenOf = async ({ soap }: VCenter, { name, state }: Found<Folder>, task: Task): Promise<Ref[]> =>
    (await read(soap, `read the folder ${name}`, state.ref, z.object({ childEntity: many(ref) }), task)).childEntity;
  const warned = new Set<string>();

  return {
    name: 'folder',
    actions: {
      read: [],
      create: on('vm-folder', 'Folder.Create'),
      update: [...on('vcenter', tagging.attach), ...on('vm-folder', tagging.attach, tagging.beAttachedTo)],
      delete: on('vm-folder', 'Folder.Delete'),
    },
    deletedAfter: ['machine'],
    find: ({ body }, { api, task }) => look(vCenterAt(api, body.server), body.folder, task),
    // vSphere destroys a folder with all that is in it, so one that holds another's is not the cluster's to delete.
    list: (call) =>
      inEach(call, async (vCenter) => {
        const { task } = call;
        const own = vCenter.settings.failureDomains.filter(({ folder }) => !folder);
        const folders: Found<Folder>[] = [];
        for (const path of new Set(own.map((domain) => pathsOf(domain, clusterId).folder))) {
          const found = await look(vCenter, path, task);
          if (found?.whose !== 'ours') continue;
          const children = await childrenOf(vCenter, found, task);
          const machines = children.length > 0 ? await inventory.list(vCenter, task) : [];
          if (children.every(({ value }) => machines.some(({ state }) => state.vm.ref.value === value))) {
            folders.push(found);
          } else if (!warned.has(found.id)) {
            warned.add(found.id);
            const message = `The folder ${found.name} holds something that slipway did not make, so it is not deleted.`;
            task.emit({ type: 'warning', code: 'folder-left', message });
          }
        }
        return folders;
      }),
    async create({ name, body }, { api, task }): Promise<undefined> {
      const { soap } = vCenterAt(api, body.server);
      const parent = await findByPath(soap, body.vmFolder, task);
      if (!parent) throw lacking(body.server, [`There is no folder ${body.vmFolder}.`]);
      const parameters = { _this: parent, name: clusterId };
      await soap.change({ method: 'CreateFolder', what: `make the folder ${name}`, parameters, shape: ref }, task);
    },
    differences: ({ state }) => (state.isTagged ? [] : ["it lacks the cluster's tag"]),
    update: ({ name, state: { server, ref: folder } }, _wanted, { api, task, made }) =>
      vCenterAt(api, server).tags.attach(
        made.get(tags.tag, nameOf(clusterId, server)).state.id,
        folder,
        `the folder ${name}`,
        task,
      ),
    async delete({ name, state }, { api, task }): Promise<void> {
      const request = { method: 'Destroy_Task', what: `delete the folder ${name}`, parameters: { _this: state.ref } };
      await carryOut(vCenterAt(api, state.server).soap, request, task);
    },
  };
}

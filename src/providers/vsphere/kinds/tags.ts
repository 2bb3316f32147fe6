// In each vCenter the cluster has one tag, in a category of its own. Both are known by their names, which hold its id.
import type { Task } from '../../../base/events.ts';
import type { Found, ResourceKind } from '../../cloud/graph/kind.ts';
import { unless } from '../api/faults.ts';
import { type Label, tagging } from '../api/tags.ts';
import { type VCenter, type VCenters, type VsphereCall, vCenterAt } from '../api/vcenter.ts';
import { on } from '../policy.ts';

export interface InVCenter {
  server: string;
}

type LabelKind = ResourceKind<VCenters, InVCenter, Label & InVCenter>;

/** A resource's name among those of all the cluster's vCenters. */
export type Naming = (name: string, server: string) => string;

export async function inEach<T>({ api }: VsphereCall, list: (vCenter: VCenter) => Promise<T[]>): Promise<T[]> {
  return (await Promise.all([...api.values()].map(list))).flat();
}

export class ClusterTag {
  readonly categoryName: string;
  readonly category: LabelKind;
  readonly tag: LabelKind;

  constructor(
    private readonly clusterId: string,
    nameOf: Naming,
  ) {
    this.categoryName = `slipway-${clusterId}`;
    const description = `Marks what slipway has made for the cluster ${clusterId}.`;
    const found = (label: Label, server: string): Found<Label & InVCenter> => {
      return {
        name: nameOf(label.name, server),
        id: `${server} ${label.id}`,
        whose: 'ours',
        state: { ...label, server },
      };
    };
    const remove =
      (kind: 'category' | 'tag'): NonNullable<LabelKind['delete']> =>
      ({ state }, { api, task }) =>
        vCenterAt(api, state.server).tags.remove(kind, state, task);

    const category: LabelKind = {
      name: 'tag-category',
      actions: {
        read: [],
        create: on('vcenter', tagging.createCategory),
        delete: on('vcenter', tagging.deleteCategory),
      },
      deletedAfter: ['tag'],
      list: (call) =>
        inEach(call, async (vCenter) => {
          const label = await this.categoryIn(vCenter, call.task);
          if (!label) return [];
          // Its tags would go with it.
          const isShared = (await vCenter.tags.tagsIn(label.id, call.task)).some(({ name }) => name !== clusterId);
          return [{ ...found(label, vCenter.server), whose: isShared ? 'borrowed' : 'ours' } as const];
        }),
      create: async ({ body }, { api, task }) =>
        void (await vCenterAt(api, body.server).tags.createCategory(this.categoryName, description, task)),
      delete: remove('category'),
    };
    this.category = category;
    this.tag = {
      name: 'tag',
      actions: { read: [], create: on('vcenter', tagging.createTag), delete: on('vcenter', tagging.deleteTag) },
      deletedAfter: ['machine', 'folder'],
      list: (call) =>
        inEach(call, async (vCenter) => {
          const tag = await this.tagIn(vCenter, call.task);
          return tag ? [found(tag, vCenter.server)] : [];
        }),
      create: async ({ body: { server } }, { api, task, made }): Promise<undefined> => {
        const { state } = made.get(category, nameOf(this.categoryName, server));
        await vCenterAt(api, server).tags.createTag(state.id, clusterId, description, task);
      },
      delete: remove('tag'),
    };
  }

  /** The IDs of the objects that have it. */
  async holders(vCenter: VCenter, task: Task): Promise<Set<string>> {
    const tag = await this.tagIn(vCenter, task);
    const objects = tag && (await vCenter.tags.attached(tag.id, task).catch(unless('ManagedObjectNotFound')));
    return new Set(objects?.map(({ value }) => value));
  }

  private async categoryIn({ tags }: VCenter, task: Task): Promise<Label | undefined> {
    return (await tags.categories(task)).find(({ name }) => name === this.categoryName);
  }

  private async tagIn(vCenter: VCenter, task: Task): Promise<Label | undefined> {
    const category = await this.categoryIn(vCenter, task);
    return category && (await vCenter.tags.tagsIn(category.id, task)).find(({ name }) => name === this.clusterId);
  }
}

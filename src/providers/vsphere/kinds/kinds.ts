import { namedNodes } from '../../../spec/cloud.ts';
import type { ClusterSpec } from '../../../spec/spec.ts';
import { type VsphereSettings, vspherePlacement } from '../../../spec/vsphere.ts';
import { type ResourceKind, type Wanted, want } from '../../cloud/graph/kind.ts';
import type { FirstBoot } from '../../cloud/platform.ts';
import type { VCenters } from '../api/vcenter.ts';
import { pathsOf } from '../paths.ts';
import { type FolderKind, folderKind } from './folder.ts';
import { Inventory } from './inventory.ts';
import { type Machines, machineKind } from './machine.ts';
import { ClusterTag } from './tags.ts';

/** What one cluster has in its vCenters. */
export class Kinds {
  readonly inventory: Inventory;
  readonly machine: Machines;
  private readonly tags: ClusterTag;
  private readonly folder: FolderKind;

  constructor(
    private readonly clusterId: string,
    private readonly vCenters: readonly VsphereSettings[],
  ) {
    this.tags = new ClusterTag(clusterId, this.nameOf);
    this.inventory = new Inventory(clusterId, this.tags);
    this.folder = folderKind(clusterId, this.tags, this.inventory, this.nameOf);
    this.machine = machineKind(clusterId, this.tags, this.folder, this.inventory, this.nameOf);
  }

  get all(): ResourceKind<VCenters>[] {
    return [this.tags.category, this.tags.tag, this.folder, this.machine];
  }

  wanted(spec: ClusterSpec, boot: FirstBoot): Wanted<VCenters>[] {
    const { clusterId, tags, nameOf } = this;
    const nodes = namedNodes(spec).map((node) => ({ name: node.name, placement: vspherePlacement(spec, node) }));
    return this.vCenters.flatMap(({ server, failureDomains }) => {
      const category = want(tags.category, nameOf(tags.categoryName, server), { server });
      const tag = want(tags.tag, nameOf(clusterId, server), { server }, { needs: [category] });
      const folders = new Map<string, Wanted<VCenters>>();
      const machines = failureDomains.flatMap((domain) => {
        const { vmFolder, folder } = pathsOf(domain, clusterId);
        const own = want(this.folder, nameOf(folder, server), { server, vmFolder, folder }, { needs: [tag] });
        const there = nodes.filter(({ placement }) => placement.failureDomain.name === domain.name);
        if (!domain.folder && there.length > 0) folders.set(folder, own);
        return there.map(({ name, placement }, turn) => {
          const body = { server, ...placement, turn, userData: boot.machines.get(name) };
          return want(this.machine, name, body, { machine: name, needs: domain.folder ? [tag] : [tag, own] });
        });
      });
      return [category, tag, ...folders.values(), ...machines];
    });
  }

  private readonly nameOf = (name: string, server: string): string =>
    this.vCenters.length > 1 ? `${name} in ${server}` : name;
}

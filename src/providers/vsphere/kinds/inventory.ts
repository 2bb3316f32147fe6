import * as z from 'zod';
import type { Task } from '../../../base/events.ts';
import type { Found } from '../../cloud/graph/kind.ts';
import { unless } from '../api/faults.ts';
import { amongMachines, read, readAll } from '../api/properties.ts';
import { entityName } from '../api/shapes.ts';
import { awaitClones } from '../api/tasks.ts';
import type { VCenter } from '../api/vcenter.ts';
import type { Ref } from '../api/xml.ts';
import { nodeOf, uuidPrefix, type Vm, vmShape } from '../vm.ts';
import type { ClusterTag, InVCenter } from './tags.ts';

export interface MachineState extends InVCenter {
  vm: Vm;
  isTagged: boolean;
}

const overview = z.object({ name: entityName.default(''), 'config.instanceUuid': z.string().default('') });
const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** Finds the cluster's machines among a vCenter's, whatever folder they have been moved to and whatever they are called. */
export class Inventory {
  /** By node. A vCenter may have thousands, so one that has been seen is not searched for again. */
  private readonly seen = new Map<string, Ref>();
  private readonly warned = new Set<string>();

  constructor(
    private readonly clusterId: string,
    private readonly tags: ClusterTag,
  ) {}

  /** The cluster's, and as `foreign` any others that have one of these names. */
  async list(vCenter: VCenter, task: Task, names: readonly string[] = []): Promise<Found<MachineState>[]> {
    const query = { what: 'list the machines', type: 'VirtualMachine' };
    const [all, tagged] = await Promise.all([
      amongMachines(vCenter.soap, { ...query, shape: overview }, task),
      this.tags.holders(vCenter, task),
    ]);
    const prefix = uuidPrefix(this.clusterId);
    const isNamed = ({ name }: { name: string }): boolean => names.some((one) => isSame(one, name));
    const likely = all.filter(
      (vm) => vm['config.instanceUuid'].startsWith(prefix) || tagged.has(vm.ref.value) || isNamed(vm),
    );
    const vms = await readAll(
      vCenter.soap,
      { ...query, shape: vmShape },
      likely.map(({ ref }) => ref),
      task,
    );
    const found = vms.map((vm) => this.found(vCenter, vm, tagged));
    for (const { id, name, whose, state } of found) {
      if (whose === 'ours' || !state.isTagged || this.warned.has(id)) continue;
      this.warned.add(id);
      const message = `The VM ${name} has the cluster's tag, but is not one that slipway made, so it is left alone.`;
      task.emit({ type: 'warning', code: 'machines-left', message });
    }
    return found.filter((one) => one.whose === 'ours' || isNamed(one));
  }

  /** One for each name that is taken, whoever's it is. */
  async named(vCenter: VCenter, names: readonly string[], task: Task): Promise<Found<MachineState>[]> {
    const look = async (): Promise<Found<MachineState>[]> => {
      const all = await this.list(vCenter, task, names);
      return names.flatMap((name) => {
        const alike = all.filter((one) => isSame(one.name, name));
        return alike.find(({ whose }) => whose === 'ours') ?? alike[0] ?? [];
      });
    };
    const found = await look();
    if (found.every(({ whose }) => whose === 'ours')) return found;
    // A clone that is under way has its name before it has its marks.
    await awaitClones(vCenter.soap, task);
    return look();
  }

  async find(vCenter: VCenter, node: string, task: Task): Promise<Found<MachineState> | undefined> {
    const vm = await this.again(vCenter, node, task);
    if (vm) return this.found(vCenter, vm, await this.tags.holders(vCenter, task));
    return (await this.named(vCenter, [node], task))[0];
  }

  /** The node's machine, in as few calls as can be. */
  async vm(vCenter: VCenter, node: string, task: Task): Promise<Vm | undefined> {
    const vm = await this.again(vCenter, node, task);
    return vm ?? (await this.list(vCenter, task)).find(({ name }) => name === node)?.state.vm;
  }

  remember({ server }: VCenter, node: string, vm: Ref): void {
    this.seen.set(`${server} ${node}`, vm);
  }

  private async again({ server, soap }: VCenter, node: string, task: Task): Promise<Vm | undefined> {
    const ref = this.seen.get(`${server} ${node}`);
    return ref && read(soap, `read the machine ${node}`, ref, vmShape, task).catch(unless('ManagedObjectNotFound'));
  }

  private found(vCenter: VCenter, vm: Vm, tagged: Set<string>): Found<MachineState> {
    const { server } = vCenter;
    const isTagged = tagged.has(vm.ref.value);
    const node = nodeOf(vm, this.clusterId, isTagged);
    if (node) this.remember(vCenter, node, vm.ref);
    const [id, state] = [`${server} ${vm.ref.value}`, { server, vm, isTagged }];
    return node
      ? { name: node, machine: node, id, whose: 'ours', state }
      : { name: vm.name, id, whose: 'foreign', state };
  }
}

import type { Task } from '../../base/events.ts';
import type { JsonObject } from '../../base/json.ts';
import { readResource } from '../../base/resources.ts';
import { azureMachine } from '../../spec/azure.ts';
import { namedNodes, selfScalingPools } from '../../spec/cloud.ts';
import type { NodeSpec } from '../../spec/nodes.ts';
import type { CloudAddresses, ClusterSpec } from '../../spec/spec.ts';
import { requireApart } from '../cloud/addresses.ts';
import type { FirstBoot, Guest, Platform, SelfScaling } from '../cloud/platform.ts';
import type { PoolState, Resource, ResourceChange, Template, Whereabouts } from '../cloud-machines.ts';
import type { ClusterOnHost } from '../provider.ts';
import { AzureAccess } from './access.ts';
import { assignAddresses, type Subnets } from './addresses.ts';
import { assumedProfile } from './cloud/profiles.ts';
import { layoutOf } from './layout.ts';
import { ClusterResources } from './resources/cluster-resources.ts';
import type { Owner } from './resources/layout.ts';
import { isNameOfPart, publicName, sshPortOf } from './resources/names.ts';
import { offlinePlan } from './resources/plan.ts';
import { roleFor } from './resources/role.ts';
import { armTemplate } from './resources/template.ts';

export async function openPlatform(cluster: ClusterOnHost, spec: ClusterSpec): Promise<Platform> {
  return new AzurePlatform(cluster, spec, await AzureAccess.open(cluster, spec));
}

class AzurePlatform implements Platform {
  readonly user: string;
  readonly selfScaling: SelfScaling = {
    ensure: (name, boot, capacity, task) => this.ensurePool(name, boot, capacity, task),
    list: (task) => this.pools(task),
  };
  private readonly owner: Owner;
  private opened: ClusterResources | undefined;

  constructor(
    private readonly cluster: ClusterOnHost,
    private readonly spec: ClusterSpec,
    private readonly access: AzureAccess,
  ) {
    this.owner = { owner: cluster.id, azure: access.azure };
    this.user = access.azure.adminUser;
  }

  async guest(task?: Task): Promise<Guest> {
    const { cloud } = this.access.azure;
    const found = task ? (await this.access.cloud(task)).privateRoots : [];
    return {
      authorities: [cloud.rootCertificates, ...found].join('\n'),
      commands: assumedProfile(cloud).isHub ? [['sh', '-c', await readResource('trust-hub.sh')]] : [],
    };
  }

  async sshAddress({ index }: NodeSpec): ReturnType<Required<Platform>['sshAddress']> {
    return { address: this.spec.addresses?.public?.address, port: sshPortOf(index) };
  }

  etcdDevice({ role, group }: NodeSpec): string | undefined {
    return role === 'control-plane' && azureMachine(group).etcdDisk ? '/dev/disk/azure/scsi1/lun0' : undefined;
  }

  whereabouts(): Whereabouts {
    const { location, subscriptionId } = this.access.azure;
    return { location, account: subscriptionId };
  }

  plannedAddresses(): CloudAddresses {
    return assignAddresses(this.spec, this.spec.addresses ?? { public: this.publicSide(), nodes: {} });
  }

  /** What a template has made keeps the addresses that it has. */
  async settle(task: Task): Promise<CloudAddresses> {
    const { spec } = this;
    const { groups } = layoutOf(this.owner, spec);
    const resources = await this.resources(task);
    const [location, machines, api] = await Promise.all([
      resources.location(task),
      resources.machines(task),
      resources.apiAddress(task),
    ]);
    const singles = machines.flatMap(({ name, address, scaleSet }) => (address && !scaleSet ? [[name, address]] : []));
    const subnets: Subnets = { ranges: new Map(), taken: machines.flatMap(({ address }) => address ?? []) };
    for (const id of new Set(groups.flatMap(({ machine }) => machine.subnetId ?? []))) {
      const { range, taken } = await resources.borrowedSubnet(id, task);
      requireApart(spec, id, range);
      subnets.ranges.set(id, range);
      subnets.taken.push(...taken);
    }
    const found = { api: api.internalAddress, public: this.publicSide(location), nodes: Object.fromEntries(singles) };
    const addresses = assignAddresses(spec, spec.addresses ?? found, subnets);
    const resize = selfScalingPools(spec).map(({ name }) => name);
    await resources.check(layoutOf(this.owner, { ...spec, addresses }), task, { resize });
    return addresses;
  }

  async plan(task: Task): Promise<ResourceChange[]> {
    const layout = layoutOf(this.owner, { ...this.spec, addresses: this.plannedAddresses() });
    const changes = this.cluster.settings.offline
      ? offlinePlan(layout)
      : await (await this.resources(task)).plan(layout, task);
    const nodes = namedNodes(this.spec);
    return changes.flatMap(({ action, type, ...change }) => {
      // Here it has no user data, which so would seem to differ.
      const isMoot = type === 'scale-set' && action === 'update';
      const machine = nodes.find((node) => isNameOfPart(node.name, change.name))?.name;
      const isIts = machine && ['machine', 'interface', 'disk'].includes(type);
      return action === 'delete' || isMoot ? [] : { action, kind: type, ...change, ...(isIts && { machine }) };
    });
  }

  policy(): JsonObject {
    return roleFor(layoutOf(this.owner, { ...this.spec, addresses: this.plannedAddresses() }));
  }

  /** Until the balancer has an address, a pool's machines could not be told where the API is. */
  async template(boot: FirstBoot): Promise<Template> {
    const waiting = this.spec.addresses?.api ? [] : selfScalingPools(this.spec);
    return armTemplate(layoutOf(this.owner, this.spec, boot, new Map(waiting.map(({ name }) => [name, 0]))));
  }

  async ensureShared(task: Task): Promise<CloudAddresses> {
    const [{ subscriptionId }, resources] = [await this.access.cloud(task), await this.resources(task)];
    await this.access.settleAt({ subscriptionId, location: await resources.location(task) });
    await resources.ensureShared(layoutOf(this.owner, this.spec), task);
    const addresses = this.plannedAddresses();
    const { address, fqdn } = await resources.apiAddress(task);
    return { ...addresses, public: addresses.public && { name: fqdn ?? addresses.public.name ?? address, address } };
  }

  async hasMachine(name: string, task: Task): Promise<boolean> {
    return (await this.resources(task)).hasMachine(name, task);
  }

  async ensureMachine(name: string, boot: FirstBoot, task: Task): Promise<{ providerId?: string }> {
    await (await this.resources(task)).ensureMachine(layoutOf(this.owner, this.spec, boot), name, task);
    return {};
  }

  private async ensurePool(name: string, boot: FirstBoot, capacity: number | undefined, task: Task): Promise<void> {
    const layout = layoutOf(this.owner, this.spec, boot, new Map(capacity === undefined ? [] : [[name, capacity]]));
    await (await this.resources(task)).ensureScaleSet(layout, name, task, { resize: capacity !== undefined });
  }

  async machines(task: Task): Promise<{ name: string; running: boolean }[]> {
    return (await this.resources(task)).machines(task);
  }

  private async pools(task: Task): Promise<PoolState[]> {
    const resources = await this.resources(task);
    const sets = await resources.scaleSets(task);
    const machines = sets.length > 0 ? await resources.machines(task) : [];
    return sets.map(({ name, group, capacity }) => ({
      name: group,
      capacity,
      // Their names end in a number that only grows.
      instances: machines.filter(({ scaleSet }) => scaleSet === name).sort((a, b) => (a.name < b.name ? -1 : 1)),
    }));
  }

  async restart(name: string, task: Task): Promise<void> {
    await (await this.resources(task)).power(name, 'restart', task);
  }

  async removeMachine(name: string, task: Task): Promise<void> {
    await (await this.resources(task)).removeMachine(name, task);
  }

  async removePool(name: string, task: Task): Promise<void> {
    await (await this.resources(task)).removeGroup(name, task);
  }

  async owned(task: Task): Promise<Resource[]> {
    return (await (await this.resources(task)).owned(task)).map(({ type, name }) => ({ kind: type, name }));
  }

  async destroy(task: Task): Promise<void> {
    await (await this.resources(task)).destroy(task);
  }

  private publicSide(location = this.access.azure.location): CloudAddresses['public'] {
    const { azure } = this.access;
    return azure.private ? undefined : { name: publicName({ ...azure, location }) };
  }

  private async resources(task: Task): Promise<ClusterResources> {
    const cloud = await this.access.cloud(task);
    this.opened ??= new ClusterResources(cloud, this.owner);
    return this.opened;
  }
}

import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import type { JsonObject } from '../../base/json.ts';
import { finishAll } from '../../base/wait.ts';
import { namedNodes, providerIdFile, selfScalingPools } from '../../spec/cloud.ts';
import type { NodeSpec } from '../../spec/nodes.ts';
import { virtualAddressesOf } from '../../spec/premises.ts';
import type { CloudAddresses, ClusterSpec } from '../../spec/spec.ts';
import type { Booted, PoolConfigs, ResourceChange, Template } from '../cloud-machines.ts';
import { hostProfileIn } from '../host-profile.ts';
import { runInline } from '../inline.ts';
import type { ClusterOnHost, Machine } from '../provider.ts';
import { checkSystem } from '../ssh/host-checks.ts';
import { reboot } from '../ssh/reboot.ts';
import { type HostFacts, surveyHost, traitsOf } from '../survey.ts';
import { requireFree, requireOnLink, type Surveyed } from '../virtual-addresses.ts';
import { eachAlone } from './arrivals.ts';
import { CloudHosts, notMade } from './hosts.ts';
import { SshKeys } from './keys.ts';
import { Leases } from './leases.ts';
import type { FirstBoot, Guest, Platform } from './platform.ts';
import { userData, withHostKey, withLogin } from './user-data.ts';

/** Makes a cluster's machines on a platform, and gets them ready for the installer. */
export class Site {
  readonly hosts: CloudHosts;
  readonly leases: Leases;
  private readonly keys: SshKeys;
  private shared: Promise<unknown> | undefined;

  constructor(
    private readonly cluster: ClusterOnHost,
    readonly spec: ClusterSpec,
    readonly platform: Platform,
  ) {
    this.keys = new SshKeys(`${cluster.folder}/ssh`, cluster.settings.env);
    this.leases = new Leases(cluster.folder);
    this.hosts = new CloudHosts(spec, platform, this.keys, this.leases, cluster.settings);
  }

  node(name: string): NodeSpec {
    const node = namedNodes(this.spec).find((one) => one.name === name);
    if (node) return node;
    throw new SlipwayError('node-not-found', `The cluster ${this.spec.name} has no machine ${name}.`);
  }

  /** The key is made before any resource or template, so without it the cloud need not be asked. */
  async mayExist(): Promise<boolean> {
    return this.cluster.isFolderLost || exists(this.keys.identityFile);
  }

  async template(pools: PoolConfigs, task: Task): Promise<Template> {
    if (!this.platform.template) {
      throw new SlipwayError('no-template', 'slipway writes templates only for Azure.', {
        kind: 'usage',
        hint: '"slipway plan" lists what a create would make.',
      });
    }
    return this.platform.template(
      await this.firstBoot(namedNodes(this.spec), pools, await this.platform.guest(), task),
    );
  }

  async makeNetwork(task: Task): Promise<ClusterSpec> {
    await this.keys.own(task);
    return this.placed(await this.platform.ensureShared(task));
  }

  /** The spec with these addresses, and with those that the platform cannot know. */
  placed(addresses: CloudAddresses): ClusterSpec {
    const known = this.platform.sight && this.spec.addresses?.nodes;
    return { ...this.spec, addresses: { ...addresses, nodes: { ...known, ...addresses.nodes } } };
  }

  /** On the user's own hardware, in place of `makeMachines`. The first time, it must be asked for every node. */
  async bootMachines(names: readonly string[], limitMs: number, task: Task): Promise<Booted> {
    await this.ensureShared(task);
    const profile = hostProfileIn(this.cluster.folder);
    // Nothing is installed before there is a profile.
    const isFree = !(await profile.read());
    const nodes = names.map((name) => this.node(name));
    const { arrived, failure } = await eachAlone(nodes, task, async (node, own): Promise<Surveyed> => {
      const machine = await this.hosts.patiently(node, limitMs, own, async (limited) => {
        await this.start(node, limited);
        return this.hosts.logIn(node, limited, { isFree });
      });
      const facts = await this.survey(machine, own);
      requireOnLink(this.spec, node, facts);
      await this.leases.complete(node.name, this.spec, facts);
      return { machine, facts };
    });
    if (isFree && !failure) {
      const all = [...arrived.values()];
      const hint = "Free it, and keep it out of the DHCP server's range. For another address, make the cluster anew.";
      await requireFree(virtualAddressesOf(this.spec), all, hint, task);
      await profile.write({ architecture: architectureOf(this.spec), traits: traitsOf(all.map(({ facts }) => facts)) });
    }
    return { up: names.filter((name) => arrived.has(name)), failure };
  }

  /** Those whose disks outlive them, and on which slipway has been. */
  async toClear(): Promise<string[]> {
    const names = this.platform.keepsDisks ? namedNodes(this.spec).map(({ name }) => name) : [];
    const met = await Promise.all(names.map((name) => this.keys.isMet(name)));
    return names.filter((_, index) => met[index]);
  }

  /** Pools come last, or their machines could take an address that is meant for another. */
  async makeMachines(pools: PoolConfigs, task: Task): Promise<void> {
    const { spec } = this;
    const nodes = namedNodes(spec);
    await finishAll(nodes.map(async (node) => void (await this.start(node, task))));
    const boot = await this.firstBoot([], pools, await this.platform.guest(task), task);
    await finishAll(selfScalingPools(spec).map(({ name, count }) => this.scale(name, boot, count, task)));

    const profile = hostProfileIn(this.cluster.folder);
    if (await profile.read()) return;
    const samples = nodes.filter(({ index }) => index === 0);
    const facts = await Promise.all(samples.map(async (node) => this.survey(await this.hosts.meet(node, task), task)));
    await profile.write({ architecture: architectureOf(spec), traits: traitsOf(facts) });
  }

  async ensureMachine(name: string, task: Task): Promise<Machine> {
    const node = this.node(name);
    // Only `bootMachines` follows the question whether a disk may be erased.
    if (this.platform.erasures && !(await this.platform.hasMachine(name, task))) throw notMade(name, this.spec.name);
    await this.ensureShared(task);
    const { providerId } = await this.start(node, task);
    const machine = await this.hosts.meet(node, task);
    const { resolvConf = '/etc/resolv.conf' } = await this.survey(machine, task);
    await runInline(
      machine,
      { script: 'claim.sh', args: [this.cluster.id, resolvConf], purpose: `claim ${name}` },
      task,
    );
    if (providerId) {
      const args = [providerIdFile.path, providerIdFile.variable, providerId];
      await runInline(machine, { script: 'provider-id.sh', args, purpose: `tell ${name} its provider ID` }, task);
    }
    await this.mountEtcdDisk(node, machine, task);
    return machine;
  }

  async ensurePool(name: string, config: JsonObject, capacity: number | undefined, task: Task): Promise<void> {
    await this.ensureShared(task);
    const boot = await this.firstBoot([], new Map([[name, config]]), await this.platform.guest(task), task);
    await this.scale(name, boot, capacity, task);
  }

  async drift(task: Task): Promise<ResourceChange[]> {
    const [changes, machines] = await Promise.all([this.platform.plan(task), this.platform.machines(task)]);
    const runs = (name: string): boolean => machines.some((one) => one.name === name && one.running);
    for (const node of namedNodes(this.spec).filter(({ name }) => this.platform.sight && runs(name))) {
      const move = await this.hosts.move(node, task).catch(() => task.signal.throwIfAborted());
      if (move) task.emit({ type: 'warning', code: move.code, message: `${move.message} ${move.hint}` });
    }
    // A self-scaling pool is planned by its capacity.
    return changes.filter(({ kind, machine }) => (machine ? runs(machine) : kind !== 'scale-set'));
  }

  async mend(drift: readonly ResourceChange[], task: Task): Promise<CloudAddresses> {
    const addresses = await this.platform.ensureShared(task);
    // What is shared and was made anew has lost its members.
    const isAnyNew = drift.some(({ action, machine }) => action === 'create' && !machine);
    const left = isAnyNew ? await this.drift(task) : drift;
    const machines = new Set(left.flatMap(({ machine }) => machine ?? []));
    // A disk that was made anew would be empty, and attached to nothing.
    for (const { action, kind, machine = '' } of left)
      if (action === 'create' && kind === 'disk') machines.delete(machine);
    await finishAll([...machines].map(async (name) => void (await this.start(this.node(name), task))));
    return addresses;
  }

  async reboot(name: string, task: Task): Promise<Machine> {
    const node = this.node(name);
    const leave = (): Promise<void> => this.hosts.leave(node);
    const open = async (): Promise<Machine> => (await this.hosts.connect(node, task.signal)).machine(name);
    if (this.platform.canRestart?.(name) === false) return reboot({ target: name, open, leave }, task);
    await leave();
    await this.platform.restart(name, task);
    return this.hosts.meet(node, task);
  }

  async removeMachine(name: string, task: Task): Promise<void> {
    const node = namedNodes(this.spec).find((one) => one.name === name);
    if (node) await this.hosts.leave(node);
    await this.platform.removeMachine(name, task);
    await this.keys.forget(name);
    await this.leases.release(name);
  }

  private async scale(pool: string, boot: FirstBoot, capacity: number | undefined, task: Task): Promise<void> {
    if (!this.platform.selfScaling) throw new Error(`this cloud cannot make ${pool} a self-scaling pool`);
    await this.platform.selfScaling.ensure(pool, boot, capacity, task);
  }

  /** Once for all the machines that are made together. */
  private ensureShared(task: Task): Promise<unknown> {
    this.shared ??= this.platform.ensureShared(task).catch((error: unknown) => {
      this.shared = undefined;
      throw error;
    });
    return this.shared;
  }

  private async start(node: NodeSpec, task: Task): ReturnType<Platform['ensureMachine']> {
    const { name } = node;
    const boot = await this.firstBoot([node], new Map(), await this.platform.guest(task), task);
    // One that a template made is there, but has never been met.
    const isKnown = (await this.keys.pinned(name)) && (await this.platform.hasMachine(name, task));
    if (!isKnown) {
      await this.leases.release(name);
      await this.keys.pin(name, (await this.keys.first(name, task)).publicKey);
    }
    return this.platform.ensureMachine(name, boot, task);
  }

  private async firstBoot(nodes: NodeSpec[], pools: PoolConfigs, guest: Guest, task: Task): Promise<FirstBoot> {
    const { publicKey } = await this.keys.own(task);
    const machines = new Map<string, string>();
    for (const { name } of nodes) {
      const login = guest.login && withLogin(name, guest.login, [publicKey, ...(this.spec.sshKeys ?? [])]);
      machines.set(name, userData(this.spec, guest, { ...login, ...withHostKey(await this.keys.first(name, task)) }));
    }
    const ofPools = [...pools].map(([name, config]) => [name, userData(this.spec, guest, config)] as const);
    return { publicKey, machines, pools: new Map(ofPools) };
  }

  private async survey(machine: Machine, task: Task): Promise<HostFacts> {
    const facts = await surveyHost(machine, task);
    const wanted = architectureOf(this.spec);
    const faults = [...checkSystem(facts)].flatMap(({ severity, message }) => (severity === 'error' ? [message] : []));
    if (facts.architecture && facts.architecture !== wanted)
      faults.push(`It is ${facts.architecture}, but the cluster's architecture is ${wanted}.`);
    if (faults.length === 0) return facts;
    throw new SlipwayError('image-unfit', `${machine.name} cannot be a node. ${faults.join(' ')}`, {
      kind: 'infrastructure',
      hint: 'Choose another image or size.',
    });
  }

  private async mountEtcdDisk(node: NodeSpec, machine: Machine, task: Task): Promise<void> {
    const device = this.platform.etcdDevice?.(node);
    if (!device) return;
    const call = { script: 'etcd-disk.sh', args: [device], purpose: `mount etcd's disk on ${node.name}` };
    if (!(await runInline(machine, call, task)).includes('missing')) return;
    const message = `${node.name} shows no ${device}, so etcd keeps its data on the system's disk.`;
    task.emit({ type: 'warning', code: 'etcd-disk-missing', message });
  }
}

/** Programs are fetched before there is a machine to ask. */
export function architectureOf(spec: ClusterSpec | undefined): NonNullable<ClusterSpec['architecture']> {
  return spec?.architecture ?? 'amd64';
}

import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { linkOrCopy, removeTree } from '../../base/files.ts';
import { finishAll } from '../../base/wait.ts';
import type { Release } from '../../release/releases.ts';
import type { Target } from '../../release/target.ts';
import { type Container, labels } from '../engine.ts';
import { requireHostDevices } from '../host-devices.ts';
import { requireIpv6, whyNoIpv6 } from '../host-network.ts';
import {
  type ClusterOnHost,
  type Machine,
  type MachineSpec,
  type MachineTraits,
  type NetworkSpec,
  type Observation,
  type PortSpec,
  type Provider,
  programsIn,
} from '../provider.ts';
import type { EngineClient } from './client.ts';
import { Containers } from './containers.ts';
import { evidenceOf } from './evidence.ts';
import { publishable } from './host-ports.ts';
import { ensureNodeImage, nodeImageOf, workshopIn } from './images.ts';
import { LocalContainers } from './local.ts';
import { ensureSharedNetwork, removeNetwork } from './networks.ts';
import { requireUsable } from './requirements.ts';

/** Machines as containers of Docker or podman. Their labels are the record of what exists. */
export class ContainerProvider implements Provider {
  readonly local: LocalContainers;
  private readonly containers: Containers;
  /** As `reserve` found them, until `releaseReserved`. */
  private existing: Container[] | undefined;
  /** As `requireReachable` found them, for the `destroy` that follows. */
  private reached: Container[] | undefined;
  private hasUnusedNetwork = false;

  constructor(
    private readonly engine: EngineClient,
    private readonly cluster: ClusterOnHost,
  ) {
    this.containers = new Containers(engine, cluster);
    this.local = new LocalContainers(this.containers);
  }

  async checkHost(): Promise<void> {
    const { dialect, env } = this.engine;
    const info = await this.engine.info();
    requireUsable(dialect, info, { ...this.cluster, address: env[dialect.addressVariable] });
    await requireHostDevices(this.cluster.spec, { isLocal: info.local });
  }

  async target(): Promise<Target> {
    return { architecture: (await this.engine.info()).architecture ?? 'amd64', workshop: workshopIn(this.engine) };
  }

  prepare(release: Release, task: Task): Promise<void> {
    return ensureNodeImage(this.engine, release, task);
  }

  async machineTraits(): Promise<MachineTraits> {
    const info = await this.engine.info();
    return {
      userNamespace: await this.containers.hasUserNamespace(),
      cgroupVersion: info.cgroupVersion,
      routedFromHost: info.local && !info.rootless,
      // systemd settles for the engine's limit if that is lower.
      openFiles: 1_000_000,
      visibleCpus: info.cpus,
      visibleMemoryBytes: info.memoryBytes,
    };
  }

  async reserve(choices: readonly NetworkSpec[], task: Task): Promise<number> {
    const { id, name } = this.cluster;
    if (choices[0]?.ipv6 && (await this.engine.info()).local) await requireIpv6();
    const namesakes = await Promise.all(
      [labels.cluster, labels.kindCluster].map((key) => this.engine.containers(`${key}=${name}`, task)),
    );
    const stranger = namesakes.flat().find((container) => container.labels[labels.id] !== id);
    if (stranger) throw this.nameTaken(stranger);
    const { home, ports } = this.containers;
    this.existing = namesakes[0] ?? [];
    if (this.existing.length === 0) await home.requireSame();
    const { network, isNew } = await this.containers.claimNetwork(choices, task);
    this.hasUnusedNetwork = isNew;
    await ports.choose(
      network.ports.map((port) => publishable(port, this.engine.dialect, task)),
      this.existing,
    );
    return choices.indexOf(network);
  }

  async releaseReserved(task: Task): Promise<void> {
    this.containers.ports.release();
    this.existing = undefined;
    if (this.hasUnusedNetwork) await removeNetwork(this.engine, this.containers.networkName, task);
    this.hasUnusedNetwork = false;
  }

  async observe(task: Task): Promise<Observation> {
    const all = await this.containers.list(task);
    const runningMachines = all.filter(({ running }) => running).map(({ name }) => name);
    const withDisks = new Set([...all.map(({ name }) => name), ...(await this.containers.withLooseDisks())]);
    const stoppedMachines = [...withDisks].filter((name) => !runningMachines.includes(name));
    const frozenMachines = all.filter(({ paused }) => paused).map(({ name }) => name);
    return { runningMachines, stoppedMachines, frozenMachines, portsPublished: true };
  }

  async ensurePrograms(release: Release): Promise<void> {
    await linkOrCopy(release.kubectl, this.hostProgram('kubectl', release.version));
    await this.containers.home.record();
    await this.containers.blankDisk.write({ image: nodeImageOf(release) });
  }

  async ensureNetwork(network: NetworkSpec, task: Task): Promise<void> {
    this.hasUnusedNetwork = false;
    // It may have been pruned while nothing ran.
    if (!this.existing) await this.containers.claimNetwork([network], task);
    const shared = this.containers.sharedNetwork();
    if (!shared) return;
    const withIpv6 = !(await this.engine.info()).local || (await whyNoIpv6()) === undefined;
    await ensureSharedNetwork(this.engine, shared, withIpv6, task);
  }

  async ensurePorts(network: NetworkSpec, task: Task): Promise<PortSpec[]> {
    return this.existing ? this.containers.ports.record() : (await this.local.republish(network, task)).ports;
  }

  async ensureMachine(machine: MachineSpec, network: NetworkSpec, task: Task): Promise<Machine> {
    const existing = this.existing ?? (await this.containers.list(task));
    const found = existing.find(({ name }) => name === machine.name);
    return this.containers.ensure(machine, network, found, task);
  }

  async machine(name: string): Promise<Machine> {
    return this.engine.machine(name);
  }

  hostProgram(name: string, version: string): string {
    return join(programsIn(this.cluster.folder), version, 'bin', name);
  }

  evidence(task: Task): Promise<Record<string, string>> {
    return evidenceOf(this.containers, task);
  }

  async requireReachable(task: Task): Promise<void> {
    this.reached = await this.containers.list(task);
  }

  removeMachine(name: string, task: Task): Promise<void> {
    return this.containers.remove((one) => one === name, task);
  }

  async destroy(task: Task): Promise<void> {
    const { engine, containers } = this;
    const found = this.reached ?? (await containers.list(task));
    this.reached = undefined;
    const names = found.map(({ name }) => name);
    await containers.noteDisks(found);
    // Each question to the engine costs a program's start, so they are asked while the containers go.
    const gone = finishAll([engine.remove(names, task), this.local.disks.sweep(task)]);
    await finishAll([
      gone.then(() => containers.removeDisks(found, () => true, task)),
      removeNetwork(engine, containers.networkName, task, { names, gone }),
    ]);
    await removeTree(this.cluster.folder);
  }

  private nameTaken({ name, labels: found }: Container): SlipwayError {
    const maker = found[labels.id] ? 'slipway, under another home' : 'kind';
    return new SlipwayError(
      'cluster-exists',
      `A cluster named ${this.cluster.name} already exists: ${name} was made by ${maker}.`,
      {
        hint: 'Choose another name with --name, or delete that cluster first.',
      },
    );
  }
}

import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { type Task, uninterrupted } from '../../base/events.ts';
import { linkOrCopy, removeTree } from '../../base/files.ts';
import { attempt } from '../../base/process.ts';
import type { Release } from '../../release/releases.ts';
import type { Target } from '../../release/target.ts';
import { type Container, labels } from '../engine.ts';
import { requireIpv6, whyNoIpv6 } from '../host-network.ts';
import type {
  ClusterOnHost,
  Machine,
  MachineSpec,
  MachineTraits,
  NetworkSpec,
  Observation,
  PortSpec,
  Provider,
} from '../provider.ts';
import type { EngineClient } from './client.ts';
import { createArguments } from './create-flags.ts';
import { HomeEngine } from './home-engine.ts';
import { HostPorts } from './host-ports.ts';
import { ensureNodeImage, nodeImageOf, workshopIn } from './images.ts';
import { claimNetwork, ensureSharedNetwork, removeNetwork } from './networks.ts';
import { requireUsable } from './requirements.ts';
import { noMapping, type UserMapping, userMappingFor } from './users.ts';

const untilBooted = 'until [ -S /run/systemd/private ]; do sleep 0.02; done';

/** Machines as containers of Docker or podman. Their labels are the only record of what exists. */
export class ContainerProvider implements Provider {
  private readonly label: string;
  private readonly networkName: string;
  private readonly home: HomeEngine;
  private readonly ports = new HostPorts();
  /** As `reserve` found them. */
  private existing: Container[] = [];
  private hasUnusedNetwork = false;
  private image: string | undefined;

  constructor(
    private readonly engine: EngineClient,
    private readonly cluster: ClusterOnHost,
  ) {
    this.label = `${labels.id}=${cluster.id}`;
    this.home = new HomeEngine(engine, cluster.folder);
    this.networkName = `slipway-${cluster.id}`;
  }

  async checkHost(): Promise<void> {
    const { dialect, env } = this.engine;
    requireUsable(dialect, await this.engine.info(), { ...this.cluster, address: env[dialect.addressVariable] });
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
      userNamespace: info.rootless || (await this.users()).flags.length > 0,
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
    this.existing = namesakes[0] ?? [];
    if (this.existing.length === 0) await this.home.requireSame();
    const { network, isNew } = await claimNetwork(
      this.engine,
      { name: this.networkName, label: this.label },
      choices,
      task,
    );
    this.hasUnusedNetwork = isNew;
    await this.ports.choose(
      network.ports.map((port) => this.publishable(port, task)),
      this.existing,
    );
    return choices.indexOf(network);
  }

  async releaseReserved(task: Task): Promise<void> {
    this.ports.release();
    if (this.hasUnusedNetwork) await removeNetwork(this.engine, this.networkName, task);
    this.hasUnusedNetwork = false;
  }

  async observe(task: Task): Promise<Observation> {
    const running = (await this.ownContainers(task)).filter((container) => container.running);
    return { runningMachines: running.map(({ name }) => name), portsPublished: true };
  }

  async ensurePrograms(release: Release): Promise<void> {
    await linkOrCopy(release.kubectl, this.hostProgram('kubectl', release.version));
    await this.home.record();
    this.image = nodeImageOf(release);
  }

  async ensureNetwork(_: NetworkSpec, task: Task): Promise<void> {
    this.hasUnusedNetwork = false;
    const shared = this.sharedNetwork();
    if (!shared) return;
    const withIpv6 = !(await this.engine.info()).local || (await whyNoIpv6()) === undefined;
    await ensureSharedNetwork(this.engine, shared, withIpv6, task);
  }

  async ensurePorts(): Promise<PortSpec[]> {
    return this.ports.all();
  }

  async ensureMachine(machine: MachineSpec, network: NetworkSpec, task: Task): Promise<Machine> {
    const { name } = machine;
    const found = this.existing.find((container) => container.name === name);
    if (!found) await this.create(machine, network, task);
    if (!found?.running) {
      await this.attachShared(name, task);
      this.ports.release(machine.address);
      await this.engine.run(['start', name], { task, purpose: `start ${name}` });
    }
    const handle = this.engine.machine(name);
    const { env } = handle;
    if ((await attempt(handle.wrap(['sh', '-c', untilBooted]), { task, env })).exitCode === 0) return handle;
    const { stdout, stderr } = await attempt(this.engine.command('logs', '--tail=8', name), { task, env });
    throw new SlipwayError(
      'machine-failed',
      `${name} ended as it started: ${(stdout + stderr).replaceAll('\r', '').trim()}`,
    );
  }

  async machine(name: string): Promise<Machine> {
    return this.engine.machine(name);
  }

  hostProgram(name: string, version: string): string {
    return join(this.cluster.folder, 'kubernetes', version, 'bin', name);
  }

  async evidence(task: Task): Promise<Record<string, string>> {
    const { engine } = this;
    // What the engine says when it is down is evidence too.
    const containers = await engine.containers(this.label, task).catch(() => []);
    const commands = [
      [`${engine.name}-info.txt`, 'info'],
      ['network.json', 'network', 'inspect', this.networkName],
      ...containers.flatMap(({ name }) => [
        [`${name}/inspect.json`, 'container', 'inspect', name],
        [`${name}/console.log`, 'logs', '--tail=1000', name],
      ]),
    ];
    const reports = commands.map(async ([file, ...args]) => {
      const { stdout, stderr } = await attempt(engine.command(...args), { task, env: engine.env });
      return [file, stdout + stderr];
    });
    return Object.fromEntries(await Promise.all(reports));
  }

  async requireReachable(task: Task): Promise<void> {
    await this.ownContainers(task);
  }

  async destroy(task: Task): Promise<void> {
    const containers = await this.ownContainers(task);
    await this.engine.remove(
      containers.map(({ name }) => name),
      task,
    );
    await removeNetwork(this.engine, this.networkName, task);
    await removeTree(this.cluster.folder);
  }

  private async ownContainers(task: Task): Promise<Container[]> {
    const containers = await this.engine.containers(this.label, task);
    if (containers.length === 0) await this.home.requireSame();
    return containers;
  }

  private async create(machine: MachineSpec, network: NetworkSpec, task: Task): Promise<void> {
    const { engine, cluster, image, networkName } = this;
    if (!image) {
      throw new SlipwayError('disk-lost', `The container ${machine.name} has been removed, and its disk with it.`, {
        hint: 'Delete the cluster and create it again.',
      });
    }
    const [info, users] = [await engine.info(), await this.users()];
    const ports = this.ports.all().filter(({ machineAddress }) => machineAddress === machine.address);
    const args = await createArguments({ cluster, machine, network, networkName, ports, image, info, users });
    // The engine would finish even if its client were stopped, and a delete could overlook that container.
    task.signal.throwIfAborted();
    await engine.run(['create', ...engine.dialect.createFlags(info), ...args], {
      task: uninterrupted(task),
      purpose: `make ${machine.name}`,
    });
  }

  private async attachShared(name: string, task: Task): Promise<void> {
    const shared = this.sharedNetwork();
    if (!shared) return;
    await this.engine
      .run(['network', 'connect', '--', shared, name], { task, purpose: `attach ${name} to the network ${shared}` })
      .catch((error: unknown) => {
        if (!/already (exists|connected|attached)/.test(messageOf(error))) throw error;
      });
  }

  private sharedNetwork(): string | undefined {
    return (
      this.engine.env[this.engine.dialect.networkVariable] || (this.cluster.conventions === 'kind' ? 'kind' : undefined)
    );
  }

  private async users(): Promise<UserMapping> {
    return this.cluster.kernelAccess ? noMapping : userMappingFor(this.engine.dialect, await this.engine.info());
  }

  private publishable(port: PortSpec, task: Task): PortSpec {
    if (port.machineIpv6Address && !isIPv6(port.hostAddress)) {
      const message = `An engine leads ${port.hostAddress} to the node's IPv4 address, where the Services of this cluster do not answer. Publish port ${port.machinePort} on :: instead.`;
      task.emit({ type: 'warning', code: 'family-mismatch', message });
    }
    if (port.hostAddress !== '::1' || this.engine.dialect.publishesIpv6Loopback) return port;
    const message = `${this.engine.dialect.title} cannot publish on ::1, so port ${port.machinePort} is published on 127.0.0.1.`;
    task.emit({ type: 'warning', code: 'address-changed', message });
    return { ...port, hostAddress: '127.0.0.1' };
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

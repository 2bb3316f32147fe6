import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { type Task, uninterrupted } from '../../base/events.ts';
import { listIfPresent } from '../../base/files.ts';
import { attempt } from '../../base/process.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { type Container, labels } from '../engine.ts';
import { borrow } from '../host-devices.ts';
import type { ClusterOnHost, Machine, MachineSpec, NetworkSpec } from '../provider.ts';
import type { EngineClient } from './client.ts';
import { createArguments } from './create-flags.ts';
import { helperRole } from './disks.ts';
import { HomeEngine } from './home-engine.ts';
import { HostPorts } from './host-ports.ts';
import { claimNetwork } from './networks.ts';
import { noMapping, type UserMapping, userMappingFor } from './users.ts';

const untilBooted = 'until [ -S /run/systemd/private ]; do sleep 0.02; done';

const diskSchema = z.object({ image: z.string(), volume: z.string().optional() });

/** What a container is made from. Without a volume it gets a new one. */
type Disk = z.infer<typeof diskSchema>;

export const containerDiskFormat = new StoredFormat(1, diskSchema);

/** One cluster's containers in an engine. */
export class Containers {
  readonly label: string;
  readonly networkName: string;
  readonly home: HomeEngine;
  readonly ports: HostPorts;
  /** What a machine that has no disk yet is made from. */
  readonly blankDisk: StoredFile<Disk>;

  constructor(
    readonly engine: EngineClient,
    readonly cluster: ClusterOnHost,
  ) {
    this.label = `${labels.id}=${cluster.id}`;
    this.networkName = `slipway-${cluster.id}`;
    this.home = new HomeEngine(engine, cluster.folder);
    this.ports = new HostPorts(cluster.folder);
    this.blankDisk = containerDiskFormat.fileAt(join(cluster.folder, 'image.json'));
  }

  async list(task: Task): Promise<Container[]> {
    const containers = await this.engine.containers(this.label, task);
    if (containers.length === 0) await this.home.requireSame();
    return containers.filter((container) => container.labels[labels.role] !== helperRole);
  }

  async find(name: string, task: Task): Promise<Container | undefined> {
    return (await this.list(task)).find((container) => container.name === name);
  }

  /** A machine's disk while it is between two containers. */
  looseDisk(name: string): StoredFile<Disk> {
    return containerDiskFormat.fileAt(join(this.cluster.folder, 'loose-disks', `${name}.json`));
  }

  async withLooseDisks(): Promise<string[]> {
    const files = await listIfPresent(join(this.cluster.folder, 'loose-disks'));
    return files.filter((file) => file.endsWith('.json')).map((file) => basename(file, '.json'));
  }

  async create(machine: MachineSpec, network: NetworkSpec, task: Task, given?: Disk): Promise<void> {
    const { engine, cluster, networkName } = this;
    const loose = this.looseDisk(machine.name);
    const disk = given ?? (await loose.read()) ?? (await this.blankDisk.read());
    if (!disk) throw new SlipwayError('damaged-file', `${this.blankDisk.path} is missing.`);
    const [info, users] = [await engine.info(), await this.users()];
    const ports = (await this.ports.all()).filter(({ machineAddress }) => machineAddress === machine.address);
    const loan = await borrow(
      machine.devices,
      { isLocal: info.local, isUnprivileged: info.rootless || users.shifted },
      task,
    );
    const args = await createArguments({ cluster, machine, network, networkName, ports, ...disk, info, users, loan });
    // The engine would finish even if its client were stopped, and a delete could overlook that container.
    task.signal.throwIfAborted();
    await engine.run(['create', ...engine.dialect.createFlags(info), ...args], {
      task: uninterrupted(task),
      purpose: `make ${machine.name}`,
    });
    await rm(loose.path, { force: true });
  }

  /** `found` is the machine's container, if it has one. */
  async ensure(machine: MachineSpec, network: NetworkSpec, found: Container | undefined, task: Task): Promise<Machine> {
    const { engine } = this;
    const { name } = machine;
    if (!found) await this.create(machine, network, task);
    // A save of the disks that was killed has left it frozen.
    if (found?.paused) await this.thaw([found], task);
    else if (!found?.running) {
      await this.attachShared(name, task);
      if (found) await this.setComingBack(name, true, task);
      this.ports.release(machine.address);
      await engine.run(['start', name], { task, purpose: `start ${name}` });
    }
    const handle = engine.machine(name);
    const { env } = handle;
    if ((await attempt(handle.wrap(['sh', '-c', untilBooted]), { task, env })).exitCode === 0) return handle;
    const { stdout, stderr } = await attempt(engine.command('logs', '--tail=8', name), { task, env });
    const lastWords = (stdout + stderr).replaceAll('\r', '').trim();
    throw new SlipwayError('machine-failed', `${name} ended as it started: ${lastWords}`);
  }

  async stop(containers: readonly Container[], task: Task): Promise<void> {
    if (containers.length === 0) return;
    const names = containers.map(({ name }) => name);
    await this.thaw(containers, task);
    await this.engine.run(['stop', '-t', '0', ...names], { task, purpose: `stop ${names.join(', ')}` });
    await Promise.all(names.map((name) => this.setComingBack(name, false, task)));
  }

  async thaw(containers: readonly Container[], task: Task): Promise<void> {
    const names = containers.filter(({ paused }) => paused).map(({ name }) => name);
    if (names.length > 0) await this.engine.run(['unpause', ...names], { task, purpose: `thaw ${names.join(', ')}` });
  }

  /** Removes the machines that are meant, with their disks. */
  async remove(isMeant: (name: string) => boolean, task: Task): Promise<void> {
    const containers = (await this.list(task)).filter(({ name }) => isMeant(name));
    await this.engine.remove(
      containers.map(({ name }) => name),
      task,
    );
    await this.removeDisks(containers, isMeant, task);
  }

  /** For a delete that is killed once the containers are gone. A full disk must not stop it. */
  async noteDisks(containers: readonly Container[]): Promise<void> {
    const notes = containers.map(({ name, image, volume }) => volume && this.looseDisk(name).write({ image, volume }));
    await Promise.allSettled(notes);
  }

  /** Those that the removed `containers` have left, and the loose ones that are meant. */
  async removeDisks(containers: Container[], isMeant: (name: string) => boolean, task: Task): Promise<void> {
    const notes = (await this.withLooseDisks()).filter(isMeant).map((name) => this.looseDisk(name));
    const loose = await Promise.all(notes.map((note) => note.read().catch(() => undefined)));
    // Docker keeps a volume that a container was given by name.
    const theirs = [...containers, ...loose].map((disk) => disk?.volume);
    const volumes = (await this.engine.list(['volume', 'ls'], task)).filter((volume) => theirs.includes(volume));
    if (volumes.length > 0) await this.engine.run(['volume', 'rm', ...volumes], { task, purpose: 'remove volumes' });
    for (const { path } of notes) await rm(path, { force: true });
  }

  claimNetwork(choices: readonly NetworkSpec[], task: Task): Promise<{ network: NetworkSpec; isNew: boolean }> {
    return claimNetwork(this.engine, { name: this.networkName, label: this.label }, choices, task);
  }

  sharedNetwork(): string | undefined {
    const { env, dialect } = this.engine;
    return env[dialect.networkVariable] || (this.cluster.conventions === 'kind' ? 'kind' : undefined);
  }

  async users(): Promise<UserMapping> {
    return this.cluster.kernelAccess ? noMapping : userMappingFor(this.engine.dialect, await this.engine.info());
  }

  async hasUserNamespace(): Promise<boolean> {
    return (await this.engine.info()).rootless || (await this.users()).flags.length > 0;
  }

  private async setComingBack(name: string, comesBack: boolean, task: Task): Promise<void> {
    const flag = this.engine.dialect.restartUpdate(await this.engine.info(), comesBack);
    if (flag) await this.engine.run(['update', flag, name], { task, purpose: `set whether ${name} restarts` });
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
}

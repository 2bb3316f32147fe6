import { chmod } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { removeDeepTree } from '../../base/deep-tree.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { listIfPresent } from '../../base/files.ts';
import type { Settings } from '../../base/settings.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { sharedProgramsFolder } from '../../release/layout.ts';
import type { Release } from '../../release/releases.ts';
import { hostTarget, type Target } from '../../release/target.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { requireHostDevices } from '../host-devices.ts';
import {
  type BoundPort,
  bindPorts,
  closePorts,
  isSameHostPort,
  portsSchema,
  requireIpv6,
  withEarlierHostPorts,
} from '../host-network.ts';
import { chooseRootId } from '../ids.ts';
import { type Confinement, moduleMounts } from '../kernel.ts';
import {
  type LocalMachines,
  type Machine,
  type MachineSpec,
  type MachineTraits,
  type NetworkSpec,
  type Observation,
  type PortSpec,
  type Provider,
  programsIn,
} from '../provider.ts';
import { Cgroups } from './cgroups.ts';
import { removeDisk, restoreDisks, saveDisks } from './disks.ts';
import { checkHost, machineTraits } from './host.ts';
import { linkTree } from './link-tree.ts';
import { canHoldDisks, Machines } from './machines.ts';
import { ensureBridge, ensureUplink } from './network.ts';
import { areSamePorts, startForwarder } from './ports.ts';
import { type RunningSandbox, Sandbox } from './sandbox.ts';

const stateSchema = z.object({
  /** The machines' disks are owned from this id up, so it is chosen once. */
  rootId: z.number(),
  ports: portsSchema,
});
type State = z.infer<typeof stateSchema>;

export const embeddedStateFormat = new StoredFormat(1, stateSchema);

/** Machines as runc containers in user namespaces, with no engine. */
export class EmbeddedProvider implements Provider {
  private readonly stateFile: StoredFile<State>;
  private readonly image: string;
  private readonly confinement: Confinement;
  private reserved: BoundPort[] | undefined;

  readonly local: LocalMachines = {
    stop: async (name, task) => (await this.machinesIfAny())?.stop(name, task),
    stopAll: (task) => this.stopAll(task),
    reshape: async (machine, network, task) => {
      await this.local.stop(machine.name, task);
      return this.ensureMachine(machine, network, task);
    },
    republish: async (network, task) => ({ ports: await this.ensurePorts(network, task), toReshape: [] }),
    saveDisks: async (folder, task) =>
      saveDisks({ folder: this.folder, ...(await this.state()) }, folder, await this.machinesIfAny(), task),
    restoreDisks: async ({ folder, machines, commit }, task) => {
      const names = machines.map(({ name }) => name);
      await restoreDisks(
        { folder: this.folder, ...(await this.state()) },
        folder,
        names,
        async () => {
          await commit?.();
          await this.stopAll(task);
        },
        task,
      );
    },
  };

  constructor(
    /** Unique on the host. */
    private readonly id: string,
    private readonly folder: string,
    private readonly settings: Settings,
    kernelAccess = false,
    private readonly spec?: ClusterSpec,
  ) {
    this.confinement = { userNamespace: !kernelAccess, kernelAccess };
    this.stateFile = embeddedStateFormat.fileAt(join(folder, 'state.json'), 'Delete the cluster and create it again.');
    this.image = join(folder, 'image');
  }

  async checkHost(): Promise<void> {
    await checkHost(this.settings.env);
    await requireHostDevices(this.spec, { isLocal: true });
  }

  async machineTraits(): Promise<MachineTraits> {
    return { ...(await machineTraits()), userNamespace: this.confinement.userNamespace };
  }

  async target(): Promise<Target> {
    return hostTarget();
  }

  /** Each cluster's network is sealed off from all others, so the first choice is always free. */
  async reserve([network]: readonly NetworkSpec[]): Promise<number> {
    if (network?.ipv6) await requireIpv6();
    if (network && (await (await this.sandbox()).processesOf('ports')).length === 0) await this.bind(network);
    return 0;
  }

  async releaseReserved(): Promise<void> {
    closePorts(this.reserved ?? []);
    this.reserved = undefined;
  }

  async observe(task: Task): Promise<Observation> {
    const sandbox = await this.sandbox();
    const running = await sandbox.find();
    const machines = running && new Machines(sandbox, running);
    const runningMachines = (await machines?.listRunning(task)) ?? [];
    const disks = await listIfPresent(await this.disksFolder());
    const stoppedMachines = disks.filter((name) => !runningMachines.includes(name));
    return {
      runningMachines,
      stoppedMachines,
      frozenMachines: stoppedMachines.length > 0 ? await machines?.list('paused', task) : [],
      portsPublished: (await sandbox.processesOf('ports')).length > 0,
    };
  }

  async ensurePrograms(release: Release, task: Task): Promise<void> {
    await Promise.all([
      linkTree(release.nodeImage.root, this.image, task),
      linkTree(release.kubernetes.root, this.programs(release.version), task),
    ]);
    // Machines see it, whatever the umask was.
    await chmod(dirname(this.programs(release.version)), 0o755);
    if (!(await this.stateFile.read())) {
      const rootId = this.confinement.userNamespace ? await chooseRootId() : 0;
      await this.stateFile.write({ rootId, ports: [] });
    }
    if (await canHoldDisks(this.folder)) return;
    const message = `The nodes' disks are kept in memory, as ${this.folder} is on an overlay. Set SLIPWAY_HOME to keep them on disk.`;
    task.emit({ type: 'warning', code: 'disks-in-memory', message });
  }

  async ensureNetwork(network: NetworkSpec, task: Task): Promise<void> {
    const sandbox = await this.sandbox();
    const running = await sandbox.ensure(this.image, task);
    await ensureBridge(running, network, task);
    if (this.settings.offline) await sandbox.stopService('uplink', task);
    else await ensureUplink(sandbox, running, this.image, task);
  }

  async ensurePorts(network: NetworkSpec, task: Task): Promise<PortSpec[]> {
    const [sandbox, running] = await this.runningSandbox();
    const state = await this.state();
    if (!this.reserved && (await sandbox.processesOf('ports')).length > 0) {
      const wanted = withEarlierHostPorts(network.ports, state.ports);
      if (areSamePorts(wanted, state.ports)) return state.ports;
      // A new port that is taken must not cost the cluster those that it has.
      const added = wanted.filter((port) => !state.ports.some((old) => isSameHostPort(old, port)));
      closePorts(await bindPorts(added, []));
      await sandbox.stopService('ports', task);
    }
    const bound = this.reserved ?? (await this.bind(network));
    const ports = bound.map(({ port }) => port);
    try {
      await this.stateFile.write({ ...state, ports });
      await startForwarder(sandbox, running, bound, task);
    } finally {
      await this.releaseReserved();
    }
    return ports;
  }

  async ensureMachine(machine: MachineSpec, network: NetworkSpec, task: Task): Promise<Machine> {
    const { rootId } = await this.state();
    const programs = { hostPath: programsIn(this.folder), nodePath: sharedProgramsFolder, readOnly: true };
    const withPrograms = {
      ...machine,
      mounts: [programs, ...(await moduleMounts(this.confinement, true)), ...machine.mounts],
    };
    const machines = new Machines(...(await this.runningSandbox()));
    return machines.ensure(withPrograms, network, { folder: this.folder, rootId }, this.confinement, task);
  }

  async machine(name: string): Promise<Machine> {
    return new Machines(...(await this.runningSandbox())).handle(name);
  }

  hostProgram(name: string, version: string): string {
    return join(this.programs(version), 'bin', name);
  }

  async evidence(task: Task): Promise<Record<string, string>> {
    const sandbox = await this.sandbox();
    const running = await sandbox.find();
    const host = {
      traits: await this.machineTraits(),
      state: await this.stateFile.read(),
      ...(await this.observe(task)),
    };
    const files = { 'host.json': JSON.stringify(host, null, 2) };
    return running ? { ...files, ...(await new Machines(sandbox, running).evidence(task)) } : files;
  }

  async removeMachine(name: string, task: Task): Promise<void> {
    await this.local.stop(name, task);
    await removeDisk(await this.disksFolder(), name, task);
  }

  async destroy(task: Task): Promise<void> {
    await (await this.sandbox()).remove(task);
    await removeDeepTree(this.folder, task);
  }

  private async stopAll(task: Task): Promise<void> {
    const sandbox = await this.sandbox();
    const machines = await this.machinesIfAny();
    if (!machines || (await canHoldDisks(this.folder))) return sandbox.stop(task);
    // Disks that are kept in memory would end with the sandbox.
    await Promise.all((await machines.listKnown()).map((name) => machines.stop(name, task)));
    await sandbox.stopService('ports', task);
  }

  private async disksFolder(): Promise<string> {
    const running = (await canHoldDisks(this.folder)) ? undefined : await (await this.sandbox()).find();
    return running ? running.reach('/run/disks') : join(this.folder, 'disks');
  }

  private async machinesIfAny(): Promise<Machines | undefined> {
    const sandbox = await this.sandbox();
    const running = await sandbox.find();
    return running && new Machines(sandbox, running);
  }

  private async bind(network: NetworkSpec): Promise<BoundPort[]> {
    this.reserved = await bindPorts(network.ports, (await this.stateFile.read())?.ports ?? []);
    return this.reserved;
  }

  private programs(version: string): string {
    return join(programsIn(this.folder), version);
  }

  private async state(): Promise<State> {
    const state = await this.stateFile.read();
    if (!state) throw new SlipwayError('damaged-file', `${this.stateFile.path} is missing.`);
    return state;
  }

  private async sandbox(): Promise<Sandbox> {
    return new Sandbox(await Cgroups.ofHost(), `slipway-${this.id}`);
  }

  private async runningSandbox(): Promise<[Sandbox, RunningSandbox]> {
    const sandbox = await this.sandbox();
    const running = await sandbox.find();
    if (running) return [sandbox, running];
    throw new SlipwayError('cluster-stopped', "The cluster's machines are not running.", {
      kind: 'infrastructure',
      hint: 'Run "slipway start" with its name to start them again.',
    });
  }
}

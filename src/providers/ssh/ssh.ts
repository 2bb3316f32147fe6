import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { SlipwayError } from '../../base/errors.ts';
import { quietTask, type Task, timeLimit } from '../../base/events.ts';
import { linkOrCopy } from '../../base/files.ts';
import { run } from '../../base/process.ts';
import { findProgram } from '../../base/programs.ts';
import type { StoredFile } from '../../base/stored.ts';
import type { Release } from '../../release/releases.ts';
import { hostTarget, type Target } from '../../release/target.ts';
import { type NodeSpec, nodesOf } from '../../spec/nodes.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { type HostProfile, hostProfileIn } from '../host-profile.ts';
import { runInline } from '../inline.ts';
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
import { assumedTraits, traitsOf } from '../survey.ts';
import { disconnect } from './connection.ts';
import { clientMissing } from './failures.ts';
import { checkVacancy, takenMessage } from './host-checks.ts';
import { Hosts, targetOf } from './hosts.ts';
import { pinHostKey } from './pins.ts';
import { reboot } from './reboot.ts';
import { settleHosts } from './settle.ts';
import { tunnel } from './tunnel.ts';

const observeMs = 10_000;

export function sshProvider(cluster: ClusterOnHost): Provider {
  return new SshProvider(cluster);
}

/** The machines are the user's hosts, and so is their network. */
class SshProvider implements Provider {
  private readonly hosts: Hosts;
  private readonly nodes: NodeSpec[];
  private readonly stored: StoredFile<HostProfile>;

  constructor(private readonly cluster: ClusterOnHost) {
    this.hosts = new Hosts(cluster);
    this.nodes = cluster.spec ? nodesOf(cluster.spec) : [];
    this.stored = hostProfileIn(cluster.folder);
  }

  async checkHost(): Promise<void> {
    if (!(await findProgram('ssh', this.cluster.settings.env))) throw clientMissing();
  }

  settle(task: Task): Promise<ClusterSpec> {
    return settleHosts(this.spec, this.hosts, this.cluster.id, task);
  }

  async target(): Promise<Target> {
    return { architecture: (await this.profile()).architecture };
  }

  async machineTraits(): Promise<MachineTraits> {
    return (await this.profile()).traits;
  }

  async reserve(): Promise<number> {
    return 0;
  }

  async releaseReserved(): Promise<void> {}

  async observe(task: Task): Promise<Observation> {
    const signal = timeLimit(observeMs, task.signal);
    const answers = this.nodes.map(async (node) => {
      const machine = await this.hosts.machine(node, signal);
      await run(machine.wrap(['true']), { task: { ...task, signal }, env: machine.env });
      return [node.name];
    });
    const runningMachines = (await Promise.all(answers.map((answer) => answer.catch(() => [])))).flat();
    task.signal.throwIfAborted();
    return { runningMachines, portsPublished: true };
  }

  async ensurePrograms(release: Release): Promise<void> {
    await this.stored.write(await this.profile());
    await linkOrCopy(release.kubectl, this.hostProgram('kubectl', release.version));
  }

  async ensureNetwork(): Promise<void> {}

  /** Nothing is published on this host. */
  async ensurePorts(): Promise<PortSpec[]> {
    return [];
  }

  async ensureMachine({ name }: MachineSpec, _network: NetworkSpec, task: Task): Promise<Machine> {
    const node = this.node(name);
    const facts = await this.hosts.survey(node, task);
    const connection = await this.hosts.connect(node, task.signal);
    const machine = connection.machine(name);
    const unfit = (code: string, message: string): SlipwayError =>
      new SlipwayError(code, `${targetOf(node)}: ${message}`, { kind: 'infrastructure' });
    // A create that carries on may come long after the hosts were checked.
    const [obstacle] = facts.owner === this.cluster.id ? [] : checkVacancy({ role: node.role, facts }, this.spec);
    if (obstacle) throw unfit(obstacle.code, obstacle.message);
    await pinHostKey(connection, task);
    const args = [this.cluster.id, facts.resolvConf ?? '/etc/resolv.conf'];
    const claim = { script: 'claim.sh', args, purpose: `claim ${targetOf(node)}` };
    const owner = (await runInline(machine, claim, task)).trim();
    if (owner !== this.cluster.id) throw unfit('host-taken', takenMessage(owner));
    return machine;
  }

  async machine(name: string, signal?: AbortSignal): Promise<Machine> {
    return this.hosts.machine(this.node(name), signal);
  }

  hostProgram(name: string, version: string): string {
    return join(programsIn(this.cluster.folder), version, 'bin', name);
  }

  dial(host: string, port: number): Duplex {
    const controlPlanes = this.nodes.filter(({ role }) => role === 'control-plane');
    return tunnel(
      (signal) =>
        Promise.any(controlPlanes.map((node) => this.hosts.connect(node, signal))).catch((all: AggregateError) =>
          Promise.reject(all.errors[0]),
        ),
      host,
      port,
    );
  }

  async removeMachine(name: string): Promise<void> {
    const node = this.nodes.find((one) => one.name === name);
    if (node) await this.hosts.leave(node);
    await this.hosts.unpin(name);
  }

  rebootMachine(name: string, task: Task): Promise<Machine> {
    const node = this.node(name);
    const open = (): Promise<Machine> => this.hosts.machine(node, task.signal);
    return reboot({ target: targetOf(node), open, leave: () => this.hosts.leave(node) }, task);
  }

  /** The hosts have been cleared by now, which takes knowing what a node is. */
  async destroy(task: Task): Promise<void> {
    for (const node of this.nodes) void disconnect(this.cluster.settings, targetOf(node));
    if (this.cluster.spec) return;
    const message = `The folder of ${this.cluster.name} was gone, and with it the list of its hosts. They are as they were left.`;
    task.emit({ type: 'warning', code: 'machines-left', message });
  }

  private get spec(): ClusterSpec {
    if (!this.cluster.spec) throw new RangeError('the provider was opened for no cluster');
    return this.cluster.spec;
  }

  private node(name: string): NodeSpec {
    const node = this.nodes.find((one) => one.name === name);
    if (!node) throw new SlipwayError('node-not-found', `The cluster ${this.cluster.name} has no host for ${name}.`);
    return node;
  }

  /** Where `settle` has failed, files are made from the hosts that answered, or from what is usual. */
  private async profile(): Promise<HostProfile> {
    const kept = this.cluster.spec && (await this.stored.read());
    if (kept) return kept;
    const { surveyed } = this.hosts;
    const surveys = this.nodes.map((node) =>
      surveyed.has(targetOf(node)) ? surveyed.get(targetOf(node)) : this.hosts.survey(node, quietTask()),
    );
    const facts = (await Promise.all(surveys)).filter((one) => one !== undefined);
    return {
      architecture: facts[0]?.architecture ?? this.cluster.spec?.architecture ?? hostTarget().architecture,
      traits: facts.length > 0 ? traitsOf(facts) : assumedTraits,
    };
  }
}

import { createHash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Task } from '../../base/events.ts';
import { listIfPresent } from '../../base/files.ts';
import type { Settings } from '../../base/settings.ts';
import { hostIdentity, type NodeSpec } from '../../spec/nodes.ts';
import type { SshSettings } from '../../spec/providers.ts';
import type { ClusterOnHost, Machine } from '../provider.ts';
import { type HostFacts, surveyHost } from '../survey.ts';
import { type Connection, connect, disconnect } from './connection.ts';
import { sshError } from './failures.ts';

/** A host that hangs, as on a dead mount, must not keep the others' problems from being told. */
const surveyMs = 60_000;

/** What an operation has found, by host; nothing for one that did not answer. It may open several providers. */
const surveys = new WeakMap<Settings, Map<string, HostFacts | undefined>>();

export function targetOf({ host, name }: NodeSpec): string {
  if (!host) throw new RangeError(`${name} has no host`);
  return host.ssh;
}

/** The ways to a cluster's hosts, and what they are known to be like. */
export class Hosts {
  readonly surveyed: Map<string, HostFacts | undefined>;
  private readonly ssh: SshSettings;
  private readonly pins: string;

  constructor(private readonly cluster: ClusterOnHost) {
    const { settings, spec } = cluster;
    this.ssh = (typeof spec?.provider === 'object' && spec.provider.ssh) || {};
    this.pins = join(cluster.folder, 'known-hosts');
    this.surveyed = surveys.get(settings) ?? new Map();
    surveys.set(settings, this.surveyed);
  }

  connect(node: NodeSpec, signal?: AbortSignal): Promise<Connection> {
    // A node's name may pass to another host, which is looked at while the first is still the cluster's.
    // The user is no part of it, as an apply may change that and pins nothing anew.
    const host = createHash('sha256')
      .update(hostIdentity({ ssh: targetOf(node) }))
      .digest('hex')
      .slice(0, 8);
    const pinFile = join(this.pins, `${node.name}_${host}`);
    return connect({ target: targetOf(node), ssh: this.ssh, pinFile }, this.cluster.settings, signal);
  }

  async machine(node: NodeSpec, signal?: AbortSignal): Promise<Machine> {
    return (await this.connect(node, signal)).machine(node.name);
  }

  /** Drops the connection to a host, and what it was seen to be like. */
  leave(node: NodeSpec): Promise<void> {
    this.surveyed.delete(targetOf(node));
    return disconnect(this.cluster.settings, targetOf(node));
  }

  async unpin(name: string): Promise<void> {
    const files = (await listIfPresent(this.pins)).filter((file) => file.startsWith(`${name}_`));
    for (const file of files) await rm(join(this.pins, file), { force: true });
  }

  /** Asks a host only once. */
  async survey(node: NodeSpec, task: Task): Promise<HostFacts> {
    const target = targetOf(node);
    const known = this.surveyed.get(target);
    if (known) return known;
    this.surveyed.set(target, undefined);
    const machine = (await this.connect(node, task.signal)).machine(target);
    const patience = AbortSignal.timeout(surveyMs);
    try {
      const facts = await surveyHost(machine, { ...task, signal: AbortSignal.any([task.signal, patience]) });
      this.surveyed.set(target, facts);
      return facts;
    } catch (error) {
      if (!patience.aborted || task.signal.aborted) throw error;
      throw sshError('ssh-unreachable', `${target} hangs when asked about itself.`, 'See whether df answers there.');
    }
  }
}

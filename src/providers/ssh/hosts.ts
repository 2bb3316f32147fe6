import { join } from 'node:path';
import type { Task } from '../../base/events.ts';
import type { Settings } from '../../base/settings.ts';
import type { NodeSpec } from '../../spec/nodes.ts';
import type { SshSettings } from '../../spec/providers.ts';
import type { ClusterOnHost, Machine } from '../provider.ts';
import { type HostFacts, surveyHost } from '../survey.ts';
import { type Connection, connect } from './connection.ts';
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

  constructor(private readonly cluster: ClusterOnHost) {
    const { settings, spec } = cluster;
    this.ssh = (typeof spec?.provider === 'object' && spec.provider.ssh) || {};
    this.surveyed = surveys.get(settings) ?? new Map();
    surveys.set(settings, this.surveyed);
  }

  connect(node: NodeSpec, signal?: AbortSignal): Promise<Connection> {
    const pinFile = join(this.cluster.folder, 'known-hosts', node.name);
    return connect({ target: targetOf(node), ssh: this.ssh, pinFile }, this.cluster.settings, signal);
  }

  async machine(node: NodeSpec, signal?: AbortSignal): Promise<Machine> {
    return (await this.connect(node, signal)).machine(node.name);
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
      if (error !== patience.reason) throw error;
      throw sshError('ssh-unreachable', `${target} hangs when asked about itself.`, 'See whether df answers there.');
    }
  }
}

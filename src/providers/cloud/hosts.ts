import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import type { Settings } from '../../base/settings.ts';
import { Pending, waitFor, within } from '../../base/wait.ts';
import { namedNodes } from '../../spec/cloud.ts';
import type { NodeSpec } from '../../spec/nodes.ts';
import type { SshSettings } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { runInline } from '../inline.ts';
import type { Machine } from '../provider.ts';
import { type Connection, connect, disconnect, type Route } from '../ssh/connection.ts';
import { sshError } from '../ssh/failures.ts';
import { bareKey, type SshKeys } from './keys.ts';
import type { Platform } from './platform.ts';

const bootLimitMs = 600_000;

/**
 * The ways onto a cloud's machines. Where the cluster has a public address, control planes are behind its ports, and
 * the others behind a control plane. A private cluster's are all dialled directly.
 */
export class CloudHosts {
  constructor(
    private readonly spec: ClusterSpec,
    private readonly platform: Platform,
    private readonly keys: SshKeys,
    private readonly settings: Settings,
  ) {}

  async connect(node: NodeSpec, signal?: AbortSignal): Promise<Connection> {
    const pinFile = this.keys.pinFile(node.name);
    const target = await this.targetOf(node);
    if (!target || !(await exists(pinFile))) throw notMade(node.name, this.spec.name);
    const ssh = await this.sshFor(node.role, signal);
    return this.open({ target, ssh, pinFile }, node.name, signal);
  }

  async enter(instance: { name: string; address: string; hostKey: string }, signal?: AbortSignal): Promise<Machine> {
    const { name, address, hostKey } = instance;
    const target = `${this.platform.user}@${address}`;
    return (await this.open({ target, ssh: await this.sshFor('worker', signal), hostKey }, name, signal)).machine(name);
  }

  /** Whichever answers first. */
  async anyControlPlane(signal?: AbortSignal): Promise<Connection> {
    const controlPlanes = namedNodes(this.spec).filter(({ role }) => role === 'control-plane');
    return Promise.any(controlPlanes.map((node) => this.connect(node, signal))).catch((all: AggregateError) =>
      Promise.reject(all.errors[0]),
    );
  }

  /** Waits for a machine that boots to take logins, and leaves it with a host key that only it has. */
  async meet(node: NodeSpec, task: Task): Promise<Machine> {
    const { name } = node;
    const probe = (limited: Task): Promise<Machine | Pending> =>
      this.connect(node, limited.signal).then(
        (connection) => connection.machine(name),
        (error: unknown) => new Pending(`${name} to take logins (${messageOf(error).split('\n')[0]})`),
      );
    const machine = await within(
      task,
      bootLimitMs,
      (limited) => waitFor(limited, () => probe(limited), 1000),
      (state) => sshError('ssh-unreachable', `After ${bootLimitMs / 1000} s, slipway was ${state}.`, this.advice),
    );
    const { publicKey: first } = await this.keys.first(name, task);
    const call = (...args: string[]): Promise<string> =>
      runInline(machine, { script: 'host-keys.sh', args, purpose: `give ${name} its own host keys` }, task);
    if ((await this.keys.pinned(name)) === first) await this.keys.pin(name, bareKey(await call('make')));
    await call('retire', first);
    return machine;
  }

  /** Drops the connection to a machine that reboots or goes. */
  async leave(node: NodeSpec): Promise<void> {
    const target = await this.targetOf(node);
    if (target) await disconnect(this.settings, target);
  }

  private get advice(): string {
    return this.spec.addresses?.public
      ? "Look at the machine's state in the cloud, and at whether this host may reach the cluster's public address by SSH."
      : 'The cluster is private, so run slipway where its network can be reached, or name a ProxyJump for it in your SSH config.';
  }

  /** The usual hints speak of the user's own keys and known hosts. */
  private open(route: Route, name: string, signal: AbortSignal | undefined): Promise<Connection> {
    return connect(route, this.settings, signal).catch((error: unknown) => {
      if (!(error instanceof SlipwayError) || !error.code.startsWith('ssh-')) throw error;
      const replace = `If ${name} was made anew, "slipway replace node --name ${this.spec.name} ${name}" makes it the cluster's again.`;
      throw error.with({ hint: error.code === 'ssh-unreachable' ? this.advice : replace });
    });
  }

  private async targetOf(node: NodeSpec): Promise<string | undefined> {
    const { addresses } = this.spec;
    const isPublished = addresses?.public !== undefined && node.role === 'control-plane';
    const { address, port } = (isPublished && (await this.platform.sshAddress?.(node))) || {
      address: addresses?.nodes[node.name],
      port: undefined,
    };
    return address && `${this.platform.user}@${address}${port ? `:${port}` : ''}`;
  }

  private async sshFor(role: NodeSpec['role'], signal: AbortSignal | undefined): Promise<SshSettings> {
    const { identityFile } = this.keys;
    if (role === 'control-plane' || !this.spec.addresses?.public) return { identityFile };
    const { target, pinFile } = (await this.anyControlPlane(signal)).route;
    return { identityFile, jump: target, knownHostsFile: pinFile };
  }
}

function notMade(machine: string, cluster: string): SlipwayError {
  return new SlipwayError('machine-not-made', `${machine} has not been made yet.`, {
    kind: 'infrastructure',
    hint: `"slipway apply --name ${cluster}" carries on.`,
  });
}

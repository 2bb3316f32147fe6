import { messageOf, SlipwayError } from '../../base/errors.ts';
import { quietTask, type Task, timeLimit } from '../../base/events.ts';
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
import { dialled, type Leases } from './leases.ts';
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
    private readonly leases: Leases,
    private readonly settings: Settings,
  ) {}

  async connect(node: NodeSpec, signal?: AbortSignal): Promise<Connection> {
    const { address } = await this.leases.find(node.name, this.spec);
    return this.connectAt(node, address, signal).catch(async (error: unknown) => {
      signal?.throwIfAborted();
      // This may need credentials, which a command that only logs in need not have.
      throw (await this.move(node, quietTask(signal)).catch(() => undefined)) ?? error;
    });
  }

  /** Says so if a machine no longer has the address that DHCP once gave it. */
  async move({ name }: NodeSpec, task: Task): Promise<SlipwayError | undefined> {
    const { address, isLeased } = await this.leases.find(name, this.spec);
    const now = address && isLeased ? (await this.platform.sight?.(name, task))?.address : undefined;
    return address && now && dialled(now) !== dialled(address) ? this.moved(name, address, now) : undefined;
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

  /** Waits for a machine that boots, for as long as its platform says. */
  meet(node: NodeSpec, task: Task): Promise<Machine> {
    return this.patiently(node, this.platform.bootLimitMs ?? bootLimitMs, task, (limited) => this.logIn(node, limited));
  }

  /** Gives a machine so long to come up, and then says where it stands. */
  async patiently<T>({ name }: NodeSpec, limitMs: number, task: Task, work: (task: Task) => Promise<T>): Promise<T> {
    const limit = limitMs >= 120_000 && limitMs % 60_000 === 0 ? `${limitMs / 60_000} minutes` : `${limitMs / 1000} s`;
    let overrun: string | undefined;
    const note = (state: string): Error => {
      overrun = state;
      return new Error(state);
    };
    return within(task, Math.min(limitMs, 2 ** 31 - 1), work, note).catch(async (error: unknown) => {
      if (overrun === undefined) throw error;
      if (!this.platform.sight)
        throw sshError('ssh-unreachable', `After ${limit}, slipway was ${overrun}.`, this.advice);
      const brief = { ...task, signal: timeLimit(20_000, task.signal) };
      const account = await this.platform.sight(name, brief).then((seen) => seen.account ?? '', messageOf);
      const state = `${overrun.replace(/\.?$/, '.')} ${overrun.includes(account) ? '' : account}`.trim();
      throw sshError('machine-not-up', `${name} has not come up in ${limit}: ${state}`, this.advice);
    });
  }

  /**
   * Waits for a machine to take logins, and leaves it with a host key that only it has.
   * Unless `isFree`, an address that the cluster has come to rely on must be the one that DHCP gives again.
   */
  async logIn(node: NodeSpec, task: Task, { isFree = false } = {}): Promise<Machine> {
    const { name } = node;
    const at = (address: string | undefined): Promise<Machine | string> =>
      this.connectAt(node, address, task.signal).then(
        (connection) => connection.machine(name),
        (error: unknown) => `to take logins (${messageOf(error).split('\n')[0]})`,
      );
    const probe = async (): Promise<Machine | Pending> => {
      const { address, isLeased } = await this.leases.find(name, this.spec);
      let found = address || !this.platform.sight ? await at(address) : 'to get an address';
      if (typeof found !== 'string') return found;
      task.signal.throwIfAborted();
      const { address: now, account } = (await this.platform.sight?.(name, task)) ?? {};
      if (isLeased && now && dialled(now) !== dialled(address ?? '')) {
        const bound = isFree ? undefined : (address ?? this.apiAddressOn(node));
        if (bound && dialled(bound) !== dialled(now)) throw this.moved(name, bound, now);
        found = await at(now);
        if (typeof found !== 'string') await this.leases.note(name, now);
      }
      return typeof found === 'string' ? new Pending(`${name} ${found}${account ? `. ${account}` : ''}`) : found;
    };
    const machine = await waitFor(task, probe, 1000);
    const { publicKey: first } = await this.keys.first(name, task);
    const call = (...args: string[]): Promise<string> =>
      runInline(machine, { script: 'host-keys.sh', args, purpose: `give ${name} its own host keys` }, task);
    if ((await this.keys.pinned(name)) === first) await this.keys.pin(name, bareKey(await call('make')));
    await call('retire', first);
    await this.platform.met?.(name, task);
    return machine;
  }

  /** Drops the connection to a machine that reboots or goes. */
  async leave(node: NodeSpec): Promise<void> {
    const target = await this.targetOf(node, (await this.leases.find(node.name, this.spec)).address);
    if (target) await disconnect(this.settings, target);
  }

  private async connectAt(node: NodeSpec, address: string | undefined, signal?: AbortSignal): Promise<Connection> {
    const pinFile = this.keys.pinFile(node.name);
    const target = await this.targetOf(node, address);
    if (!target || !(await exists(pinFile))) throw notMade(node.name, this.spec.name);
    const connection = await this.open(
      { target, ssh: await this.sshFor(node.role, signal), pinFile },
      node.name,
      signal,
    );
    // Connections are shared by address, and DHCP may have given this one to another of the cluster's machines.
    if (!this.platform.sight || connection.route.pinFile === pinFile) return connection;
    throw sshError('ssh-unreachable', `${target} is another of the cluster's machines.`, this.advice);
  }

  /** With no endpoint, every node and kubeconfig has the lone control plane's own address, also after its machine is lost. */
  private apiAddressOn({ name, role }: NodeSpec): string | undefined {
    const { endpoint, virtualAddress } = this.spec.networking.apiServer;
    return role === 'control-plane' && !endpoint && !virtualAddress ? this.spec.addresses?.nodes[name] : undefined;
  }

  private moved(name: string, before: string, now: string): SlipwayError {
    const message = `The address of ${name} has changed from ${dialled(before)} to ${dialled(now)}, and a node cannot follow that.`;
    return new SlipwayError('address-changed', message, {
      kind: 'infrastructure',
      hint: `Have the DHCP server reserve ${dialled(before)} for it, and restart it. Or power it off, and run "slipway replace node --name ${this.spec.name} ${name}".`,
    });
  }

  private get advice(): string {
    if (this.platform.sight)
      return "Look at the machine's console, and at whether this host may reach its network by SSH. A ProxyJump in your SSH config is heeded.";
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

  private async targetOf(node: NodeSpec, own: string | undefined): Promise<string | undefined> {
    const { addresses } = this.spec;
    const isPublished = addresses?.public !== undefined && node.role === 'control-plane';
    const { address, port } = (isPublished && (await this.platform.sshAddress?.(node))) || {
      address: own && dialled(own),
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

export function notMade(machine: string, cluster: string): SlipwayError {
  return new SlipwayError('machine-not-made', `${machine} has not been made yet.`, {
    kind: 'infrastructure',
    hint: `"slipway apply --name ${cluster}" carries on.`,
  });
}

import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Settings } from '../../base/settings.ts';
import { type BareMetalSettings, bareMetalOf, hostsInUse, type MetalHost } from '../../spec/baremetal.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { ClusterOnHost } from '../provider.ts';
import type { Bmc, Hardware } from './bmc/bmc.ts';
import { addressOf, openBmc } from './bmc/open.ts';
import { type HostRecord, HostRecords } from './records.ts';

interface Learnt {
  bmcs: Map<string, Promise<Bmc>>;
  hardware: Map<string, Promise<Hardware>>;
  checks: Map<string, Promise<void>>;
  warnings: Set<string>;
}

/** BMCs are slow, and one operation opens its platform several times. */
const learnt = new WeakMap<Settings, Learnt>();

/** A cluster's hosts: what the spec says of each, what slipway has done to it, and the way to its BMC. */
export class Rack {
  readonly settings: BareMetalSettings;
  readonly records: HostRecords;
  private readonly learnt: Learnt;

  constructor(
    readonly cluster: ClusterOnHost,
    readonly spec: ClusterSpec,
  ) {
    this.settings = bareMetalOf(spec);
    this.records = new HostRecords(join(cluster.folder, 'hosts'));
    this.learnt = learnt.get(cluster.settings) ?? {
      bmcs: new Map(),
      hardware: new Map(),
      checks: new Map(),
      warnings: new Set(),
    };
    learnt.set(cluster.settings, this.learnt);
  }

  /** Without the spares. */
  get nodes(): MetalHost[] {
    return hostsInUse(this.spec);
  }

  find(name: string): MetalHost | undefined {
    return this.settings.hosts.find((host) => host.name === name);
  }

  host(name: string): MetalHost {
    const host = this.find(name);
    if (host) return host;
    throw new SlipwayError('node-not-found', `The cluster ${this.spec.name} lists no host ${name}.`);
  }

  async notInstalled(hosts: MetalHost[]): Promise<MetalHost[]> {
    const records = await this.records.all();
    return hosts.filter(({ name }) => !records.get(name)?.installation);
  }

  addressOf(name: string, record: HostRecord | undefined): string | undefined {
    return this.find(name)?.address ?? record?.installation?.address;
  }

  /** Nothing for a host that has none. */
  async bmc(host: MetalHost, task: Task): Promise<Bmc | undefined> {
    const { name, bmc } = host;
    if (!bmc) return undefined;
    this.requireOnline();
    const around = { settings: this.cluster.settings, trustBundle: this.spec.trustBundle };
    return remembered(this.learnt.bmcs, [name, bmc], () => openBmc(name, bmc, around, task));
  }

  /** For giving orders. Addresses are mistyped and leases swapped, and a rack's BMCs mostly share one login. */
  async provenBmc(host: MetalHost, task: Task): Promise<Bmc | undefined> {
    const bmc = await this.bmc(host, task);
    const subject = [host.name, host.bmc, host.bootMACAddress];
    if (bmc) await this.checkOnce(subject, async () => requireBootPort(host, await bmc.macs(task)));
    return bmc;
  }

  /** Checks its BMC, once. */
  hardware(host: MetalHost, task: Task): Promise<Hardware> {
    const ask = async (): Promise<Hardware> => (await this.bmc(host, task))?.check(task) ?? { macs: [], drives: [] };
    return remembered(this.learnt.hardware, [host.name, host.bmc], ask);
  }

  /** Once in an operation, if it passes. */
  checkOnce(subject: unknown, check: () => Promise<void>): Promise<void> {
    return remembered(this.learnt.checks, subject, check);
  }

  requireOnline(): void {
    if (!this.cluster.settings.offline) return;
    throw new SlipwayError(
      'offline',
      'This needs the hosts and their BMCs, and SLIPWAY_OFFLINE allows no call to them.',
      {
        kind: 'usage',
        hint: 'Unset it. To download nothing but still reach the hosts, use --bundle.',
      },
    );
  }

  /** Once in an operation. */
  warn(task: Task, code: string, message: string): void {
    if (!this.learnt.warnings.has(message)) task.emit({ type: 'warning', code, message });
    this.learnt.warnings.add(message);
  }
}

/** `macs` are those that its BMC lists, if any. */
export function requireBootPort({ name, bootMACAddress }: MetalHost, macs: string[]): void {
  if (macs.length === 0 || macs.includes(bootMACAddress)) return;
  const message = `${name} has the port ${bootMACAddress}, but its BMC lists only ${macs.join(', ')}.`;
  throw new SlipwayError('boot-mac-unknown', message, {
    kind: 'infrastructure',
    hint: "Check that bootMACAddress and bmc.address are of the same host. If the BMC does not list the host's added cards, use its ipmi:// address.",
  });
}

/** What tells a user which machine it is. */
export function whereIs({ bootMACAddress, bmc }: MetalHost): string {
  return `MAC ${bootMACAddress}, ${bmc ? `BMC ${addressOf(bmc)}` : 'no BMC'}`;
}

function remembered<T>(known: Map<string, Promise<T>>, subject: unknown, make: () => Promise<T>): Promise<T> {
  const key = JSON.stringify(subject);
  const made = known.get(key) ?? make();
  known.set(key, made);
  made.catch(() => known.delete(key));
  return made;
}

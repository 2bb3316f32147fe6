import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { within } from '../../base/wait.ts';
import type { MetalHost } from '../../spec/baremetal.ts';
import type { CloudAddresses, ClusterSpec } from '../../spec/spec.ts';
import type { Platform } from '../cloud/platform.ts';
import type { ResourceChange } from '../cloud-machines.ts';
import type { ClusterOnHost } from '../provider.ts';
import { powerLimits, Switch } from './bmc/power.ts';
import { BootServer } from './boot-server.ts';
import { requireInstallable, warnOfSpares } from './checks.ts';
import { erasureOf } from './erasures.ts';
import { greetingAt, markFor } from './greeting.ts';
import { Installer } from './install.ts';
import { Rack, whereIs } from './rack.ts';
import type { HostRecord } from './records.ts';
import { provenHosts, releaseAll, releaseOrGiveUp, releaseProven } from './release.ts';

/** A server may take a quarter of an hour over each of its two boots. */
const bootLimitMs = 60 * 60_000;

export function openPlatform(cluster: ClusterOnHost, spec: ClusterSpec): Platform {
  const rack = new Rack(cluster, spec);
  const server = new BootServer(rack);
  const installer = new Installer(rack, server);
  const { adminUser } = rack.settings;
  const isInstalled = async (name: string): Promise<boolean> => !!(await rack.records.read(name))?.installation;
  const addresses = (): CloudAddresses => {
    const known = rack.nodes.map(({ name, address }) => [name, address ?? spec.addresses?.nodes[name]]);
    return { nodes: Object.fromEntries(known.filter(([, address]) => address)) };
  };
  const checked = async (task: Task): Promise<CloudAddresses> => {
    await requireInstallable(rack, await rack.notInstalled(rack.nodes), server, task);
    return addresses();
  };

  return {
    user: adminUser,
    bootLimitMs,
    keepsDisks: true,
    guest: async () => ({ authorities: '', commands: [], login: adminUser, appended: markFor(cluster.id) }),
    whereabouts: () => ({}),
    plannedAddresses: addresses,
    async settle(task): Promise<CloudAddresses> {
      const found = await checked(task);
      await warnOfSpares(rack, task);
      return found;
    },
    async plan(): Promise<ResourceChange[]> {
      const records = await rack.records.all();
      return rack.nodes.flatMap(({ name }) => changesOf(name, records.get(name)));
    },
    async erasures(names, { anew }, task): ReturnType<NonNullable<Platform['erasures']>> {
      const named = names.map((name) => rack.host(name));
      const hosts = anew ? named : await rack.notInstalled(named);
      if (cluster.settings.offline) return hosts.map((host) => erasureOf(host, []));
      // A node must not be given up for a host that then cannot be served.
      await requireInstallable(rack, hosts, anew ? server : undefined, task);
      return Promise.all(hosts.map(async (host) => erasureOf(host, (await rack.hardware(host, task)).drives)));
    },
    ensureShared: checked,
    hasMachine: isInstalled,
    async ensureMachine(name, boot, task): ReturnType<Platform['ensureMachine']> {
      const userData = boot.machines.get(name);
      if (await isInstalled(name)) await installer.start(rack.host(name), task);
      else if (userData) await installer.install(rack.host(name), userData, task);
      else throw new Error(`there is no boot document for ${name}`);
      return {};
    },
    sight: (name) => installer.sight(rack.host(name)),
    met: (name, task) => installer.met(rack.host(name), task),
    async machines(task): ReturnType<Platform['machines']> {
      const installed = [...(await rack.records.all())].filter(([, record]) => record.installation);
      if (installed.length > 0) rack.requireOnline();
      return Promise.all(
        installed.map(async ([name, record]) => ({ name, running: await isRunning(rack, name, record, task) })),
      );
    },
    canRestart: (name) => rack.host(name).bmc !== undefined,
    async restart(name, task): Promise<void> {
      const bmc = await rack.provenBmc(rack.host(name), task);
      if (!bmc) throw new Error(`${name} has no BMC to restart it with`);
      const power = new Switch(name, bmc);
      await power.shutDown(task);
      await power.on(task);
    },
    removeMachine: (name, task) => releaseOrGiveUp(rack, name, task),
    removePool: async () => {},
    async owned(task): ReturnType<Platform['owned']> {
      const names = cluster.isFolderLost
        ? (await provenHosts(rack, task)).map(({ name }) => name)
        : [...(await rack.records.all()).keys()];
      return names.map((name) => ({ kind: 'host', name }));
    },
    destroy: (task) => (cluster.isFolderLost ? releaseProven(rack, task) : releaseAll(rack, task)),
    async evidence(task): Promise<Record<string, string>> {
      const lines = await Promise.all(rack.settings.hosts.map((host) => stateOf(rack, host, task)));
      return { 'hosts.txt': `${lines.join('\n')}\n` };
    },
    close: () => server.close(),
  };
}

function changesOf(name: string, record: HostRecord | undefined): ResourceChange[] {
  if (!record?.installation) return [{ action: 'create', kind: 'machine', name, machine: name }];
  const differences = ["it may still be set to boot slipway's installer"];
  return record.isArmed ? [{ action: 'update', kind: 'bmc', name, machine: name, differences }] : [];
}

/** A BMC that is down must not hold up a cluster that runs, so the host itself is asked then. */
async function isRunning(rack: Rack, name: string, record: HostRecord, task: Task): Promise<boolean> {
  const host = rack.find(name);
  try {
    const bmc = host && (await rack.bmc(host, task));
    const { askMs } = powerLimits;
    const overrun = (): Error =>
      new SlipwayError('bmc-unreachable', `The BMC of ${name} has not told in ${askMs / 1000} s whether it is on.`);
    if (bmc) return (await within(task, askMs, (limited) => bmc.power(limited), overrun)) === 'on';
  } catch (error) {
    if (!(error instanceof SlipwayError) || task.signal.aborted) throw error;
    rack.warn(task, error.code, error.message);
  }
  return (await greetingAt(rack.addressOf(name, record), task)) !== undefined;
}

async function stateOf(rack: Rack, host: MetalHost, task: Task): Promise<string> {
  const power = await rack
    .bmc(host, task)
    .then((bmc) => bmc?.power(task))
    .catch(messageOf);
  const record = await rack.records.read(host.name);
  return `${host.name} (${whereIs(host)}): ${JSON.stringify({ power, ...record })}`;
}

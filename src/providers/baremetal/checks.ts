import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { MetalHost } from '../../spec/baremetal.ts';
import type { BootServer } from './boot-server.ts';
import { failuresOf, together } from './failures.ts';
import { greetingAt } from './greeting.ts';
import { type Rack, requireBootPort } from './rack.ts';

/** Fails with all that would keep any of these hosts from being installed. Changes nothing. */
export async function requireInstallable(
  rack: Rack,
  hosts: MetalHost[],
  server: BootServer | undefined,
  task: Task,
): Promise<void> {
  if (hosts.length === 0) return;
  rack.requireOnline();
  task.progress("checking the hosts' BMCs");
  const checks = hosts.map((host) => checkHost(rack, host, task));
  const failures = await failuresOf([...checks, ...(server ? [server.check(hosts, task)] : [])], task);
  if (failures.length > 0)
    throw together(failures, 'hosts-not-ready', 'No host has been touched, as not all are ready:');
}

/** A spare that is out of order holds nothing up yet. */
export async function warnOfSpares(rack: Rack, task: Task): Promise<void> {
  const used = new Set(rack.nodes.map(({ name }) => name));
  const checks = rack.settings.hosts.filter(({ name }) => !used.has(name)).map((host) => checkHost(rack, host, task));
  for (const { message } of await failuresOf(checks, task))
    rack.warn(task, 'spare-unfit', `A spare could not be used as it is. ${message}`);
}

async function checkHost(rack: Rack, host: MetalHost, task: Task): Promise<void> {
  const { name, bootMACAddress } = host;
  for (const [other, { mac, installation }] of await rack.records.all()) {
    if (other === name || mac !== bootMACAddress || !installation) continue;
    throw new SlipwayError('host-taken', `${name} has the MAC address of ${other}, which is a node of this cluster.`, {
      kind: 'config',
      hint: `Remove ${other} from the cluster before its host takes another name.`,
    });
  }
  const [{ macs }] = await Promise.all([rack.hardware(host, task), checkNotTaken(rack, host, task)]);
  requireBootPort(host, macs);
}

function checkNotTaken(rack: Rack, { name, address, bmc }: MetalHost, task: Task): Promise<void> {
  return rack.checkOnce([name, address], async () => {
    const { clusterId = rack.cluster.id } = (await greetingAt(address, task)) ?? {};
    if (clusterId === rack.cluster.id) return;
    const message = `At ${address}, the address of ${name}, runs a host of the cluster ${clusterId}.`;
    // One with no BMC runs on, mark and all, after its cluster is deleted, and only its user can start the installer.
    if (!bmc) return rack.warn(task, 'host-taken', message);
    throw new SlipwayError('host-taken', message, {
      kind: 'infrastructure',
      hint: 'Delete that cluster, or its node. If that is gone already, turn the host off.',
    });
  });
}

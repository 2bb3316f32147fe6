import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { MetalHost } from '../../spec/baremetal.ts';
import { Switch } from './bmc/power.ts';
import { failuresOf, together } from './failures.ts';
import { greetingAt } from './greeting.ts';
import { type Rack, whereIs } from './rack.ts';

/** Takes back the installer's image and the boot override, if the record says that the BMC may have them. */
export async function disarm(rack: Rack, host: MetalHost, task: Task): Promise<void> {
  if (!(await rack.records.read(host.name))?.isArmed) return;
  await (await rack.provenBmc(host, task))?.bootNormally(task);
  await rack.records.update(host, { isArmed: false });
}

/** Leaves a host that the cluster has a record of powered off, and forgets it. Any other is not touched. */
async function release(rack: Rack, name: string, task: Task): Promise<void> {
  const [record, host] = [await rack.records.read(name), rack.find(name)];
  if (!record) return;
  const greeting = await greetingAt(rack.addressOf(name, record), task);
  const { clusterId = record.isMarked ? undefined : rack.cluster.id } = greeting ?? {};
  if (!host) {
    rack.warn(task, 'hosts-left', `${name} (MAC ${record.mac}) is no longer in the config, so it is not powered off.`);
  } else if (greeting && clusterId !== rack.cluster.id) {
    const other = clusterId ? `the cluster ${clusterId}` : 'a system that slipway did not install';
    rack.warn(task, 'hosts-left', `The address of ${name} now answers for ${other}, so it is left alone.`);
  } else await powerOff(rack, host, task);
  await rack.records.forget(name);
}

/** A host is often removed because it is dead, and its BMC with it. */
export async function releaseOrGiveUp(rack: Rack, name: string, task: Task): Promise<void> {
  rack.requireOnline();
  for (const { message } of await failuresOf([release(rack, name, task)], task)) {
    rack.warn(task, 'hosts-left', `${name} has left the cluster, but may still be on. ${message}`);
    await rack.records.forget(name);
  }
}

export async function releaseAll(rack: Rack, task: Task): Promise<void> {
  const names = [...(await rack.records.all()).keys()];
  if (names.length > 0) rack.requireOnline();
  await requireAllOff(
    names.map((name) => release(rack, name, task)),
    task,
  );
}

/**
 * For a cluster whose folder is lost: the hosts that still say that they are its own. A listed host may be a spare, or
 * have gone to another use since, so the rest are only named.
 */
export async function provenHosts(rack: Rack, task: Task): Promise<MetalHost[]> {
  rack.requireOnline();
  const { hosts } = rack.settings;
  const greetings = await Promise.all(hosts.map(({ address }) => greetingAt(address, task)));
  const proven = hosts.filter((_, index) => greetings[index]?.clusterId === rack.cluster.id);
  const others = hosts.filter((host) => !proven.includes(host)).map((host) => `\n  ${host.name} (${whereIs(host)})`);
  const message = `Without the cluster's folder, slipway knows its hosts only by their sshd's greeting at a static address. These gave none of ${rack.cluster.id}, and are left as they are:`;
  if (others.length > 0) rack.warn(task, 'hosts-left', message + others.join(''));
  return proven;
}

export async function releaseProven(rack: Rack, task: Task): Promise<void> {
  const hosts = await provenHosts(rack, task);
  await requireAllOff(
    hosts.map((host) => powerOff(rack, host, task)),
    task,
  );
  const names = hosts.map(({ name }) => name).join(', ');
  const message = `Without the cluster's folder slipway cannot log in, so the nodes and their keys are still on the disks of ${names}. Erase those before the hosts run again.`;
  if (names) rack.warn(task, 'hosts-left', message);
}

async function requireAllOff(work: Promise<void>[], task: Task): Promise<void> {
  const failures = await failuresOf(work, task);
  if (failures.length > 0)
    throw together(failures, 'hosts-left', 'Not all hosts could be powered off. The others are.');
}

async function powerOff(rack: Rack, host: MetalHost, task: Task): Promise<void> {
  try {
    const bmc = await rack.provenBmc(host, task);
    await disarm(rack, host, task);
    if (bmc) await new Switch(host.name, bmc).shutDown(task);
    else task.emit({ type: 'notice', message: `${host.name} has no BMC, so it stays on until you turn it off.` });
  } catch (error) {
    if (!(error instanceof SlipwayError && error.code === 'boot-mac-unknown')) throw error;
    rack.warn(task, 'hosts-left', `${error.message} That may be another server's, so nothing is powered off by it.`);
  }
}

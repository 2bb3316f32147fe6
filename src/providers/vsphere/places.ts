// Finds what a failure domain names, all of which is the user's.
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { someOf } from '../../base/words.ts';
import type { FailureDomain } from '../../spec/vsphere.ts';
import { findByPath, read, readAll, type WithRef } from './api/properties.ts';
import { count, entityName, flag, many, ref } from './api/shapes.ts';
import type { Soap } from './api/soap.ts';
import type { Data, Ref } from './api/xml.ts';
import { deviceList } from './devices.ts';
import type { Paths } from './paths.ts';

const templateShape = z.object({
  'config.template': flag.default(false),
  'config.vAppConfig': z.unknown().optional(),
  'config.hardware.device': deviceList,
  'summary.storage.committed': count.default(0),
});

export interface Place {
  paths: Paths;
  /** The one that the config names, or else the datacenter's, in which slipway makes one. */
  folder: Ref;
  pool: Ref;
  datastore: Ref;
  template: WithRef<typeof templateShape>;
  networks: { ref: Ref; path: string; backing: Data }[];
  /** Those to choose from, where vCenter does not choose, as it has no DRS. */
  hosts: Ref[];
}

const types = {
  datacenter: ['Datacenter'],
  'compute cluster': ['ClusterComputeResource', 'ComputeResource'],
  'resource pool': ['ResourcePool'],
  datastore: ['Datastore'],
  folder: ['Folder'],
  template: ['VirtualMachine'],
  network: ['Network', 'DistributedVirtualPortgroup', 'OpaqueNetwork'],
};

export function lacking(server: string, faults: readonly string[]): SlipwayError {
  return new SlipwayError('cloud-lacks', `In the vCenter ${server}:\n${faults.map((one) => `  ${one}`).join('\n')}`, {
    kind: 'infrastructure',
    hint: 'Correct the config, or ask its administrator. vCenter hides what the user may not read: "slipway create permissions-policy" prints the roles to grant.',
  });
}

/** Gives all that is wrong, if anything is. */
export async function findPlace(
  soap: Soap,
  domain: FailureDomain,
  paths: Paths,
  task: Task,
): Promise<Place | string[]> {
  const faults: string[] = [];
  const find = async (kind: keyof typeof types, path: string, more = ''): Promise<Ref | undefined> => {
    const found = await findByPath(soap, path, task);
    if (found && types[kind].includes(found.type)) return found;
    const other = found?.type === 'StoragePod' ? 'datastore cluster' : found?.type;
    faults.push(other ? `${path} is a ${other}, not a ${kind}.` : `There is no ${kind} ${path}.${more}`);
    return undefined;
  };
  if (!(await find('datacenter', paths.datacenter))) return faults;
  const [cluster, folder, datastore, template] = await Promise.all([
    find('compute cluster', paths.computeCluster),
    find('folder', domain.folder ? paths.folder : paths.vmFolder),
    find('datastore', paths.datastore),
    find('template', paths.template),
  ]);
  if (!cluster) return faults.sort();
  const compute = await readCompute(soap, cluster, paths.computeCluster, task);
  const pool = domain.resourcePool ? await find('resource pool', paths.resourcePool) : compute.resourcePool;
  const hosts = compute.usableHosts.filter((host) => !datastore || isAmong(host.datastore, datastore));
  if (compute.usableHosts.length === 0)
    faults.push(`No host of ${paths.computeCluster} is connected and out of maintenance.`);
  else if (hosts.length === 0)
    faults.push(`No usable host of ${paths.computeCluster} has the datastore ${paths.datastore}.`);

  const networks: Place['networks'] = [];
  const offered =
    compute.networks.length > 0 ? ` The compute cluster has ${someOf(compute.networks.map(({ name }) => name))}.` : '';
  for (const [index, path] of paths.networks.entries()) {
    // A port group is known by its name, whichever folder its switch is in.
    const [named, another] = compute.networks.filter(({ name }) => name === domain.networks[index]);
    const found = named && !another ? named.ref : await find('network', path, offered);
    if (found) networks.push({ ref: found, path, backing: await backingOf(soap, found, path, task) });
  }
  if (!folder || !datastore || !template || !pool || faults.length > 0) return faults.sort();
  const wired = hosts.filter((host) => networks.every((network) => isAmong(host.network, network.ref)));
  return {
    ...{ paths, folder, pool, datastore, networks },
    template: await read(soap, `read the template ${paths.template}`, template, templateShape, task),
    hosts: compute.choosesHost ? [] : (wired.length > 0 ? wired : hosts).map((host) => host.ref),
  };
}

const isAmong = (all: readonly Ref[], one: Ref): boolean => all.some(({ value }) => value === one.value);

const computeShape = z.object({
  resourcePool: ref,
  host: many(ref),
  network: many(ref),
  configurationEx: z.object({ drsConfig: z.object({ enabled: flag }) }).catch({ drsConfig: { enabled: false } }),
});
const hostShape = z.object({
  'runtime.connectionState': z.string().optional(),
  'runtime.inMaintenanceMode': flag.optional(),
  datastore: many(ref),
  network: many(ref),
});
const nameShape = z.object({ name: entityName.default('') });

interface Compute {
  resourcePool: Ref;
  networks: WithRef<typeof nameShape>[];
  usableHosts: WithRef<typeof hostShape>[];
  choosesHost: boolean;
}

async function readCompute(soap: Soap, cluster: Ref, path: string, task: Task): Promise<Compute> {
  const what = `read the compute cluster ${path}`;
  const { resourcePool, host, network, configurationEx } = await read(soap, what, cluster, computeShape, task);
  const [hosts, networks] = await Promise.all([
    readAll(soap, { what, type: 'HostSystem', shape: hostShape }, host, task),
    readAll(soap, { what, type: 'Network', shape: nameShape }, network, task),
  ]);
  const usable = hosts.filter(
    (one) => one['runtime.connectionState'] === 'connected' && !one['runtime.inMaintenanceMode'],
  );
  return {
    resourcePool,
    networks: networks.filter(({ name }) => name),
    usableHosts: usable.sort((a, b) => a.ref.value.localeCompare(b.ref.value)),
    choosesHost: configurationEx.drsConfig.enabled,
  };
}

async function backingOf(soap: Soap, network: Ref, path: string, task: Task): Promise<Data> {
  const what = `read the network ${path}`;
  if (network.type === 'DistributedVirtualPortgroup') {
    const shape = z.object({ key: z.string(), 'config.distributedVirtualSwitch': ref });
    const group = await read(soap, what, network, shape, task);
    const owner = group['config.distributedVirtualSwitch'];
    const { uuid } = await read(soap, `read the switch of ${path}`, owner, z.object({ uuid: z.string() }), task);
    return {
      $type: 'VirtualEthernetCardDistributedVirtualPortBackingInfo',
      port: { switchUuid: uuid, portgroupKey: group.key },
    };
  }
  if (network.type === 'OpaqueNetwork') {
    const shape = z.object({ summary: z.object({ opaqueNetworkId: z.string(), opaqueNetworkType: z.string() }) });
    return {
      $type: 'VirtualEthernetCardOpaqueNetworkBackingInfo',
      ...(await read(soap, what, network, shape, task)).summary,
    };
  }
  const { name } = await read(soap, what, network, nameShape, task);
  return { $type: 'VirtualEthernetCardNetworkBackingInfo', deviceName: name, network };
}

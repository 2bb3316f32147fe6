import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { linkOrCopy } from '../../base/files.ts';
import { findProgram } from '../../base/programs.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { CloudMachines } from '../cloud-machines.ts';
import { hostProfileIn } from '../host-profile.ts';
import { type ClusterOnHost, type Provider, programsIn } from '../provider.ts';
import { clientMissing } from '../ssh/failures.ts';
import { tunnel } from '../ssh/tunnel.ts';
import { assumedTraits } from '../survey.ts';
import type { Platform } from './platform.ts';
import { architectureOf, Site } from './site.ts';

/** The provider for any cloud. Its platform is opened only by what needs it, as a cloud's libraries are slow to load. */
export function cloudProvider(cluster: ClusterOnHost, open: (spec: ClusterSpec) => Promise<Platform>): Provider {
  const { folder, settings, spec } = cluster;
  let opened: Promise<Site> | undefined;
  const site = (): Promise<Site> => {
    if (!spec) throw new SlipwayError('no-cluster', 'A cloud can be asked only about a cluster whose folder is there.');
    opened ??= open(spec).then((platform) => new Site(cluster, spec, platform));
    return opened;
  };
  const platform = async (): Promise<Platform> => (await site()).platform;
  const ifUsed = async (): Promise<Platform | undefined> =>
    (await (await site()).mayExist()) ? platform() : undefined;
  const hostProgram = (program: string, version: string): string => join(programsIn(folder), version, 'bin', program);
  const nothing = async (): Promise<void> => {};

  const cloud: CloudMachines = {
    whereabouts: async () => (await platform()).whereabouts(),
    planned: () => site().then(({ spec, platform }) => ({ ...spec, addresses: platform.plannedAddresses() })),
    plan: async (task) => (await (await platform()).plan(task)).filter(({ kind }) => kind !== 'machine'),
    drift: async (task) => (await site()).drift(task),
    mend: async (drift, task) => (await site()).mend(drift, task),
    policy: async () => (await platform()).policy?.(),
    dnsRecords: async () => (spec?.addresses && (await platform()).dnsRecords?.(spec.addresses)) ?? [],
    template: async (pools, task) => (await site()).template(pools, task),
    makeNetwork: async (task) => (await site()).makeNetwork(task),
    makeMachines: async (pools, task) => (await site()).makeMachines(pools, task),
    pools: async (task) => (await platform()).selfScaling?.list(task) ?? [],
    ensurePool: async (name, config, capacity, task) => (await site()).ensurePool(name, config, capacity, task),
    removePool: async (name, task) => (await platform()).removePool(name, task),
    owned: async (task) => (await ifUsed())?.owned(task) ?? [],
    volumes: async (task) => (await ifUsed())?.volumes?.(task) ?? [],
  };
  const throughControlPlane: Provider['dial'] = (host, port) =>
    tunnel(async (signal) => (await site()).hosts.anyControlPlane(signal), host, port);
  return {
    cloud,
    async checkHost(): Promise<void> {
      for (const program of ['ssh', 'ssh-keygen'])
        if (!(await findProgram(program, settings.env))) throw clientMissing();
    },
    settle: async (task) => ({ ...(await site()).spec, addresses: await (await platform()).settle(task) }),
    target: async () => ({ architecture: architectureOf(spec) }),
    machineTraits: async () => (await hostProfileIn(folder).read())?.traits ?? assumedTraits,
    reserve: async () => 0,
    releaseReserved: nothing,
    async observe(task): ReturnType<Provider['observe']> {
      const machines = await (await platform()).machines(task);
      const those = (running: boolean): string[] =>
        machines.flatMap((one) => (one.running === running ? one.name : []));
      return { runningMachines: those(true), stoppedMachines: those(false), portsPublished: true };
    },
    ensurePrograms: (release) => linkOrCopy(release.kubectl, hostProgram('kubectl', release.version)),
    // Each machine sees to what it needs.
    ensureNetwork: nothing,
    ensurePorts: async () => [],
    ensureMachine: async ({ name }, _network, task) => (await site()).ensureMachine(name, task),
    async machine(name, signal): ReturnType<Provider['machine']> {
      const found = await site();
      return (await found.hosts.connect(found.node(name), signal)).machine(name);
    },
    instance: async (instance, signal) => (await site()).hosts.enter(instance, signal),
    hostProgram,
    // The user's SSH config may know a way to a private cluster.
    ...(spec?.addresses && !spec.addresses.public && { dial: throughControlPlane }),
    removeMachine: async (name, task) => (await site()).removeMachine(name, task),
    rebootMachine: async (name, task) => (await site()).reboot(name, task),
    requireReachable: async (task) => void (await (await ifUsed())?.machines(task)),
    async destroy(task, keeps): Promise<void> {
      if (spec) return (await ifUsed())?.destroy(task, keeps);
      const message = `The folder of ${cluster.name} was gone, and with it where the cluster is. Its resources are left; their tags name ${cluster.id}.`;
      task.emit({ type: 'warning', code: 'machines-left', message });
    },
  };
}

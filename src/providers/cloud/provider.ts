import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { linkOrCopy } from '../../base/files.ts';
import { findProgram } from '../../base/programs.ts';
import { premisesOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { CloudMachines, Hardware } from '../cloud-machines.ts';
import { hostProfileIn } from '../host-profile.ts';
import { type ClusterOnHost, type Provider, programsIn } from '../provider.ts';
import { clientMissing } from '../ssh/failures.ts';
import { tunnel } from '../ssh/tunnel.ts';
import { assumedTraits } from '../survey.ts';
import { InUse } from './in-use.ts';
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
  const inUse = new InUse(async () => (await opened)?.platform.close?.());
  const using = <T>(work: (site: Site) => T | Promise<T>): Promise<T> => inUse.during(async () => work(await site()));
  const ifUsed = <T>(work: (platform: Platform) => Promise<T> | undefined): Promise<T | undefined> =>
    using(async (site) => ((await site.mayExist()) ? work(site.platform) : undefined));
  const hostProgram = (program: string, version: string): string => join(programsIn(folder), version, 'bin', program);
  const nothing = async (): Promise<void> => {};

  const hardware: Hardware = {
    bootLimitMs: async () => (await site()).platform.bootLimitMs,
    erasures: (names, options, task) => using(({ platform }) => platform.erasures?.(names, options, task) ?? []),
    boot: (names, limitMs, task) => using((site) => site.bootMachines(names, limitMs, task)),
    withAddresses: async (other) => (await site()).leases.addTo(other),
    toClear: async () => (await site()).toClear(),
  };
  const isOwn = spec !== undefined && premisesOf(spec) !== undefined;
  const cloud: CloudMachines = {
    ...(isOwn && { hardware }),
    whereabouts: () => using(({ platform }) => platform.whereabouts()),
    planned: () => using((site) => site.placed(site.platform.plannedAddresses())),
    plan: (task) => using(async ({ platform }) => (await platform.plan(task)).filter(({ kind }) => kind !== 'machine')),
    drift: (task) => using((site) => site.drift(task)),
    mend: (drift, task) => using((site) => site.mend(drift, task)),
    policy: () => using(({ platform }) => platform.policy?.()),
    dnsRecords: async () => (spec?.addresses && (await site()).platform.dnsRecords?.(spec.addresses)) ?? [],
    template: (pools, task) => using((site) => site.template(pools, task)),
    makeNetwork: (task) => using((site) => site.makeNetwork(task)),
    makeMachines: (pools, task) => using((site) => site.makeMachines(pools, task)),
    pools: (task) => using(({ platform }) => platform.selfScaling?.list(task) ?? []),
    ensurePool: (name, config, capacity, task) => using((site) => site.ensurePool(name, config, capacity, task)),
    removePool: (name, task) => using(({ platform }) => platform.removePool(name, task)),
    owned: async (task) => (await ifUsed((platform) => platform.owned(task))) ?? [],
    volumes: async (task) => (await ifUsed((platform) => platform.volumes?.(task))) ?? [],
  };
  const throughControlPlane: Provider['dial'] = (host, port) =>
    tunnel((signal) => using(({ hosts }) => hosts.anyControlPlane(signal)), host, port);
  return {
    cloud,
    async checkHost(): Promise<void> {
      for (const program of ['ssh', 'ssh-keygen'])
        if (!(await findProgram(program, settings.env))) throw clientMissing();
    },
    settle: (task) => using(async (site) => site.placed(await site.platform.settle(task))),
    target: async () => ({ architecture: architectureOf(spec) }),
    machineTraits: async () => (await hostProfileIn(folder).read())?.traits ?? assumedTraits,
    reserve: async () => 0,
    releaseReserved: nothing,
    async observe(task): ReturnType<Provider['observe']> {
      const machines = await using(({ platform }) => platform.machines(task));
      const those = (running: boolean): string[] =>
        machines.flatMap((one) => (one.running === running ? one.name : []));
      return { runningMachines: those(true), stoppedMachines: those(false), portsPublished: true };
    },
    ensurePrograms: (release) => linkOrCopy(release.kubectl, hostProgram('kubectl', release.version)),
    // Each machine sees to what it needs.
    ensureNetwork: nothing,
    ensurePorts: async () => [],
    ensureMachine: ({ name }, _network, task) => using((site) => site.ensureMachine(name, task)),
    machine: (name, signal) => using(async (site) => (await site.hosts.connect(site.node(name), signal)).machine(name)),
    instance: (instance, signal) => using(({ hosts }) => hosts.enter(instance, signal)),
    hostProgram,
    // The user's SSH config may know a way to a private cluster.
    ...(spec?.addresses && !spec.addresses.public && { dial: throughControlPlane }),
    ...(isOwn && { evidence: async (task) => (await ifUsed((platform) => platform.evidence?.(task))) ?? {} }),
    removeMachine: (name, task) => using((site) => site.removeMachine(name, task)),
    rebootMachine: (name, task) => using((site) => site.reboot(name, task)),
    requireReachable: async (task) => void (await ifUsed((platform) => platform.machines(task))),
    async destroy(task, keeps): Promise<void> {
      if (spec) return ifUsed((platform) => platform.destroy(task, keeps));
      const message = `The folder of ${cluster.name} was gone, and with it where the cluster is. Its resources are left; their tags name ${cluster.id}.`;
      task.emit({ type: 'warning', code: 'machines-left', message });
    },
  };
}

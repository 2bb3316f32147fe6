import { join } from 'node:path';
import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { ClusterSpec } from '../../../spec/spec.ts';
import { type Resource, volumeIn } from '../../cloud-machines.ts';
import type { ClusterOnHost } from '../../provider.ts';
import { type FirstBoot, noBoot, type Platform } from '../platform.ts';
import { offlineChanges } from './compare.ts';
import type { CloudDescription } from './description.ts';
import { Graph } from './graph.ts';
import { actionsOf, type Call, type Found, type Made, type Wanted } from './kind.ts';
import type { Owned } from './removal.ts';
import { persist } from './retry.ts';

/** The platform of a cloud whose machines are all single ones, and which is no more than its description. */
export function graphPlatform<Api>(cluster: ClusterOnHost, spec: ClusterSpec, cloud: CloudDescription<Api>): Platform {
  const { kinds, machineKind, lagMs, pause } = cloud;
  let connected: Promise<Graph<Api>> | undefined;
  const graph = (task: Task): Promise<Graph<Api>> => {
    const troubleOf = cloud.troubleOf.bind(cloud);
    connected ??= persist(cloud, task, () => cloud.connect(task)).then(
      (api) => new Graph({ api, kinds, lagMs, troubleOf, pause }, join(cluster.folder, 'making')),
      (error: unknown) => {
        connected = undefined;
        throw error;
      },
    );
    return connected;
  };
  const ask = async <T>(task: Task, work: (call: Call<Api>) => Promise<T>): Promise<T> => {
    const { api } = (await graph(task)).reader.cloud;
    return persist(cloud, task, () => work({ api, task }));
  };
  const apply = async (boot: FirstBoot, isTarget: (one: Wanted<Api>) => boolean, task: Task): Promise<Made> =>
    (await graph(task)).apply(await ask(task, (call) => cloud.wanted(spec, boot, call)), isTarget, task);
  const machines = async (task: Task): Promise<Found[]> =>
    (await (await graph(task)).reader.list(machineKind, task)).filter(({ whose }) => whose === 'ours');
  const machine = async (name: string, task: Task): Promise<Found> =>
    (await machines(task)).find((one) => one.name === name) ?? Promise.reject(noMachine(name));
  const volumeKinds = kinds.filter(({ holdsVolumes }) => holdsVolumes);
  const asResource = ({ kind, name, id, whose }: Owned): Resource => {
    const isVolume = whose === 'controllers' && volumeKinds.some((one) => one.name === kind);
    return { kind, name, ...(isVolume && { volume: volumeIn(id) }) };
  };
  const [sight, met] = [cloud.sight?.bind(cloud), cloud.met?.bind(cloud)];

  return {
    user: cloud.user,
    guest: async () => ({ authorities: '', commands: [], login: cloud.user, appended: cloud.appended }),
    ...(cloud.sshAddress && { sshAddress: cloud.sshAddress.bind(cloud) }),
    ...(cloud.bootLimitMs && { bootLimitMs: cloud.bootLimitMs }),
    ...(sight && { sight: (name, task) => ask(task, (call) => sight(name, call)) }),
    ...(met && { met: (name, task) => ask(task, (call) => met(name, call)) }),
    evidence: async (task) => (cloud.evidence && (await ask(task, async (call) => cloud.evidence?.(call)))) ?? {},
    async close(): Promise<void> {
      if (!cloud.close) return;
      const open = connected;
      connected = undefined;
      const api = (await open?.catch(() => undefined))?.reader.cloud.api;
      if (api) await cloud.close(api);
    },
    etcdDevice: (node) => cloud.etcdDevice?.(node),
    whereabouts: () => cloud.whereabouts(),
    plannedAddresses: () => cloud.plannedAddresses(),
    dnsRecords: (addresses) => cloud.dnsRecords?.(addresses) ?? [],
    policy: () => cloud.policy(actionsOf(kinds, cloud.otherActions)),
    settle: (task) => ask(task, (call) => cloud.settle(call)),
    async plan(task): ReturnType<Platform['plan']> {
      const planned = { ...spec, addresses: cloud.plannedAddresses() };
      return cluster.settings.offline
        ? offlineChanges(await cloud.wanted(planned, noBoot))
        : await (await graph(task)).compare(await ask(task, (call) => cloud.wanted(planned, noBoot, call)), task);
    },
    async ensureShared(task): ReturnType<Platform['ensureShared']> {
      const made = await apply(noBoot, (one) => !one.machine, task);
      return ask(task, (call) => cloud.addresses({ ...call, made }));
    },
    hasMachine: async (name, task) => (await machines(task)).some((one) => one.name === name),
    async ensureMachine(name, boot, task): ReturnType<Platform['ensureMachine']> {
      const made = await apply(boot, (one) => one.machine === name, task);
      await ask(task, async (call) => cloud.afterMachine?.(name, { ...call, made }));
      return machineKind.providerId ? { providerId: machineKind.providerId(made.get(machineKind, name)) } : {};
    },
    machines: async (task) =>
      (await machines(task)).map((one) => ({ name: one.name, running: machineKind.isRunning(one) })),
    async restart(name, task): Promise<void> {
      const found = await machine(name, task);
      await ask(task, (call) => machineKind.restart(found, call));
    },
    async removeMachine(name, task): Promise<void> {
      await (await graph(task)).removeParts((found) => found.machine === name, task);
      await ask(task, async (call) => cloud.afterRemoval?.(name, call));
    },
    removePool: async (name, task) => void (await (await graph(task)).removeParts(({ pool }) => pool === name, task)),
    owned: async (task) => (await (await graph(task)).owned(task)).map(asResource),
    async volumes(task): Promise<Resource[]> {
      const found = await (await graph(task)).owned(task, volumeKinds);
      return found.map(asResource).filter(({ volume }) => volume);
    },
    async destroy(task, keeps): Promise<void> {
      await (await graph(task)).destroy(task, (found, kind) => {
        const { volume } = asResource({ ...found, kind: kind.name });
        return volume !== undefined && keeps?.(volume) === true;
      });
    },
  };
}

export function noMachine(name: string, where = 'the cloud'): SlipwayError {
  return new SlipwayError('machine-missing', `The cluster has no machine ${name} in ${where}.`, {
    kind: 'infrastructure',
    hint: 'If it was deleted there, "slipway apply" makes it again.',
  });
}

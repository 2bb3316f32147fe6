import { join } from 'node:path';
import type { Task } from '../../base/events.ts';
import { namedNodes } from '../../spec/cloud.ts';
import type { CloudAddresses, ClusterSpec } from '../../spec/spec.ts';
import { hasZones, type VspherePlacement, vCentersOf, vsphereOf, vspherePlacement } from '../../spec/vsphere.ts';
import type { CloudDescription } from '../cloud/graph/description.ts';
import { Intents } from '../cloud/graph/intents.ts';
import { actionsOf } from '../cloud/graph/kind.ts';
import { graphPlatform, noMachine } from '../cloud/graph/platform.ts';
import { notOurs } from '../cloud/graph/reader.ts';
import type { Pause } from '../cloud/graph/retry.ts';
import type { Platform, Sighting } from '../cloud/platform.ts';
import type { ClusterOnHost } from '../provider.ts';
import { troubleOf } from './api/faults.ts';
import { awaitClones } from './api/tasks.ts';
import { closeVCenters, openVCenters, type VCenters, type VsphereCall } from './api/vcenter.ts';
import { checkVCenter, requireSight } from './checks.ts';
import { sightingOf, userDataKey, withoutUserData } from './guest.ts';
import { Handle } from './kinds/handle.ts';
import { Kinds } from './kinds/kinds.ts';
import { otherActions, policyOf } from './policy.ts';
import { settingOf, settings, summaryOf } from './vm.ts';

export function openPlatform(cluster: ClusterOnHost, spec: ClusterSpec, pause?: Pause): Platform {
  const description = describe(cluster, spec, pause);
  const platform = graphPlatform(cluster, spec, description);
  /** A removal would miss the machine of a clone that a killed run has left under way. */
  const awaitKilledRun = async (task: Task): Promise<void> => {
    if (!cluster.isFolderLost && !(await new Intents(join(cluster.folder, 'making')).latest())) return;
    for (const { soap } of (await description.connect(task)).values()) await awaitClones(soap, task);
  };
  return {
    ...platform,
    removeMachine: (name, task) => awaitKilledRun(task).then(() => platform.removeMachine(name, task)),
    async destroy(task, keeps): Promise<void> {
      await awaitKilledRun(task);
      if ((await platform.machines(task)).length === 0)
        for (const vCenter of (await description.connect(task)).values()) await requireSight(vCenter, cluster.id, task);
      await platform.destroy(task, keeps);
    },
  };
}

function describe(cluster: ClusterOnHost, spec: ClusterSpec, pause?: Pause): CloudDescription<VCenters> {
  const all = vCentersOf(spec);
  // Kept over a `close`, so that a refused password is not tried again.
  let vCenters: VCenters | undefined;
  const kinds = new Kinds(cluster.id, all);
  const placements = (): (VspherePlacement & { name: string })[] =>
    namedNodes(spec).map((node) => ({ name: node.name, ...vspherePlacement(spec, node) }));

  /** A machine keeps the address that it has. */
  const addresses = (): CloudAddresses => {
    const fixed = placements().flatMap(({ name, address }) => (address ? [[name, address]] : []));
    return { nodes: { ...Object.fromEntries(fixed), ...spec.addresses?.nodes } };
  };
  const handle = async (name: string, { api, task }: VsphereCall): Promise<Handle> => {
    for (const vCenter of api.values()) {
      const vm = await kinds.inventory.vm(vCenter, name, task);
      if (vm) return new Handle(vCenter.soap, vm, task);
    }
    throw noMachine(name, 'vCenter');
  };

  return {
    user: vsphereOf(spec).adminUser,
    kinds: kinds.all,
    machineKind: kinds.machine,
    lagMs: 0,
    bootLimitMs: 3_600_000,
    troubleOf,
    pause,
    otherActions: otherActions(vsphereOf(spec)),
    policy: (actions) => policyOf(spec.name, all, actions),
    whereabouts: () => ({ location: all.map(({ server }) => server).join(', ') }),
    plannedAddresses: addresses,
    addresses: async () => addresses(),
    wanted: async (known, boot) => kinds.wanted(known, boot),
    async connect(): Promise<VCenters> {
      vCenters ??= openVCenters(spec, cluster.settings, pause);
      return vCenters;
    },
    close: closeVCenters,

    async settle({ api, task }): Promise<CloudAddresses> {
      const nodes = placements();
      const names = nodes.map(({ name }) => name);
      const made = new Set<string>();
      for (const vCenter of api.values()) {
        for (const { name, whose } of await kinds.inventory.named(vCenter, names, task)) {
          if (whose !== 'ours') throw notOurs({ kind: kinds.machine, name });
          made.add(name);
        }
      }
      for (const vCenter of api.values()) {
        const domains = vCenter.settings.failureDomains.map(({ name }) => name);
        const missing = nodes.filter(
          ({ name, failureDomain }) => !made.has(name) && domains.includes(failureDomain.name),
        );
        const needs = { clusterId: cluster.id, missing, actions: actionsOf(kinds.all), hasZones: hasZones(spec) };
        await checkVCenter(vCenter, needs, task);
      }
      return addresses();
    },
    sight: async (name, call): Promise<Sighting> =>
      sightingOf((await handle(name, call)).vm, spec.networking, addresses().nodes[name]),
    async evidence(call): Promise<Record<string, string>> {
      const machines = await kinds.machine.list(call);
      return {
        'machines.json': JSON.stringify(
          machines.map(({ id, state }) => ({ id, ...summaryOf(state.vm) })),
          null,
          2,
        ),
      };
    },
    async met(name, call): Promise<void> {
      const machine = await handle(name, call);
      if (settingOf(machine.vm, userDataKey))
        await machine.reconfigure('take the used boot data from', { extraConfig: settings(withoutUserData) });
    },
  };
}

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { gcpMachine } from '../../spec/gcp.ts';
import type { CloudAddresses, ClusterSpec } from '../../spec/spec.ts';
import type { CloudDescription } from '../cloud/graph/description.ts';
import { actionsOf, type Found, type Wanted } from '../cloud/graph/kind.ts';
import { graphPlatform } from '../cloud/graph/platform.ts';
import type { Pause } from '../cloud/graph/retry.ts';
import { noBoot, type Platform } from '../cloud/platform.ts';
import type { ClusterOnHost } from '../provider.ts';
import { plannedAddresses, recordsToMake, settledAddresses } from './addresses.ts';
import type { Google, GoogleCall } from './api/client.ts';
import type { Resource } from './api/compute.ts';
import { troubleOf } from './api/errors.ts';
import { type Region, readRegion } from './catalogue.ts';
import { checkActions, checkPermissions, checkResources } from './checks.ts';
import { accountOf } from './instance.ts';
import { balancerName, type Side } from './kinds/balancers.ts';
import { allOf, kindsOf } from './kinds/kinds.ts';
import { assumedOf, layoutOf, type Seen } from './layout.ts';
import { lastPart, Place } from './place.ts';
import { wantedOf } from './wanted.ts';

const operationActions = ['global', 'region', 'zone'].map((scope) => `compute.${scope}Operations.get`);

export function openPlatform(cluster: ClusterOnHost, spec: ClusterSpec, pause?: Pause): Platform {
  return graphPlatform(cluster, spec, describe(cluster, spec, pause));
}

export const publicAddressFormat = new StoredFormat(1, z.object({ address: z.ipv4() }));

function describe(cluster: ClusterOnHost, spec: ClusterSpec, pause?: Pause): CloudDescription<Google> {
  const place = new Place(cluster.id, spec);
  const { gcp } = place;
  const kinds = kindsOf(place, spec, cluster.folder);
  const otherActions = [...operationActions, ...checkActions(place, spec)];
  /** A control plane's own public address, kept so that a login asks the cloud nothing. */
  const addressFile = (machine: string): StoredFile<{ address: string }> =>
    publicAddressFormat.fileAt(
      join(cluster.folder, 'public-addresses', `${machine}.json`),
      `Write {"format": 1, "address": "..."} into it, with the external address of ${machine}.`,
    );
  let region: Region | undefined;

  return {
    user: gcp.adminUser,
    // Google's guest agent would replace the host key by which slipway knows a new machine.
    appended: { '/etc/default/instance_configs.cfg': '\n[InstanceSetup]\nset_host_keys = false\n' },
    kinds: allOf(kinds),
    machineKind: kinds.machine,
    lagMs: 10_000,
    troubleOf,
    pause,
    otherActions,
    policy: (actions) => ({
      title: `slipway for ${spec.name}`,
      description: `What slipway needs to create, change and delete the cluster ${spec.name}.`,
      stage: 'GA',
      includedPermissions: [...actions],
    }),
    whereabouts: () => ({ location: gcp.region, account: gcp.project }),
    plannedAddresses: () => plannedAddresses(place, spec),
    dnsRecords: (addresses) => recordsToMake(place, addresses),
    sshAddress: async ({ name }) => ({ address: (await addressFile(name).read())?.address, port: 22 }),
    connect: async (task) =>
      (await import('./api/connect.ts')).connect(gcp.serviceEndpoints, cluster.settings, task, pause),

    async wanted(known, boot, call): Promise<Wanted<Google>[]> {
      if (call) region ??= await readRegion(place, call);
      const seen = call && region ? seenIn(region, await kinds.machine.list(call)) : assumedOf(place);
      return wantedOf(place, kinds, known, layoutOf(place, known, seen), boot);
    },
    async settle(call): Promise<CloudAddresses> {
      // Whoever only adds a machine later may have fewer rights.
      if (!spec.addresses) await checkPermissions(place, actionsOf(allOf(kinds), otherActions), call);
      region = await readRegion(place, call);
      const instances = await kinds.machine.list(call);
      const states = instances.map(({ state }) => state);
      const settled = { ...spec, addresses: await settledAddresses(place, spec, states, call) };
      const nodes = layoutOf(place, settled, seenIn(region, instances));
      const wanted = wantedOf(place, kinds, settled, nodes, noBoot);
      await checkResources(place, spec, { region, instances, nodes, wanted }, call);
      if (place.isSharedVpc && !spec.addresses) tellOfHostRoles(place, spec, call);
      return settled.addresses;
    },
    async addresses({ made }): Promise<CloudAddresses> {
      const at = (side: Side): string | undefined => made.get(kinds.address, balancerName(place, side)).state.address;
      const outside = place.isPublished
        ? { name: gcp.names?.api ?? at('external'), address: at('external') }
        : undefined;
      return { ...plannedAddresses(place, spec), api: at('internal'), public: outside };
    },
    async afterMachine(name, { made }): Promise<void> {
      const address = made.get(kinds.machine, name).state.networkInterfaces?.[0]?.accessConfigs?.[0]?.natIP;
      if (address) await addressFile(name).write({ address });
    },
    afterRemoval: (name) => rm(addressFile(name).path, { force: true }),
  };
}

function seenIn({ zones }: Region, instances: readonly Found<Resource>[]): Seen {
  const ours = instances.filter(({ whose }) => whose === 'ours');
  return { zones, machineZones: new Map(ours.map(({ name, state }) => [name, lastPart(state.zone ?? '')])) };
}

/** The host project is borrowed, so its IAM policy is not slipway's to change. */
function tellOfHostRoles(place: Place, spec: ClusterSpec, { task }: GoogleCall): void {
  const account = accountOf(place, { role: 'control-plane', machine: gcpMachine(spec.controlPlane) });
  const message = `For Services to get balancers, ${account} needs roles/compute.networkUser and roles/compute.securityAdmin in ${place.hostProject}.`;
  task.emit({ type: 'notice', message });
}

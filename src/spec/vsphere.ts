import type * as z from 'zod';
import { vsphereSchemas } from './formats/vsphere.ts';
import { type StaticNetwork, withoutPrefix } from './host-network.ts';
import type { NodeSpec } from './nodes.ts';
import { hostFor, type Login, nodeAddressAmong, readLogin } from './premises.ts';
import type { ClusterSpec, NodeGroup } from './spec.ts';

type Schemas = ReturnType<typeof vsphereSchemas>;

export type WrittenVsphere = z.output<Schemas['settings']>;

/**
 * The datacenter is its path, as in `/dc`. Any other place is a whole path, as in `/dc/host/cluster`, or else is
 * relative to the datacenter's folder of that kind (a resource pool: to the compute cluster's own).
 */
export type FailureDomain = Omit<WrittenVsphere['failureDomains'][number], 'server' | 'template'> & {
  server: string;
  template: string;
};

/** What `provider.vsphere` says of a cluster whose machines slipway makes. The fields are described in the schema. */
export type VsphereSettings = Omit<WrittenVsphere, 'server' | 'template' | 'failureDomains'> & {
  server: string;
  failureDomains: FailureDomain[];
};

export type VsphereMachine = z.output<Schemas['machine']> & { coresPerSocket: number };

/** Where one node's VM is made, and how. */
export interface VspherePlacement {
  failureDomain: FailureDomain;
  machine: VsphereMachine;
  /** For its first network card. Absent with DHCP. */
  network: StaticNetwork | undefined;
  /** The node's IPv4 address, unless DHCP gives that. */
  address: string | undefined;
}

export function writtenVsphere({ provider }: Pick<ClusterSpec, 'provider'>): WrittenVsphere {
  return vsphereSchemas().settings.parse(typeof provider === 'string' ? {} : (provider.vsphere ?? {}));
}

/** Only for a spec whose machines are made on vSphere. A template is empty only in a plan, for a config with none. */
export function vsphereOf(spec: Pick<ClusterSpec, 'provider'>): VsphereSettings {
  const { server = '', template = '', ...settings } = writtenVsphere(spec);
  const failureDomains = settings.failureDomains.map((domain) => ({
    ...domain,
    server: domain.server ?? server,
    datacenter: domain.datacenter.replace(/^\/?/, '/'),
    template: domain.template ?? template,
  }));
  return { ...settings, server, failureDomains };
}

/** The settings as each vCenter that is used sees them: with its own login, and only its own failure domains. */
export function vCentersOf(spec: Pick<ClusterSpec, 'provider'>): VsphereSettings[] {
  const settings = vsphereOf(spec);
  const { user, password, passwordFile, passwordVariable, caFile, thumbprint, ...shared } = settings;
  return [settings, ...settings.otherVCenters.map((other) => ({ ...shared, ...other }))]
    .map((one) => ({ ...one, failureDomains: one.failureDomains.filter(({ server }) => server === one.server) }))
    .filter(({ failureDomains }) => failureDomains.length > 0);
}

/** Whether nodes and volumes get regions and zones, from the tags that the failure domains name. */
export function hasZones(spec: Pick<ClusterSpec, 'provider'>): boolean {
  const { failureDomains } = writtenVsphere(spec);
  return failureDomains.length > 1 && failureDomains.every(({ region, zone }) => region && zone);
}

export function vsphereMachine(group: Pick<NodeGroup, 'machine'>): VsphereMachine {
  const machine = vsphereSchemas().machine.parse(group.machine ?? {});
  return { ...machine, coresPerSocket: machine.coresPerSocket ?? machine.cpus };
}

/** A group's nodes take its zones in turn, unless a node's entry of `hosts` names one. */
export function vspherePlacement(
  spec: Pick<ClusterSpec, 'provider' | 'networking'>,
  node: Pick<NodeSpec, 'name' | 'pool' | 'index' | 'group'>,
): VspherePlacement {
  const { failureDomains, hosts } = vsphereOf(spec);
  const machine = vsphereMachine(node.group);
  const host = hostFor(hosts, node);
  const zones = machine.zones.length > 0 ? machine.zones : failureDomains.map(({ name }) => name);
  const wanted = host?.failureDomain ?? zones[node.index % zones.length];
  const failureDomain = failureDomains.find(({ name }) => name === wanted);
  if (!failureDomain) throw new RangeError(`no failure domain for ${node.name}`);
  const address = nodeAddressAmong(host?.network.addresses.map(withoutPrefix) ?? [], spec);
  return { failureDomain, machine, network: host?.network, address };
}

/** Fails with `no-credentials`. The password is hidden from all output from then on. */
export function vCenterLogin(settings: VsphereSettings, env: NodeJS.ProcessEnv): Promise<Login> {
  const variables = { user: 'VSPHERE_USER', password: 'VSPHERE_PASSWORD' };
  return readLogin(`the vCenter ${settings.server}`, { ...settings, user: settings.user }, variables, env);
}

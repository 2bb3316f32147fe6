import type * as z from 'zod';
import { type BmcEndpoint, bmcEndpoint } from './bmc-address.ts';
import { bareMetalSchemas } from './formats/baremetal.ts';
import { addressesIn, fromNmstate, fromStaticNetwork, type HostNetwork } from './host-network.ts';
import { nodesOf } from './nodes.ts';
import { type Login, nodeAddressAmong, readLogin } from './premises.ts';
import type { ClusterSpec } from './spec.ts';

export type WrittenBareMetal = z.output<ReturnType<typeof bareMetalSchemas>['settings']>;

type WrittenHost = WrittenBareMetal['hosts'][number];

export type RootDeviceHints = WrittenHost['rootDeviceHints'];

export type Bmc = NonNullable<WrittenHost['bmc']> & { endpoint: BmcEndpoint };

/** The fields are described in the schema. `bootMACAddress` is in lower case, with colons. */
export type MetalHost = Omit<WrittenHost, 'bmc' | 'network' | 'networkConfig'> & {
  bmc: Bmc | undefined;
  /** Absent where the port that it boots from asks DHCP. */
  network: HostNetwork | undefined;
  /** The node's IPv4 address, unless DHCP gives that. */
  address: string | undefined;
};

export type BareMetalSettings = Omit<WrittenBareMetal, 'hosts'> & { hosts: MetalHost[] };

type Sited = Pick<ClusterSpec, 'provider' | 'networking'>;

export function writtenBareMetal({ provider }: Pick<ClusterSpec, 'provider'>): WrittenBareMetal {
  return bareMetalSchemas().settings.parse(typeof provider === 'string' ? {} : (provider.baremetal ?? {}));
}

/** Only for a spec whose hosts slipway installs. `hosts` has the spares too. Paths are absolute. */
export function bareMetalOf(spec: Sited): BareMetalSettings {
  const settings = writtenBareMetal(spec);
  const hosts = settings.hosts.map(({ bmc, network: plain, networkConfig, ...host }): MetalHost => {
    const network = networkConfig
      ? fromNmstate(networkConfig, host.bootMACAddress)
      : plain && fromStaticNetwork(plain, { name: 'boot0', macAddress: host.bootMACAddress });
    const address = network && nodeAddressAmong(addressesIn(network), spec);
    return { ...host, bmc: bmc && { ...bmc, endpoint: bmcEndpoint(bmc.address) }, network, address };
  });
  return { ...settings, hosts };
}

/** Those that are nodes, control planes first. A node has its host's name. */
export function hostsInUse(spec: Sited & Pick<ClusterSpec, 'name' | 'controlPlane' | 'pools'>): MetalHost[] {
  const hosts = new Map(bareMetalOf(spec).hosts.map((host) => [host.name, host]));
  return nodesOf(spec).flatMap(({ name }) => hosts.get(name) ?? []);
}

/** Fails with `no-credentials`. The password is hidden from all output from then on. */
export function bmcLogin(hostName: string, bmc: Bmc, env: NodeJS.ProcessEnv): Promise<Login> {
  const variables = { user: 'BMC_USERNAME', password: 'BMC_PASSWORD' };
  return readLogin(`the BMC of ${hostName}`, { ...bmc, user: bmc.username }, variables, env);
}

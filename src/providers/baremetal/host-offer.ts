import { toYaml } from '../../base/yaml.ts';
import { everywhere } from '../../spec/addresses.ts';
import type { MetalHost } from '../../spec/baremetal.ts';
import { cloudInitNetwork, type HostNetwork, type Link, portsUnder, withoutPrefix } from '../../spec/host-network.ts';
import type { HostOffer } from './netboot/offer.ts';

export function bootsByPxe({ bmc }: MetalHost): boolean {
  return bmc?.endpoint.boot !== 'virtual-media';
}

/** What a host is served: its installer's settings, and the boot document of the system that follows. */
export function offerFor(host: MetalHost, clusterId: string, userData: string): HostOffer {
  const { name, bootMACAddress: mac } = host;
  const network = host.network ?? byDhcp(mac);
  return {
    name,
    mac,
    method: bootsByPxe(host) ? 'pxe' : 'media',
    hints: host.rootDeviceHints,
    ...installerNetwork(host, network.links),
    document: {
      userData,
      metaData: toYaml({ 'instance-id': `${clusterId}-${name}`, 'local-hostname': name }),
      networkConfig: toYaml(cloudInitNetwork(network)),
    },
  };
}

function byDhcp(macAddress: string): HostNetwork {
  const port = { name: 'boot0', macAddress, addresses: [], dhcp4: true, dhcp6: false, routes: [] };
  return { links: [port], nameservers: [], search: [] };
}

/** The installer brings up only the boot port. It takes the node's address, unless that belongs on another port. */
function installerNetwork({ address, bootMACAddress }: MetalHost, links: Link[]): Pick<HostOffer, 'address' | 'vlan'> {
  const isBootPort = ({ macAddress }: Link): boolean => macAddress === bootMACAddress;
  const mayBeOnBootPort = (link: Link): boolean =>
    links.some((one) => isBootPort(one) && !one.bond && !one.vlan)
      ? portsUnder(link, links).some(isBootPort)
      : portsUnder(link, links).every(({ macAddress }) => macAddress === undefined);
  const cidrIn = (link: Link): string | undefined => link.addresses.find((one) => withoutPrefix(one) === address);
  const link = links.filter(mayBeOnBootPort).find((one) => (address ? cidrIn(one) : one.dhcp4));
  if (!link) return {};
  const [cidr, gateway] = [cidrIn(link), link.routes.find(({ to }) => to === everywhere.ipv4)?.via];
  return { address: cidr === undefined ? undefined : { cidr, gateway }, vlan: link.vlan?.id };
}

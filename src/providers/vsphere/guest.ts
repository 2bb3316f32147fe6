// What a machine's system is told through guestinfo, and what it tells back through VMware Tools.
import { cloudInitNetwork, fromStaticNetwork, type Link, type StaticNetwork } from '../../spec/host-network.ts';
import type { Networking } from '../../spec/spec.ts';
import { familyOf, holds, parseSubnet, parseSubnets } from '../../spec/subnet.ts';
import type { Sighting } from '../cloud/platform.ts';
import { cardsIn } from './devices.ts';
import { hasTools, isOn, type Vm } from './vm.ts';

export const userDataKey = 'guestinfo.userdata';

/** The metadata stays. It holds no secret, and without it cloud-init would take the next boot for a new machine's. */
export const withoutUserData = { [userDataKey]: '', [`${userDataKey}.encoding`]: '' };

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** For cloud-init's VMware data source. The first card has the node's address and its routes. */
export function bootData(
  vm: Vm,
  node: string,
  network: StaticNetwork | undefined,
  userData: string,
): Record<string, string> {
  const [first, ...others] = cardsIn(vm['config.hardware.device']).map(
    ({ macAddress }, index): Link => ({
      name: `eth${index}`,
      macAddress: macAddress?.toLowerCase(),
      addresses: [],
      dhcp4: true,
      dhcp6: false,
      routes: [],
      ...(index > 0 && { declines: { dns: true, routes: true }, isOptional: true }),
    }),
  );
  if (!first) throw new RangeError(`${node} has no network card`);
  const main = network
    ? fromStaticNetwork(network, { name: first.name, macAddress: first.macAddress })
    : { links: [first], nameservers: [], search: [] };
  const metadata = {
    'instance-id': vm['config.uuid'],
    'local-hostname': node,
    network: cloudInitNetwork({ ...main, links: [...main.links, ...others] }),
  };
  return {
    'guestinfo.metadata': base64(JSON.stringify(metadata)),
    'guestinfo.metadata.encoding': 'base64',
    [userDataKey]: base64(userData),
    [`${userDataKey}.encoding`]: 'base64',
  };
}

/** The IPv4 addresses of the first card that could be the node's own, a leased one first. */
function ownAddresses(vm: Vm, networking: Networking): string[] {
  const { apiServer, ingress, podSubnet, serviceSubnet, machineSubnets = [] } = networking;
  const mac = cardsIn(vm['config.hardware.device'])[0]?.macAddress?.toLowerCase();
  const card = vm['guest.net'].find(({ macAddress }) => macAddress?.toLowerCase() === mac);
  const virtual = [apiServer.virtualAddress, ...(ingress?.virtualAddresses ?? [])];
  const elsewhere = parseSubnets(`${podSubnet},${serviceSubnet},169.254.0.0/16,127.0.0.0/8`);
  const wanted = machineSubnets.map(parseSubnet).filter(({ family }) => family === 'ipv4');
  const detailed = card?.ipConfig.ipAddress ?? [];
  // One that moves between nodes, as a balancer's does, has no range of its own.
  const ranged = detailed.filter(({ prefixLength }) => prefixLength !== '32');
  const leasedFirst = ranged.toSorted((a, b) => Number(b.origin === 'dhcp') - Number(a.origin === 'dhcp'));
  const all = detailed.length > 0 ? leasedFirst.map(({ ipAddress }) => ipAddress) : (card?.ipAddress ?? []);
  return all.filter(
    (address) =>
      familyOf(address) === 'ipv4' &&
      !virtual.includes(address) &&
      !elsewhere.some((range) => holds(range, address)) &&
      (wanted.length === 0 || wanted.some((range) => holds(range, address))),
  );
}

/** `known` is the address that the node is to have, or has had. */
export function sightingOf(vm: Vm, networking: Networking, known: string | undefined): Sighting {
  if (!isOn(vm)) return { account: 'Its VM is not powered on.' };
  if (!hasTools(vm)) {
    return {
      account:
        'Its VM is on, but VMware Tools do not run in it. Its console in vCenter shows whether it boots. The template needs open-vm-tools and cloud-init.',
    };
  }
  const addresses = ownAddresses(vm, networking);
  const address = addresses.find((one) => one === known) ?? addresses[0];
  if (address) {
    const instead = known && address !== known ? `, not ${known}` : '';
    const account = `Its VM has booted, and has the address ${address}${instead}. If it stays out of reach, check the route to it, and that cloud-init in the template has the VMware data source.`;
    return { address, account };
  }
  const unfit = vm['guest.net'].flatMap(({ ipAddress }) => ipAddress).filter((one) => familyOf(one) === 'ipv4');
  const advice = unfit.length
    ? `It has ${unfit.join(', ')}, but a node needs one on its first card, inside the machines' network and outside the ranges of pods and Services.`
    : 'Without a static address in the config, its first network needs a DHCP server.';
  return { account: `Its VM has booted, but has no IPv4 address for a node. ${advice}` };
}

// What ARM's records mean for packets.
import { contains, notSimulated, parentOf, rangeOf, same, toAddress, toNumber } from '../arm/basics.ts';
import { interfacesOf, prefixOf } from '../arm/networks.ts';

/** The lab's resolver. Like Azure's own address, it answers lookups and sends probes. */
export const platformAddress = '169.254.213.3';
/** The lab's first subnet, where the operator is, plays the internet. ARM is at its gateway. */
export const internet = { range: '192.0.2.0/24', bridge: 'bridge', arm: '192.0.2.1' };
export const publicRange = '203.0.113.0/24';
/** What a VM's packets come from when it calls a public address. */
export const outboundAddress = '203.0.113.250';

/** A port is a NIC's link to the router. Each has a bridge of its own, so nothing passes the router by. */
export function portOf(state, { id, properties }) {
  const configurations = properties.ipConfigurations;
  const { privateIPAddress: address, subnet: subnetReference } = configurations.find(
    (one) => one.properties.primary,
  ).properties;
  const subnet = state.get(subnetReference.id);
  const network = state.get(parentOf(subnet.id));
  const routes = (state.get(subnet.properties.routeTable?.id)?.properties.routes ?? []).map((one) => one.properties);
  const groups = [subnet.properties, properties].flatMap(
    ({ networkSecurityGroup }) => state.get(networkSecurityGroup?.id) ?? [],
  );
  return {
    ...{ id, address, configurations, routes, networkId: network.id },
    link: {
      bridge: `port${toNumber(address).toString(16)}`,
      subnet: prefixOf(subnet),
      gateway: toAddress(rangeOf(prefixOf(subnet)).first + 1),
    },
    spaces: network.properties.addressSpace.addressPrefixes,
    addresses: configurations.map((one) => one.properties.privateIPAddress),
    forwards: properties.enableIPForwarding,
    securityGroups: groups.map((group) => group.properties.securityRules.map((rule) => rule.properties)),
  };
}

export function portsOf(state) {
  const ports = interfacesOf(state).map((nic) => portOf(state, nic));
  if (new Set(ports.map(({ address }) => address)).size < ports.length) notSimulated('one address in two networks');
  return ports;
}

/** Every rule of every balancer, and every public address of a NIC, which is a rule for all ports. */
export function forwardingsOf(state, ports) {
  const membersOf = (field, id) =>
    ports.flatMap((port) =>
      port.configurations
        .filter(({ properties }) => [properties[field]].flat().some((one) => same(one?.id, id)))
        .map(({ properties }) => ({ port, address: properties.privateIPAddress })),
    );
  const frontOf = (publicAddress) => ({
    address: publicAddress.inner.address,
    isClosed: publicAddress.sku.name === 'Standard',
  });
  const direct = state
    .all('publicIPAddresses')
    .map((one) => ({ ...frontOf(one), members: membersOf('publicIPAddress', one.id) }));
  const balanced = state.all('loadBalancers').flatMap(({ properties: { loadBalancingRules, inboundNatRules } }) =>
    [...loadBalancingRules, ...inboundNatRules].map(({ id, properties: rule }) => {
      if (rule.enableFloatingIP) notSimulated('floating addresses');
      const front = state.get(rule.frontendIPConfiguration.id).properties;
      const pool = rule.backendAddressPool ?? rule.backendAddressPools?.[0];
      return {
        ...(front.subnet ? { address: front.privateIPAddress } : frontOf(state.get(front.publicIPAddress.id))),
        ...{
          protocol: rule.protocol.toLowerCase(),
          from: rule.frontendPort,
          to: rule.backendPort ?? rule.frontendPort,
        },
        members: pool
          ? membersOf('loadBalancerBackendAddressPools', pool.id)
          : membersOf('loadBalancerInboundNatRules', id),
        probe: state.get(rule.probe?.id)?.properties,
      };
    }),
  );
  return [...direct, ...balanced].map((one) => ({ ...one, isInternal: !contains(publicRange, one.address) }));
}

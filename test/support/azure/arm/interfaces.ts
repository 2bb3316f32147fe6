// NICs and addresses, private and public.
import { randomBytes } from 'node:crypto';
import { isWithin, parentOf, rangeOf, refuse, same, toAddress, toNumber } from './basics.ts';
import { configurationsOf, pointingAt, prefixOf } from './networks.ts';
import { takeQuota } from './quota.ts';

/** Gives each configuration of a NIC or balancer its private address, and sees that its public one is free. */
export function assignAddresses(state, ownerId, configurations) {
  const others = configurationsOf(state).filter(({ id }) => !isWithin(id, ownerId));
  for (const configuration of configurations) {
    const { id, properties } = configuration;
    const [user] = pointingAt(properties.publicIPAddress?.id, others, 'publicIPAddress') ?? [];
    if (user) refuse(400, 'PublicIPAddressInUse', `${id} references a public IP address that ${user.id} has.`);
    if (properties.subnet) properties.privateIPAddress = privateAddress(state, configuration, others);
    properties.privateIPAllocationMethod ??= 'Dynamic';
    others.push(configuration);
  }
}

/** Azure keeps a subnet's first four addresses, and its last. */
function privateAddress(state, { id, properties }, others) {
  const subnet = state.get(properties.subnet.id);
  const { first, last } = rangeOf(prefixOf(subnet));
  const neighbours = others.filter((one) => same(one.properties.subnet?.id, subnet.id));
  const holderOf = (address) => neighbours.find((one) => one.properties.privateIPAddress === address);
  if (properties.privateIPAllocationMethod !== 'Static') {
    const before = state.get(id)?.properties;
    if (same(before?.subnet?.id, subnet.id)) return before.privateIPAddress;
    for (let next = first + 4; next < last; next++) if (!holderOf(toAddress(next))) return toAddress(next);
    refuse(400, 'SubnetIsFull', `Subnet ${subnet.name} with address prefix ${prefixOf(subnet)} is full.`);
  }
  const address = properties.privateIPAddress;
  const number = toNumber(address ?? '');
  const fault = (code, what) =>
    refuse(400, `PrivateIPAddress${code}`, `${id} uses the address ${address}, which ${what}.`);
  if (!(number >= first && number <= last)) fault('NotInSubnet', `is not in subnet ${prefixOf(subnet)}`);
  if (number < first + 4 || number === last) fault('InReservedRange', 'is reserved');
  if (holderOf(address)) fault('InUse', `is already allocated to ${holderOf(address).id}`);
  return address;
}

export function admitInterface(state, { id, properties, inner }) {
  const configurations = properties.ipConfigurations;
  if (configurations.length === 0 || !configurations.every((one) => one.properties.subnet)) {
    refuse(400, 'SubnetIsRequired', `${id} needs an IP configuration, and each needs a subnet.`);
  }
  if (configurations.length === 1) configurations[0].properties.primary = true;
  if (configurations.filter((one) => one.properties.primary).length !== 1) {
    refuse(400, 'IpConfigurationsMustHaveOnePrimary', `${id} must have one primary IP configuration.`);
  }
  if (state.settings.isHub && properties.enableAcceleratedNetworking) {
    refuse(400, 'AcceleratedNetworkingNotSupported', `${id} cannot have accelerated networking.`);
  }
  for (const { properties: configuration } of configurations) {
    const pools = configuration.loadBalancerBackendAddressPools ?? [];
    const balancers = [...new Set(pools.map((pool) => state.get(parentOf(pool.id))))];
    const internal = balancers.filter((one) => one.properties.frontendIPConfigurations[0]?.properties.subnet);
    if (internal.length > 1 || balancers.length - internal.length > 1) {
      const message = `${id} references more than one load balancer of the same type (internal or public).`;
      refuse(400, 'NetworkInterfaceUsesMultipleLoadBalancersOfSameType', message);
    }
    for (const rule of configuration.loadBalancerInboundNatRules ?? []) {
      const users = pointingAt(rule.id, configurationsOf(state), 'loadBalancerInboundNatRules') ?? [];
      const user = users.find((one) => !isWithin(one.id, id));
      if (user) refuse(400, 'InboundNatRuleInUse', `${rule.id} is in use by ${user.id}.`);
    }
  }
  assignAddresses(state, id, configurations);
  inner.mac ??= `000D3A${randomBytes(3).toString('hex').toUpperCase()}`.match(/../g).join('-');
  properties.enableIPForwarding ??= false;
}

/** Hub had only Basic until 2406, and Azure has retired it. */
export function admitSku({ settings }, wanted, old) {
  wanted.sku ??= { name: 'Basic' };
  const { name } = wanted.sku;
  if (old && old.sku.name !== name) refuse(400, 'SkuCannotBeChangedOnUpdate', `The sku of ${wanted.id} cannot change.`);
  if (!settings.balancerSkus.includes(name))
    refuse(400, 'SkuNotAvailable', `${wanted.id} cannot have the sku ${name}.`);
}

function admitPublicAddress(state, wanted, old) {
  const { id, properties, inner } = wanted;
  admitSku(state, wanted, old);
  properties.publicIPAllocationMethod ??= 'Dynamic';
  if (wanted.sku.name === 'Standard' && properties.publicIPAllocationMethod !== 'Static') {
    refuse(400, 'StandardSkuPublicIPAddressesMustBeStatic', `Standard sku public IP ${id} must be static.`);
  }
  const others = state.all('publicIPAddresses').filter((one) => one !== old);
  const label = properties.dnsSettings?.domainNameLabel;
  if (label !== undefined) {
    if (!/^[a-z][a-z\d-]{1,61}[a-z\d]$/.test(label))
      refuse(400, 'InvalidDomainNameLabel', `The label ${label} is invalid.`);
    const fqdn = `${label}.${state.settings.location}.${state.settings.dnsSuffix}`;
    if (others.some((one) => one.properties.dnsSettings?.fqdn === fqdn)) {
      refuse(400, 'DnsRecordInUse', `DNS record ${fqdn} is already used by another public IP.`);
    }
    properties.dnsSettings.fqdn = fqdn;
  }
  if (!old) takeQuota(state, 'publicIPAddresses');
  const pool = Array.from({ length: 240 }, (_, index) => `203.0.113.${index + 10}`);
  inner.address ??= pool.find((address) => !others.some((one) => one.inner.address === address));
}

export const interfaceKinds = [
  {
    type: 'Microsoft.Network/networkInterfaces',
    children: ['ipConfigurations'],
    inUse: { self: [400, 'NicInUse'] },
    admit: admitInterface,
    shown: ['virtualMachine'],
    show(state, { id, properties }, { inner }) {
      const [machine] = state.usersOf(id);
      Object.assign(properties, { virtualMachine: machine && { id: machine.id }, macAddress: machine && inner.mac });
    },
  },
  {
    type: 'Microsoft.Network/publicIPAddresses',
    inUse: { self: [400, 'PublicIPAddressCannotBeDeleted'] },
    admit: admitPublicAddress,
    shown: ['ipConfiguration'],
    /** A static address is told once its operation has ended, and a dynamic one once something has it. */
    show(state, { id, properties }, { inner }) {
      [properties.ipConfiguration] = pointingAt(id, configurationsOf(state), 'publicIPAddress') ?? [];
      const isGiven = properties.publicIPAllocationMethod === 'Static' ? inner.isMade : properties.ipConfiguration;
      properties.ipAddress = isGiven ? inner.address : undefined;
    },
    finish: (_, { inner }) => Object.assign(inner, { isMade: true }),
  },
];

// Virtual networks, security groups and route tables.
import { contains, duplicateIn, notSimulated, rangeOf, refuse, same, toNumber } from './basics.ts';

export const prefixOf = ({ properties }) => properties.addressPrefix ?? properties.addressPrefixes?.[0];

/** Of a security rule, which has each field in the singular and the plural. */
export const valuesOf = (rule, field) => [
  ...(rule[field] ? [rule[field]] : []),
  ...(rule[field + (field.endsWith('x') ? 'es' : 's')] ?? []),
];

/** The NICs of VMs and of scale sets' instances. */
export const interfacesOf = (state) => [
  ...state.all('networkInterfaces'),
  ...state.all('virtualMachineScaleSets/virtualMachines/networkInterfaces'),
];

/** All that can hold an address. */
export const configurationsOf = (state) => [
  ...interfacesOf(state).flatMap(({ properties }) => properties.ipConfigurations),
  ...state.all('loadBalancers').flatMap(({ properties }) => properties.frontendIPConfigurations),
];

/** References to those of `candidates` whose `field` names `id`; nothing if there are none. */
export function pointingAt(id, candidates, field) {
  const found = candidates.filter(({ properties }) => [properties[field]].flat().some((one) => same(one?.id, id)));
  return found.length > 0 ? found.map((one) => ({ id: one.id })) : undefined;
}

const subnetsOf = (state) => state.all('virtualNetworks').flatMap(({ properties }) => properties.subnets);

function checkPrefix(prefix, id) {
  if (prefix?.includes(':')) notSimulated('IPv6');
  if (!rangeOf(prefix))
    refuse(400, 'InvalidCIDRNotation', `The address prefix ${prefix} in resource ${id} is invalid.`);
}

function admitNetwork(state, { id, name, properties }) {
  const spaces = properties.addressSpace?.addressPrefixes ?? [undefined];
  for (const space of spaces) checkPrefix(space, id);
  for (const subnet of properties.subnets) {
    const prefix = prefixOf(subnet);
    checkPrefix(prefix, subnet.id);
    if (!spaces.some((space) => contains(space, prefix)) || prefix.split('/')[1] > 29) {
      refuse(400, 'NetcfgInvalidSubnet', `Subnet '${subnet.name}' is not valid in virtual network '${name}'.`);
    }
    const other = properties.subnets.find((one) => one !== subnet && contains(prefixOf(one), prefix));
    if (other) refuse(400, 'NetcfgSubnetRangesOverlap', `Subnet '${subnet.name}' overlaps '${other.name}'.`);
    if (pointingAt(subnet.id, configurationsOf(state), 'subnet') && prefixOf(state.get(subnet.id)) !== prefix) {
      refuse(400, 'InUseSubnetCannotBeUpdated', `Subnet ${subnet.name} is in use and cannot be updated.`);
    }
  }
}

function availability(state, { id, properties }, query) {
  const address = query.get('ipAddress');
  const subnet = properties.subnets.find((one) => contains(prefixOf(one), address));
  if (!subnet) refuse(400, 'PrivateIPAddressNotInAnySubnet', `${address} does not belong to any subnet in ${id}.`);
  const [{ first, last }, number] = [rangeOf(prefixOf(subnet)), toNumber(address)];
  const holders = configurationsOf(state).filter((one) => one.properties.privateIPAddress === address);
  return { available: number >= first + 4 && number < last && !pointingAt(subnet.id, holders, 'subnet') };
}

const isPorts = (text) => text === '*' || (/^\d+(-\d+)?$/.test(text) && text.split('-').every((port) => port < 65536));
const isPlaces = (text) => /^(\*|VirtualNetwork|Internet|AzureLoadBalancer)$/i.test(text) || rangeOf(text);

function admitSecurityGroup(_, { properties: { securityRules } }) {
  for (const { id, properties: rule } of securityRules) {
    const fault = (code, what) => refuse(400, `SecurityRule${code}`, `Security rule ${id} has ${what}.`);
    if (!(rule.priority >= 100 && rule.priority <= 4096)) fault('InvalidPriority', 'a priority outside 100-4096');
    for (const side of ['source', 'destination']) {
      const [ports, places] = [valuesOf(rule, `${side}PortRange`), valuesOf(rule, `${side}AddressPrefix`)];
      if (ports.length === 0 || places.length === 0) fault('ParametersMissing', `no ${side} ports or no addresses`);
      if (!ports.every(isPorts)) fault('InvalidPortRange', `an invalid port range: ${ports}`);
      if (!places.every(isPlaces)) fault('InvalidAddressPrefix', `an invalid address prefix: ${places}`);
    }
  }
  const twice = duplicateIn(securityRules.map(({ properties }) => `${properties.direction} ${properties.priority}`));
  if (twice) refuse(400, 'SecurityRuleConflict', `Rules cannot have the same priority and direction: ${twice}.`);
}

function admitRouteTable(_, { properties: { routes } }) {
  for (const { id, properties } of routes) {
    checkPrefix(properties.addressPrefix, id);
    if ((properties.nextHopType === 'VirtualAppliance') !== Boolean(rangeOf(properties.nextHopIpAddress))) {
      refuse(
        400,
        'InvalidNextHopIpAddress',
        `Route ${id} needs a next hop's address if, and only if, it is an appliance.`,
      );
    }
  }
  const twice = duplicateIn(routes.map(({ properties }) => properties.addressPrefix));
  if (twice) refuse(400, 'RouteConflict', `Two routes cannot have the same address prefix: ${twice}.`);
}

export const networkKinds = [
  {
    type: 'Microsoft.Network/virtualNetworks',
    children: ['subnets'],
    writable: ['subnets'],
    inUse: { self: [400, 'InUseSubnetCannotBeDeleted'], subnets: [400, 'InUseSubnetCannotBeDeleted'] },
    admit: admitNetwork,
    shown: ['ipConfigurations'],
    views: { checkipaddressavailability: availability },
    show(state, { properties: { subnets } }) {
      for (const { id, properties } of subnets) {
        properties.ipConfigurations = pointingAt(id, configurationsOf(state), 'subnet');
      }
    },
  },
  {
    type: 'Microsoft.Network/networkSecurityGroups',
    children: ['securityRules'],
    writable: ['securityRules'],
    inUse: { self: [400, 'InUseNetworkSecurityGroupCannotBeDeleted'] },
    admit: admitSecurityGroup,
    shown: ['subnets', 'networkInterfaces'],
    show(state, { id, properties }) {
      properties.subnets = pointingAt(id, subnetsOf(state), 'networkSecurityGroup');
      properties.networkInterfaces = pointingAt(id, interfacesOf(state), 'networkSecurityGroup');
    },
  },
  {
    type: 'Microsoft.Network/routeTables',
    children: ['routes'],
    writable: ['routes'],
    inUse: { self: [400, 'InUseRouteTableCannotBeDeleted'] },
    admit: admitRouteTable,
    shown: ['subnets'],
    show(state, { id, properties }) {
      properties.subnets = pointingAt(id, subnetsOf(state), 'routeTable');
    },
  },
  { type: 'Microsoft.Network/natGateways', inUse: { self: [400, 'CannotDeleteNatGatewayAssociatedToSubnet'] } },
];

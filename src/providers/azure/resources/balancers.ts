import { apiReadiness } from '../../../spec/addresses.ts';
import { type ApiProfile, balancerSkuOf } from '../cloud/profiles.ts';
import { borrowsNetwork, type GroupLayout, type Layout } from './layout.ts';
import { controlPlanePool, resourceNames, sshPortOf, sshRuleName } from './names.ts';
import { privateAddress, subnetLink } from './network.ts';
import { type Fields, linkTo, type Resource } from './resource.ts';

/** Apart from the cloud controller's pool, whose members it decides. */
const outboundPool = 'outbound';
const apiFrontend = 'api';

export function balancerResources(layout: Layout, profile: ApiProfile): Resource[] {
  const sku = { name: balancerSkuOf(layout.azure, profile) };
  const resources = [
    internalBalancer(layout, sku.name === 'Standard'),
    ...(layout.azure.private ? [] : publicBalancer(layout, sku.name === 'Standard')),
    ...(layout.groups.some((group) => needsWayOut(layout, group, profile)) ? servicesBalancer(layout) : []),
  ];
  return resources.map((resource) => ({ ...resource, body: { sku, ...resource.body } }));
}

/** The backend pools of a group's machines. */
export function poolsOf(layout: Layout, group: GroupLayout, profile: ApiProfile): Fields[] {
  const { apiBalancer, internalBalancer, servicesBalancer } = resourceNames(layout.azure);
  const ofApi = group.role === 'worker' ? [] : [internalBalancer, ...(layout.azure.private ? [] : [apiBalancer])];
  const pool = (balancer: string, name: string): Fields => linkTo('balancer', balancer, ['backendAddressPools', name]);
  return [
    ...ofApi.map((balancer) => pool(balancer, controlPlanePool)),
    ...(needsWayOut(layout, group, profile) ? [pool(servicesBalancer, outboundPool)] : []),
    ...group.machine.backendPoolIds.map((id) => ({ id })),
  ];
}

/** With Standard balancers a machine has no way out but through a public one, and can be behind only one of those. */
function needsWayOut(layout: Layout, { role, machine }: GroupLayout, profile: ApiProfile): boolean {
  const { azure } = layout;
  const hasOne = (role === 'control-plane' && !azure.private) || machine.backendPoolIds.length > 0;
  const isUsersToGive = azure.private && borrowsNetwork(layout);
  return balancerSkuOf(azure, profile) === 'Standard' && !hasOne && !isUsersToGive;
}

function internalBalancer(layout: Layout, isStandard: boolean): Resource {
  const { internalBalancer: name } = resourceNames(layout.azure);
  const { port, internalAddress, internalPorts = [] } = layout.api;
  const controlPlanes = layout.groups.find(({ role }) => role === 'control-plane');
  const frontend = { subnet: subnetLink(layout, controlPlanes), ...privateAddress(internalAddress) };
  return {
    kind: 'balancer',
    name,
    body: { properties: toControlPlanes(name, frontend, port, internalPorts, isStandard) },
  };
}

function publicBalancer({ azure, api, groups }: Layout, isStandard: boolean): Resource[] {
  const { cluster, apiAddress, apiBalancer: name } = resourceNames(azure);
  const controlPlanes = groups.flatMap(({ role, machines }) => (role === 'control-plane' ? machines : []));
  const inboundNatRules = controlPlanes.map((machine) => ({
    name: sshRuleName(machine.name),
    properties: {
      frontendIPConfiguration: linkTo('balancer', name, ['frontendIPConfigurations', apiFrontend]),
      protocol: 'Tcp',
      frontendPort: sshPortOf(machine.index),
      backendPort: 22,
    },
  }));
  const frontend = { publicIPAddress: linkTo('address', apiAddress) };
  // The way out that a Standard balancer's TCP rule gives by itself is only for TCP, and time and DNS need UDP.
  const outboundRules = isStandard ? [outboundRule(azure, name, [apiFrontend], controlPlanePool)] : undefined;
  const properties = { ...toControlPlanes(name, frontend, api.port, [], isStandard), inboundNatRules, outboundRules };
  return [publicAddress(apiAddress, { domainNameLabel: cluster }), { kind: 'balancer', name, body: { properties } }];
}

function toControlPlanes(
  balancer: string,
  frontend: Fields,
  apiPort: number,
  others: readonly number[],
  isStandard: boolean,
): Fields {
  const part = (type: string, name: string): Fields => linkTo('balancer', balancer, [type, name]);
  const ports = [apiPort, ...others];
  const probeOf = (port: number): Fields =>
    port === apiPort
      ? { protocol: 'Http', port: apiReadiness.port, requestPath: apiReadiness.path }
      : { protocol: 'Tcp', port };
  return {
    frontendIPConfigurations: [{ name: apiFrontend, properties: frontend }],
    backendAddressPools: [{ name: controlPlanePool }],
    probes: ports.map((port) => ({
      name: `port-${port}`,
      properties: { ...probeOf(port), intervalInSeconds: 5, numberOfProbes: 2 },
    })),
    loadBalancingRules: ports.map((port) => ({
      name: `port-${port}`,
      properties: {
        frontendIPConfiguration: part('frontendIPConfigurations', apiFrontend),
        backendAddressPool: part('backendAddressPools', controlPlanePool),
        probe: part('probes', `port-${port}`),
        protocol: 'Tcp',
        frontendPort: port,
        backendPort: port,
        // A watch can be silent for long.
        idleTimeoutInMinutes: 30,
        enableTcpReset: isStandard || undefined,
        disableOutboundSnat: isStandard && frontend.publicIPAddress ? true : undefined,
      },
    })),
  };
}

function servicesBalancer({ azure }: Layout): Resource[] {
  const { servicesBalancer: name, outboundAddress } = resourceNames(azure);
  const { outboundAddresses = 1 } = azure.loadBalancer;
  const addresses = Array.from({ length: outboundAddresses }, (_, index) => outboundAddress(index));
  const properties = {
    frontendIPConfigurations: addresses.map((one) => ({
      name: one,
      properties: { publicIPAddress: linkTo('address', one) },
    })),
    backendAddressPools: [{ name: outboundPool }],
    outboundRules: [outboundRule(azure, name, addresses, outboundPool)],
  };
  return [...addresses.map((one) => publicAddress(one)), { kind: 'balancer', name, body: { properties } }];
}

function outboundRule({ loadBalancer }: Layout['azure'], balancer: string, frontends: string[], pool: string): Fields {
  const properties = {
    frontendIPConfigurations: frontends.map((one) => linkTo('balancer', balancer, ['frontendIPConfigurations', one])),
    backendAddressPool: linkTo('balancer', balancer, ['backendAddressPools', pool]),
    protocol: 'All',
    idleTimeoutInMinutes: loadBalancer.outboundIdleMinutes ?? 30,
    enableTcpReset: true,
  };
  return { name: 'outbound', properties };
}

function publicAddress(name: string, dnsSettings?: Fields): Resource {
  return { kind: 'address', name, body: { properties: { publicIPAllocationMethod: 'Static', dnsSettings } } };
}

import { digestOf } from '../../../base/digest.ts';
import type { AzureSettings } from '../../../spec/azure.ts';
import { knownEndpoints } from '../cloud/environment.ts';

/** Only what has this tag, with the cluster's value, is changed or deleted. */
export const ownerTag = 'slipway-cluster';
export const groupTag = 'slipway-group';
export const machineTag = 'slipway-machine';
/** Azure never gives user data back, so a scale set carries a digest of it. */
export const userDataTag = 'slipway-user-data';

export interface ResourceNames {
  /** What the cloud controller is to call the cluster. */
  cluster: string;
  network: string;
  subnet: string;
  securityGroup: string;
  routeTable: string;
  apiAddress: string;
  apiBalancer: string;
  internalBalancer: string;
  /** The one to which the cloud controller adds Services, so it has the cluster's name. */
  servicesBalancer: string;
  identity: string;
  outboundAddress(index: number): string;
  availabilitySet(group: string): string;
  scaleSet(group: string): string;
}

/** The longest that a scale set's name may be, less room for the number that an instance's host name gets. */
const longestSetName = 57;

export function resourceNames({ dnsPrefix, identity }: Pick<AzureSettings, 'dnsPrefix' | 'identity'>): ResourceNames {
  const cluster = dnsPrefix.toLowerCase();
  const setName = (group: string, ending: string): string => {
    const [stem, room] = [`${cluster}-${group}`, longestSetName - ending.length];
    return (stem.length <= room ? stem : stem.slice(0, room - 6) + digestOf(stem).slice(0, 6)) + ending;
  };
  return {
    cluster,
    network: `${cluster}-vnet`,
    subnet: 'nodes',
    securityGroup: `${cluster}-nsg`,
    routeTable: `${cluster}-routes`,
    apiAddress: `${cluster}-api-ip`,
    apiBalancer: `${cluster}-api`,
    internalBalancer: `${cluster}-api-internal`,
    servicesBalancer: cluster,
    identity: identity.userAssigned ?? `${cluster}-identity`,
    outboundAddress: (index) => `${cluster}-outbound-ip${index + 1}`,
    availabilitySet: (group) => setName(group, '-set'),
    scaleSet: (group) => setName(group, '-vmss'),
  };
}

export const interfaceName = (machine: string): string => `${machine}-nic`;
export const osDiskName = (machine: string): string => `${machine}-osdisk`;
export const etcdDiskName = (machine: string): string => `${machine}-etcddisk`;
export const dataDiskName = (machine: string, index: number): string => `${machine}-datadisk${index}`;
export const sshRuleName = (machine: string): string => `ssh-${machine}`;
export const controlPlanePool = 'control-planes';

/** Whether slipway gives that name to the machine or to a part of it. */
export function isNameOfPart(machine: string, name: string): boolean {
  const lower = name.toLowerCase();
  return lower.replace(/-(nic|osdisk|etcddisk|datadisk\d+)$/, '') === machine || lower === machine;
}

/** On the API's public address, as aks-engine has them. */
export function sshPortOf(controlPlaneIndex: number): number {
  return controlPlaneIndex === 0 ? 22 : 2200 + controlPlaneIndex;
}

/** The DNS name that the API's public address gets, if the config says enough to know it. */
export function publicName(azure: AzureSettings): string | undefined {
  const suffix = knownEndpoints(azure).resourceManagerVMDNSSuffix;
  const location = azure.location ?? (azure.cloud.portalUrl && new URL(azure.cloud.portalUrl).hostname.split('.')[1]);
  return suffix && location ? `${resourceNames(azure).cluster}.${location}.${suffix}`.toLowerCase() : undefined;
}

/** It can have no tags, so its name is what makes it the cluster's. */
export function roleAssignmentName(owner: string): string {
  return digestOf(`role of ${owner}`).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}

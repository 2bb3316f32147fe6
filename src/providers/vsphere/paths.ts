import type { FailureDomain } from '../../spec/vsphere.ts';

/** A failure domain's places, each by its whole inventory path. */
export interface Paths {
  datacenter: string;
  computeCluster: string;
  resourcePool: string;
  datastore: string;
  networks: string[];
  template: string;
  /** The datacenter's own, in which slipway makes the cluster's. */
  vmFolder: string;
  /** Where the machines go. */
  folder: string;
}

export function pathsOf(domain: FailureDomain, clusterId: string): Paths {
  const { datacenter } = domain;
  const below = (parent: string, place: string): string =>
    (place.startsWith('/') ? place : `${parent}/${place}`).replace(/\/{2,}/g, '/').replace(/\/$/, '');
  const computeCluster = below(`${datacenter}/host`, domain.computeCluster);
  const vmFolder = below(datacenter, 'vm');
  return {
    datacenter,
    computeCluster,
    resourcePool: below(`${computeCluster}/Resources`, domain.resourcePool ?? ''),
    datastore: below(`${datacenter}/datastore`, domain.datastore),
    networks: domain.networks.map((network) => below(`${datacenter}/network`, network)),
    template: below(vmFolder, domain.template),
    vmFolder,
    folder: below(vmFolder, domain.folder ?? clusterId),
  };
}

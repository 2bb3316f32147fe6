// A privilege counts only on the right object, so each action here is `object:Privilege`.
import type { JsonObject } from '../../base/json.ts';
import type { FailureDomain, VsphereSettings } from '../../spec/vsphere.ts';
import { type Paths, pathsOf } from './paths.ts';

const objects = {
  vcenter: { propagate: false, paths: () => ['/'] },
  datacenter: { propagate: false, paths: ({ datacenter }) => [datacenter] },
  'compute-cluster': { propagate: true, paths: ({ computeCluster }) => [computeCluster] },
  'resource-pool': { propagate: true, paths: ({ resourcePool }) => [resourcePool] },
  datastore: { propagate: false, paths: ({ datastore }) => [datastore] },
  network: { propagate: false, paths: ({ networks }) => networks },
  template: { propagate: false, paths: ({ template }) => [template] },
  'vm-folder': { propagate: true, paths: ({ vmFolder }, { folder }) => (folder ? [] : [vmFolder]) },
  folder: { propagate: true, paths: (paths, { folder }) => (folder ? [paths.folder] : []) },
} satisfies Record<string, { propagate: boolean; paths(paths: Paths, domain: FailureDomain): string[] }>;

export type Target = keyof typeof objects;
const targets = Object.keys(objects) as Target[];

export function on(target: Target | readonly Target[], ...privileges: string[]): string[] {
  return [target].flat().flatMap((one) => privileges.map((privilege) => `${one}:${privilege}`));
}

/** vCenter puts these into every role. They are all that its role "Read-only" has, and that the cloud controller needs. */
const readActions = on(targets, 'System.Anonymous', 'System.Read', 'System.View');

const diskDriverActions = [
  ...on('vcenter', 'Cns.Searchable', 'StorageProfile.View'),
  ...on('datastore', 'Datastore.FileManagement'),
  ...on(['vm-folder', 'folder'], 'VirtualMachine.Config.AddExistingDisk', 'VirtualMachine.Config.AddRemoveDevice'),
];

/** Besides the kinds'. The cluster's add-ons sign in as the same user. */
export function otherActions({ addons }: VsphereSettings): string[] {
  return [...readActions, ...(addons.diskDriver.enabled ? diskDriverActions : [])];
}

export function privilegesOn(target: Target, actions: readonly string[]): string[] {
  return actions.flatMap((action) => (action.startsWith(`${target}:`) ? action.slice(target.length + 1) : []));
}

/**
 * A user has one role on an object, and it hides any from further up. So what is granted on the template holds in place
 * of its folder's role, and the root resource pool's in place of the compute cluster's.
 */
export function policyOf(name: string, vCenters: readonly VsphereSettings[], actions: readonly string[]): JsonObject {
  const roles = targets.map((target) => ({
    name: `slipway-${name}-${target}`,
    on: target,
    objects: vCenters.flatMap(({ server, failureDomains }) => {
      const paths = failureDomains.flatMap((domain) => objects[target].paths(pathsOf(domain, ''), domain));
      return [...new Set(paths)].map((path) => ({ server, path }));
    }),
    propagate: objects[target].propagate,
    privileges: privilegesOn(target, actions),
  }));
  return {
    description: `What slipway needs to create, change and delete the cluster ${name}, and what its cloud controller and disk driver need. A distributed port group also needs the role Read-only on its switch.`,
    roles: roles.filter((role) => role.objects.length > 0),
  };
}

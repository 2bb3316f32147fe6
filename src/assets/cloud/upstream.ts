// What the add-ons of AWS, Google Cloud and vSphere share: one kind of Secret, and Kubernetes' own sidecars.
import type { JsonObject } from '../../base/json.ts';
import { cloudSecretFolder, cloudSecretKeys, cloudSecretName } from '../../spec/cloud-integration.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import { accessBy, fromSecretKey } from './access.ts';
import type { DiskDriver, DriverImages } from './csi.ts';
import type { Access } from './workloads.ts';

export function fromSecret(key: string, optional = false): JsonObject {
  return fromSecretKey(cloudSecretName, key, optional);
}

export function accessWith(...env: JsonObject[]): Access {
  return accessBy({ name: cloudSecretName, volume: 'cloud', folder: cloudSecretFolder }, env);
}

/** The agent routes the pods' packets, and kube-controller-manager gives out their ranges. */
export function controllerFlags(provider: string, { name }: ClusterSpec): Record<string, string> {
  return {
    'cloud-provider': provider,
    'cloud-config': `${cloudSecretFolder}/${cloudSecretKeys.config}`,
    'cluster-name': name,
    'configure-cloud-routes': 'false',
    'allocate-node-cidrs': 'false',
    'bind-address': '127.0.0.1',
    'leader-elect': 'true',
    v: '2',
  };
}

/** `pins` are by the first minor that gets them, oldest first. */
export function pinnedFor(kubernetes: string, pins: [[string, string], ...[string, string][]]): string {
  return (pins.findLast(([minor]) => compareVersions(minorOf(kubernetes), minor) >= 0) ?? pins[0])[1];
}

export function withSidecars(driver: string): DriverImages {
  const path = 'registry.k8s.io/sig-storage';
  return {
    driver,
    provisioner: `${path}/csi-provisioner:v5.2.0`,
    attacher: `${path}/csi-attacher:v4.8.1`,
    resizer: `${path}/csi-resizer:v1.13.2`,
    registrar: `${path}/csi-node-driver-registrar:v2.13.0`,
  };
}

export function sidecarArgs(timeout: string): DiskDriver['controller']['sidecarArgs'] {
  return {
    provisioner: [`--timeout=${timeout}`, '--extra-create-metadata', '--default-fstype=ext4'],
    attacher: ['--timeout=6m'],
    resizer: [`--timeout=${timeout}`, '--handle-volume-inuse-error=false'],
  };
}

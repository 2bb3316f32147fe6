import type { JsonObject } from '../../../base/json.ts';
import { azureDiskDriver as driver } from '../../../spec/azure-integration.ts';
import { accountWithRole } from '../../addons/objects.ts';
import type { AssetInputs } from '../../graph.ts';
import {
  container,
  driverAnnotation,
  election,
  may,
  nodeNameVariable,
  onAllNodes,
  onControlPlanes,
} from '../workloads.ts';
import { access } from './access.ts';
import type { DriverImages } from './images.ts';

const controllerName = 'csi-azuredisk-controller';
const storage = 'storage.k8s.io';
const socket = '/csi/csi.sock';
const socketMount = { name: 'socket', mountPath: '/csi' };

export function diskDriver(inputs: AssetInputs, images: DriverImages): JsonObject[] {
  return [
    {
      apiVersion: `${storage}/v1`,
      kind: 'CSIDriver',
      metadata: { name: driver },
      spec: { attachRequired: true, podInfoOnMount: false, fsGroupPolicy: 'File' },
    },
    ...controller(inputs, images),
    ...nodePlugin(inputs, images),
    // As aks-engine names them. With no SKU the driver takes one that this cloud has.
    storageClass('default', undefined, { 'storageclass.kubernetes.io/is-default-class': 'true' }),
    storageClass('managed-standard', 'Standard_LRS'),
    storageClass('managed-premium', 'Premium_LRS'),
  ];
}

function storageClass(name: string, skuName: string | undefined, annotations: JsonObject = {}): JsonObject {
  return {
    apiVersion: `${storage}/v1`,
    kind: 'StorageClass',
    metadata: { name, annotations: { [driverAnnotation]: controllerName, ...annotations } },
    provisioner: driver,
    ...(skuName && { parameters: { skuName } }),
    reclaimPolicy: 'Delete',
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
  };
}

function controller(inputs: AssetInputs, images: DriverImages): JsonObject[] {
  const name = controllerName;
  const sidecar = (role: 'provisioner' | 'attacher' | 'resizer', ...own: string[]): JsonObject => {
    const args = [`--csi-address=${socket}`, '--leader-election', '--leader-election-namespace=kube-system', ...own];
    return container(inputs, { name: `csi-${role}`, image: images[role], args, volumeMounts: [socketMount] });
  };
  const containers = [
    container(inputs, {
      name: 'azuredisk',
      image: images.driver,
      args: [`--endpoint=unix://${socket}`, '--allow-empty-cloud-config=false', '--v=2'],
      env: access.env,
      volumeMounts: [socketMount, ...access.volumeMounts],
    }),
    sidecar('provisioner', '--timeout=30s', '--extra-create-metadata', '--strict-topology'),
    sidecar('attacher', '--timeout=20m'),
    sidecar('resizer', '--timeout=4m', '--handle-volume-inuse-error=false'),
  ];
  const leases = ['', 'external-attacher-leader-', 'external-resizer-'].map(
    (role) => role + driver.replaceAll('.', '-'),
  );
  return [
    ...accountWithRole(name, `slipway:${name}`, [
      may('get list watch create update patch delete', '', 'persistentvolumes'),
      may('get list watch update', '', 'persistentvolumeclaims'),
      may('update patch', '', 'persistentvolumeclaims/status'),
      may('create update patch', '', 'events'),
      may('get list watch', '', 'nodes'),
      may('get list watch', storage, 'storageclasses', 'csinodes', 'volumeattributesclasses'),
      may('get list watch patch', storage, 'volumeattachments'),
      may('patch', storage, 'volumeattachments/status'),
    ]),
    ...election(name, leases),
    onControlPlanes(name, inputs, { containers, volumes: [{ name: 'socket', emptyDir: {} }, ...access.volumes] }),
  ];
}

/** It has no credentials, and takes its machine's size and zone from the Node's labels. */
function nodePlugin(inputs: AssetInputs, images: DriverImages): JsonObject[] {
  const name = 'csi-azuredisk-node';
  const kubelet = '/var/lib/kubelet';
  const shared = { kubelet, dev: '/dev', 'scsi-devices': '/sys/bus/scsi/devices', 'device-classes': '/sys/class' };
  const made = { socket: `${kubelet}/plugins/${driver}`, registration: `${kubelet}/plugins_registry` };
  const containers = [
    container(inputs, {
      name: 'azuredisk',
      image: images.driver,
      args: [
        `--endpoint=unix://${socket}`,
        '--nodeid=$(NODE_NAME)',
        '--allow-empty-cloud-config=true',
        '--get-node-info-from-labels=true',
        '--remove-not-ready-taint=false',
        '--v=2',
      ],
      env: [nodeNameVariable],
      securityContext: { privileged: true },
      volumeMounts: [
        socketMount,
        ...Object.entries(shared).map(([volume, mountPath]) => ({
          name: volume,
          mountPath,
          ...(mountPath === kubelet && { mountPropagation: 'Bidirectional' }),
        })),
      ],
    }),
    container(inputs, {
      name: 'registrar',
      image: images.registrar,
      args: [`--csi-address=${socket}`, `--kubelet-registration-path=${made.socket}/csi.sock`],
      volumeMounts: [socketMount, { name: 'registration', mountPath: '/registration' }],
    }),
  ];
  const hostPaths = (paths: Record<string, string>, type: string): JsonObject[] =>
    Object.entries(paths).map(([volume, path]) => ({ name: volume, hostPath: { path, type } }));
  // It reads those labels once, so it must not start before they are set.
  const labelled = { matchExpressions: [{ key: 'node.kubernetes.io/instance-type', operator: 'Exists' }] };
  return [
    ...accountWithRole(name, `slipway:${name}`, [may('get', '', 'nodes')]),
    onAllNodes(name, {
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [labelled] } } },
      containers,
      volumes: [...hostPaths(shared, 'Directory'), ...hostPaths(made, 'DirectoryOrCreate')],
    }),
  ];
}

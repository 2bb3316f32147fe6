// What every cloud's disk driver is made of: its own program, and the sidecars that speak to Kubernetes for it.
import type { JsonObject } from '../../base/json.ts';
import { accountWithRole } from '../addons/objects.ts';
import type { AssetInputs } from '../graph.ts';
import { type Access, container, driverAnnotation, election, may, onAllNodes, onControlPlanes } from './workloads.ts';

export interface DriverImages {
  driver: string;
  provisioner: string;
  attacher: string;
  resizer: string;
  registrar: string;
}

type Sidecar = 'provisioner' | 'attacher' | 'resizer';

export interface DiskDriver {
  /** As storage classes name it. */
  name: string;
  /** Of the container that runs the driver. */
  container: string;
  images: DriverImages;
  controller: {
    name: string;
    args: string[];
    access: Access;
    sidecarArgs: Record<Sidecar, string[]>;
    /** For a driver with programs and resources of its own. */
    more?: { containers: JsonObject[]; rules: JsonObject[]; leases: string[] };
  };
  /** It has no credentials. */
  node: {
    name: string;
    args: string[];
    env: JsonObject[];
    /** Of the node, by the name of the volume, besides the kubelet's and `/dev`. */
    folders: Record<string, string>;
    rules: JsonObject[];
    affinity?: JsonObject;
  };
  /** The first is the default. */
  classes: { name: string; parameters?: Record<string, string> }[];
}

const storage = 'storage.k8s.io';
const socket = '/csi/csi.sock';
const socketMount = { name: 'socket', mountPath: '/csi' };

export const endpoint = `unix://${socket}`;

export const endpointArgument = `--endpoint=${endpoint}`;

export function diskDriverObjects(inputs: AssetInputs, driver: DiskDriver): JsonObject[] {
  return [
    {
      apiVersion: `${storage}/v1`,
      kind: 'CSIDriver',
      metadata: { name: driver.name },
      spec: { attachRequired: true, podInfoOnMount: false, fsGroupPolicy: 'File' },
    },
    ...controller(inputs, driver),
    ...nodePlugin(inputs, driver),
    ...storageClasses(driver),
  ];
}

function storageClasses({ name: provisioner, controller, classes }: DiskDriver): JsonObject[] {
  const asDefault = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  return classes.map(({ name, parameters }, index) => ({
    apiVersion: `${storage}/v1`,
    kind: 'StorageClass',
    metadata: { name, annotations: { [driverAnnotation]: controller.name, ...(index === 0 && asDefault) } },
    provisioner,
    ...(parameters && { parameters }),
    reclaimPolicy: 'Delete',
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
  }));
}

function controller(inputs: AssetInputs, driver: DiskDriver): JsonObject[] {
  const { name, args, access, sidecarArgs, more } = driver.controller;
  const common = [`--csi-address=${socket}`, '--leader-election', '--leader-election-namespace=kube-system'];
  const sidecar = (role: Sidecar): JsonObject =>
    container(inputs, {
      name: `csi-${role}`,
      image: driver.images[role],
      args: [...common, ...sidecarArgs[role]],
      volumeMounts: [socketMount],
    });
  const containers = [
    container(inputs, {
      name: driver.container,
      image: driver.images.driver,
      args,
      env: access.env,
      volumeMounts: [socketMount, ...access.volumeMounts],
    }),
    sidecar('provisioner'),
    sidecar('attacher'),
    sidecar('resizer'),
    ...(more?.containers ?? []),
  ];
  const leases = ['', 'external-attacher-leader-', 'external-resizer-'].map(
    (role) => role + driver.name.replaceAll('.', '-'),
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
      ...(more?.rules ?? []),
    ]),
    ...election(name, [...leases, ...(more?.leases ?? [])]),
    onControlPlanes(name, inputs, { containers, volumes: [{ name: 'socket', emptyDir: {} }, ...access.volumes] }),
  ];
}

function nodePlugin(inputs: AssetInputs, driver: DiskDriver): JsonObject[] {
  const { name, args, env, folders, rules, affinity } = driver.node;
  const kubelet = '/var/lib/kubelet';
  const shared = { kubelet, dev: '/dev', ...folders };
  const made = { socket: `${kubelet}/plugins/${driver.name}`, registration: `${kubelet}/plugins_registry` };
  const containers = [
    container(inputs, {
      name: driver.container,
      image: driver.images.driver,
      args,
      env,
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
      image: driver.images.registrar,
      args: [`--csi-address=${socket}`, `--kubelet-registration-path=${made.socket}/csi.sock`],
      volumeMounts: [socketMount, { name: 'registration', mountPath: '/registration' }],
    }),
  ];
  const hostPaths = (paths: Record<string, string>, type: string): JsonObject[] =>
    Object.entries(paths).map(([volume, path]) => ({ name: volume, hostPath: { path, type } }));
  return [
    ...accountWithRole(name, `slipway:${name}`, rules),
    onAllNodes(name, {
      ...(affinity && { affinity }),
      containers,
      volumes: [...hostPaths(shared, 'Directory'), ...hostPaths(made, 'DirectoryOrCreate')],
    }),
  ];
}

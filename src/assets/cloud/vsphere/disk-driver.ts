import type { JsonObject } from '../../../base/json.ts';
import { cloudSecretFolder } from '../../../spec/cloud-integration.ts';
import { hasZones } from '../../../spec/vsphere.ts';
import { vsphereDiskDriver, vsphereSecretKeys } from '../../../spec/vsphere-integration.ts';
import { configMap, namespace } from '../../addons/objects.ts';
import type { AssetInputs } from '../../graph.ts';
import { type DriverImages, diskDriverObjects, endpoint } from '../csi.ts';
import { withSidecars } from '../upstream.ts';
import { type Access, container, may, nodeNameVariable, roleFor } from '../workloads.ts';

const ofProject = (program: string): string => `registry.k8s.io/csi-vsphere/${program}:v3.5.1`;

export const driverImages: DriverImages & { syncer: string } = {
  ...withSidecars(ofProject('driver')),
  syncer: ofProject('syncer'),
  // As in the driver's own manifest. From v5 on, the provisioner expects nodes to have zones.
  provisioner: 'registry.k8s.io/sig-storage/csi-provisioner:v4.0.1',
};

const [controllerName, nodeName] = ['vsphere-csi-controller', 'vsphere-csi-node'];

/** The driver's switches. It does not start without this ConfigMap. */
const switches = 'internal-feature-states.csi.vsphere.vmware.com';

const ownGroup = 'cns.vmware.com';

/** The driver defines these itself. */
const ownResources = [
  'csinodetopologies',
  'cnsvolumeoperationrequests',
  'cnsvolumeinfoes',
  'cnsvspherevolumemigrations',
  'triggercsifullsyncs',
];

function variables(values: Record<string, string>): JsonObject[] {
  return Object.entries({ CSI_NAMESPACE: namespace, ...values }).map(([name, value]) => ({ name, value }));
}

/** `access` is to vCenter. */
export function diskDriverOfVsphere(inputs: AssetInputs, access: Access): JsonObject[] {
  const args = [`--fss-name=${switches}`, `--fss-namespace=${namespace}`];
  const config = { VSPHERE_CSI_CONFIG: `${cloudSecretFolder}/${vsphereSecretKeys.driverConfig}` };
  const serving = { CSI_ENDPOINT: endpoint, X_CSI_SPEC_DISABLE_LEN_CHECK: 'true' };
  const onDefinitions = (verbs: string): JsonObject => may(verbs, 'apiextensions.k8s.io', 'customresourcedefinitions');
  const timeout = '--timeout=5m';
  // It tells vCenter of claims and pods, and gives each node its zone.
  const syncer = container(inputs, {
    name: 'syncer',
    image: driverImages.syncer,
    args: [...args, '--leader-election'],
    env: [...variables(config), ...access.env],
    volumeMounts: access.volumeMounts,
  });
  const ofController = { ...config, ...serving, X_CSI_MODE: 'controller', X_CSI_SERIAL_VOL_ACCESS_TIMEOUT: '3m' };
  const ofNode = { ...serving, X_CSI_MODE: 'node', X_CSI_SPEC_REQ_VALIDATION: 'false', MAX_VOLUMES_PER_NODE: '59' };
  return [
    configMap(switches, { 'trigger-csi-fullsync': 'false', 'pv-to-backingdiskobjectid-mapping': 'false' }),
    ...[controllerName, nodeName].flatMap((account) =>
      roleFor(account, `slipway:${account}-switches`, [may('get list watch', '', 'configmaps')]),
    ),
    ...diskDriverObjects(inputs, {
      name: vsphereDiskDriver,
      container: 'vsphere',
      images: driverImages,
      controller: {
        name: controllerName,
        args,
        access: { ...access, env: [...variables(ofController), ...access.env] },
        sidecarArgs: {
          provisioner: [
            timeout,
            '--default-fstype=ext4',
            ...(hasZones(inputs.spec) ? ['--feature-gates=Topology=true', '--strict-topology'] : []),
          ],
          attacher: [timeout],
          resizer: [timeout, '--handle-volume-inuse-error=false'],
        },
        more: {
          containers: [syncer],
          leases: ['vsphere-syncer'],
          rules: [
            may('get list watch', '', 'pods'),
            may('get list watch create update delete', ownGroup, ...ownResources),
            onDefinitions('create'),
            { ...onDefinitions('get update'), resourceNames: ownResources.map((name) => `${name}.${ownGroup}`) },
          ],
        },
      },
      node: {
        name: nodeName,
        args,
        env: [nodeNameVariable, ...variables(ofNode)],
        folders: { 'block-devices': '/sys/block', devices: '/sys/devices' },
        rules: [may('get', '', 'nodes'), may('get watch create patch', ownGroup, 'csinodetopologies')],
      },
      classes: [{ name: 'vsphere' }],
    }),
  ];
}

import type { JsonObject } from '../base/json.ts';

/** Stands for a value that is settled only when the cluster is made. */
export const later = '\0later';

const flags = (...names: string[]): JsonObject[] => names.map((name) => ({ name, value: later }));

const component = (...names: string[]): JsonObject => ({ extraArgs: flags(...names), extraVolumes: [] });

const apiEndpoint = { advertiseAddress: later, bindPort: 6443 };

const nodeRegistration = { criSocket: later, kubeletExtraArgs: flags('node-ip', 'provider-id', 'node-labels') };

/** What a JSON patch finds in each document: the fields of kind's, on which patches in the wild rely, and slipway's. */
export const outlines: ReadonlyMap<string, JsonObject> = new Map(
  Object.entries<JsonObject>({
    ClusterConfiguration: {
      clusterName: later,
      kubernetesVersion: later,
      controlPlaneEndpoint: later,
      networking: { podSubnet: later, serviceSubnet: later },
      apiServer: {
        certSANs: ['localhost', '127.0.0.1'],
        ...component(
          'runtime-config',
          'feature-gates',
          'kubelet-certificate-authority',
          'shutdown-watch-termination-grace-period',
          'shutdown-delay-duration',
        ),
      },
      controllerManager: component('feature-gates', 'enable-hostpath-provisioner', 'kube-api-qps', 'kube-api-burst'),
      scheduler: component('feature-gates'),
      etcd: { local: { extraArgs: [] } },
    },
    InitConfiguration: { bootstrapTokens: [{ token: later }], localAPIEndpoint: apiEndpoint, nodeRegistration },
    JoinConfiguration: {
      controlPlane: { localAPIEndpoint: { ...apiEndpoint } },
      discovery: { bootstrapToken: { apiServerEndpoint: later, token: later, unsafeSkipCAVerification: later } },
      nodeRegistration,
    },
    KubeletConfiguration: {
      authentication: { anonymous: { enabled: false }, webhook: { enabled: true } },
      authorization: { mode: 'Webhook' },
      cgroupDriver: later,
      cgroupRoot: later,
      failSwapOn: false,
      imageGCHighThresholdPercent: 100,
      evictionHard: { 'nodefs.available': '0%', 'nodefs.inodesFree': '0%', 'imagefs.available': '0%' },
      featureGates: {},
    },
    KubeProxyConfiguration: {
      mode: later,
      iptables: { minSyncPeriod: later },
      conntrack: { maxPerCore: later },
      featureGates: {},
    },
  }),
);

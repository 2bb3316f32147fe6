import * as z from 'zod';
import { isJsonObject, type JsonObject } from '../base/json.ts';
import { type DeviceChoice, deviceKinds } from './devices.ts';
import { type ProviderChoice, providerNames } from './providers.ts';
import { type ClusterSpec, type KubeadmPatch, protocols } from './spec.ts';

const texts = z.record(z.string(), z.string());
const optionalText = z.string().optional();
const jsonObject = z.custom<JsonObject>(isJsonObject);
const protocol = z.enum(protocols);
const kubeadmPatches = z.array(
  z.custom<KubeadmPatch>((patch) => isJsonObject(patch) && typeof patch.kind === 'string'),
);

const nodeSettings = z.object({
  labels: texts,
  taints: z.array(
    z.object({
      key: z.string(),
      value: z.string().optional(),
      effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    }),
  ),
  mounts: z.array(
    z.object({
      hostPath: z.string(),
      nodePath: z.string(),
      readOnly: z.boolean(),
      propagation: z.enum(['HostToNode', 'Bidirectional']).optional(),
      selinuxRelabel: z.boolean().optional(),
    }),
  ),
  ports: z.array(z.object({ nodePort: z.int(), hostPort: z.int(), address: z.string(), protocol })),
  kubeadmPatches,
});

const nodeGroup = nodeSettings.extend({
  count: z.int(),
  resources: z.object({ cpus: z.number().optional(), memory: z.string().optional() }),
  nodes: z.array(nodeSettings).optional(),
  hosts: z.array(z.object({ ssh: z.string(), name: optionalText, address: optionalText })).optional(),
  machine: jsonObject.optional(),
  devices: z.array(z.union([z.enum(deviceKinds), z.custom<DeviceChoice>(isJsonObject)])).optional(),
  simulate: z.int().optional(),
});

/** The shape alone: a cluster must still open once the rules for new configs have moved on. */
export const storedSpec: z.ZodType<ClusterSpec> = z.object({
  apiVersion: z.literal('slipway/v1'),
  kind: z.literal('Cluster'),
  name: z.string(),
  kubernetes: z.string(),
  provider: z.union([z.enum(['auto', ...providerNames]), z.custom<ProviderChoice>(isJsonObject)]),
  architecture: z.enum(['amd64', 'arm64']).optional(),
  conventions: z.enum(['slipway', 'kind']).default('slipway'),
  kernelAccess: z.boolean().default(false),
  registry: z.object({ port: z.int() }).optional(),
  controlPlane: nodeGroup,
  pools: z.array(nodeGroup.extend({ name: z.string(), numbered: z.boolean().optional() })),
  networking: z.object({
    apiServer: z.object({
      address: z.string(),
      port: z.int(),
      extraNames: z.array(z.string()),
      endpoint: optionalText,
      endpointAddress: optionalText,
      virtualAddress: optionalText,
    }),
    ingress: z.object({ virtualAddresses: z.array(z.string()) }).optional(),
    ipFamily: z.enum(['ipv4', 'ipv6', 'dual']).default('ipv4'),
    nodeSubnet: z.string(),
    machineSubnets: z.array(z.string()).optional(),
    podSubnet: z.string(),
    serviceSubnet: z.string(),
    dnsDomain: z.string(),
    dnsSearch: z.array(z.string()).optional(),
    cni: z.enum(['slipway', 'none']),
    kubeProxy: z.enum(['iptables', 'ipvs', 'nftables', 'none']),
    loadBalancer: z.enum(['slipway', 'none']).default('none'),
  }),
  featureGates: z.record(z.string(), z.boolean()),
  flags: z.record(z.enum(['apiServer', 'controllerManager', 'scheduler', 'etcd', 'kubelet', 'kubeProxy']), texts),
  kubeadmPatches,
  containerdPatches: z.array(z.union([z.string(), z.object({ jsonPatch: z.array(jsonObject) })])),
  manifests: z.array(z.union([z.string(), jsonObject])),
  proxy: z.object({ http: optionalText, https: optionalText, noProxy: z.array(z.string()) }).optional(),
  trustBundle: optionalText,
  certificateAuthority: z.object({ certificate: z.string(), privateKey: z.string() }).optional(),
  pullSecret: optionalText,
  mirrors: z.array(z.object({ source: z.string(), mirrors: z.array(z.string()) })).optional(),
  sshKeys: z.array(z.string()).optional(),
  bundleUrl: optionalText,
  placement: z.record(z.string(), z.object({ offset: z.int(), podRanges: z.array(z.string()) })).optional(),
  addresses: z
    .object({
      api: optionalText,
      public: z.object({ name: optionalText, address: optionalText }).optional(),
      nodes: texts,
    })
    .optional(),
});

/** As the record will give it back, so that what is made from it now and later is alike. */
export function asStored(spec: ClusterSpec): ClusterSpec {
  return storedSpec.parse(JSON.parse(JSON.stringify(spec)));
}

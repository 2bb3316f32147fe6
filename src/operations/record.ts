import * as z from 'zod';
import { isJsonObject, type JsonObject } from '../base/json.ts';
import { packageSchema } from '../release/cache.ts';
import type { ClusterSpec, KubeadmPatch } from '../spec/spec.ts';

const texts = z.record(z.string(), z.string());
const protocol = z.enum(['TCP', 'UDP']);
const provider = z.enum(['embedded']);
const kubeadmPatches = z.array(
  z.custom<KubeadmPatch>((patch) => isJsonObject(patch) && typeof patch.kind === 'string'),
);

const nodeGroup = z.object({
  count: z.int(),
  labels: texts,
  taints: z.array(
    z.object({
      key: z.string(),
      value: z.string().optional(),
      effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    }),
  ),
  mounts: z.array(z.object({ hostPath: z.string(), nodePath: z.string(), readOnly: z.boolean() })),
  ports: z.array(z.object({ nodePort: z.int(), hostPort: z.int(), address: z.string(), protocol })),
  resources: z.object({ cpus: z.number().optional(), memory: z.string().optional() }),
  kubeadmPatches,
});

/** The shape alone: a cluster must still open once the rules for new configs have moved on. */
const storedSpec: z.ZodType<ClusterSpec> = z.object({
  apiVersion: z.literal('slipway/v1'),
  kind: z.literal('Cluster'),
  name: z.string(),
  kubernetes: z.string(),
  provider,
  controlPlane: nodeGroup,
  pools: z.array(nodeGroup.extend({ name: z.string() })),
  networking: z.object({
    apiServer: z.object({ address: z.string(), port: z.int(), extraNames: z.array(z.string()) }),
    nodeSubnet: z.string(),
    podSubnet: z.string(),
    serviceSubnet: z.string(),
    dnsDomain: z.string(),
    cni: z.enum(['slipway', 'none']),
    kubeProxy: z.enum(['iptables', 'nftables', 'none']),
  }),
  featureGates: z.record(z.string(), z.boolean()),
  flags: z.record(z.enum(['apiServer', 'controllerManager', 'scheduler', 'etcd', 'kubelet', 'kubeProxy']), texts),
  kubeadmPatches,
  containerdPatches: z.array(z.string()),
  manifests: z.array(z.union([z.string(), z.custom<JsonObject>(isJsonObject)])),
});

/** Enough to find what a cluster has on the host. */
export const identitySchema = z.object({
  /** Tells this cluster's things from those of a namesake in another home. */
  id: z.string().regex(/^[a-z0-9-]+$/),
  name: z.string(),
  provider,
});
export type ClusterIdentity = z.infer<typeof identitySchema>;

export const recordFormat = 1;

/** `cluster.json` */
export const recordSchema = identitySchema.extend({
  state: z.enum(['creating', 'created', 'deleting']),
  createdAt: z.string(),
  /** False for a folder of the user's that was there before. */
  ownsFolder: z.boolean(),
  /** The API's URL on the host, and where each mapped port was published. */
  server: z.string().optional(),
  ports: z.array(z.object({ node: z.string(), nodePort: z.int(), address: z.string(), hostPort: z.int(), protocol })),
  /** The user's files that were given this cluster's context. */
  kubeconfigFiles: z.array(z.string()),
  spec: storedSpec,
  release: z.object({ version: z.string(), source: z.string(), packages: z.array(packageSchema) }),
});
export type ClusterRecord = z.infer<typeof recordSchema>;

import * as z from 'zod';
import * as rules from '../rules.ts';
import { protocols } from '../spec.ts';
import { defaultMinor, oldestMinor } from '../versions.ts';
import { deviceFields } from './devices.ts';
import * as field from './fields.ts';
import { hostAddress, hostPort, networking } from './networking.ts';
import { host, provider, site } from './site.ts';

const hostPath = field.text('invalid-path', rules.hostPath);

const mount = z.strictObject({
  hostPath: hostPath.describe("A file or folder that exists on the host, absolute or relative to the config's folder."),
  nodePath: field.nodePath.describe(
    'The absolute path at which it appears in the node, not at or above one that slipway writes, such as /opt.',
  ),
  readOnly: z.boolean().default(false).describe('Keeps the node from writing to it.'),
  propagation: z
    .enum(['HostToNode', 'Bidirectional'])
    .optional()
    .describe(
      "HostToNode passes on what the host later mounts below it. Bidirectional also passes the node's mounts back.",
    ),
  selinuxRelabel: z
    .boolean()
    .optional()
    .describe('Has the engine relabel the files, so that SELinux lets the node use them.'),
});

const port = z.strictObject({
  nodePort: field.wholeNumber('invalid-port', 1, 65535).describe('The port on the node, such as 30080.'),
  hostPort: hostPort.describe('The port on the host. 0 takes any free one.'),
  address: hostAddress.describe('The address of the host to listen on; 0.0.0.0 or :: for all.'),
  protocol: z.enum(protocols).default('TCP').describe('The protocol to forward.'),
});

const resources = z.strictObject({
  cpus: field.ruled(z.number(), 'invalid-resources', rules.cpus).optional().meta({
    description: 'How many CPUs each node may use, from 0.01. By default no limit.',
    minimum: 0.01,
  }),
  memory: field
    .text('invalid-resources', rules.memory)
    .optional()
    .describe('Memory for each node, such as 2Gi. At least 256Mi, or 768Mi on a control plane.'),
});

const node = {
  labels: field.labels
    .prefault({})
    .describe("Labels for each node, by Kubernetes' rules. Those under node-role.kubernetes.io are allowed."),
  taints: z
    .array(field.taint)
    .prefault([])
    .describe('Taints for each node, each key=value:Effect, key:Effect, or a map.'),
  mounts: z.array(mount).prefault([]).describe('Host files and folders that each node sees.'),
  ports: z.array(port).prefault([]).describe("Ports to publish on the host. A group's are those of its first node."),
  kubeadmPatches: z.array(field.kubeadmPatch).prefault([]).describe("Applied after the cluster's own patches."),
};

const group = {
  ...node,
  resources: resources.prefault({}).describe('Limits for each node.'),
  nodes: z.array(z.strictObject(node)).optional().describe('What the first nodes have besides, in their order.'),
  hosts: z
    .array(host)
    .optional()
    .describe("The ssh provider's machines, one for each node: [user@]host[:port], or a map."),
  machine: field.kubernetesObject
    .optional()
    .describe("What a platform is told of each machine, such as its size. Its fields are the provider's."),
  ...deviceFields,
};

const containerdPatch = z.union([
  z.string().describe('TOML to merge in.'),
  z.strictObject({ jsonPatch: z.array(field.kubernetesObject).describe('RFC 6902 operations.') }),
]);

const controlPlane = z.strictObject({
  count: field.ruled(z.number(), 'invalid-count', rules.controlPlaneCount).optional().meta({
    description:
      "By default 1, or one for each host. 2 or 4 pass with a warning, if not local or with kind's conventions.",
    enum: rules.controlPlaneCounts,
  }),
  ...group,
});

const pool = z.strictObject({
  name: field
    .dnsLabel(rules.maxHostName)
    .default('worker')
    .describe('A DNS label. Nodes are named <cluster>-<pool>, <cluster>-<pool>2 and so on.'),
  numbered: z
    .boolean()
    .optional()
    .describe('Names the nodes <cluster>-<pool>-1, <cluster>-<pool>-2 and so on instead.'),
  count: field
    .wholeNumber('invalid-count', 0, rules.maxNodes)
    .optional()
    .describe('How many nodes: by default 1, or one for each host.'),
  ...group,
});

const flagsOf = (program: string): z.ZodPrefault<typeof field.flags> =>
  field.flags.prefault({}).describe(`Flags for ${program}.`);

const flags = z.strictObject({
  apiServer: flagsOf('kube-apiserver'),
  controllerManager: flagsOf('kube-controller-manager'),
  scheduler: flagsOf('kube-scheduler'),
  etcd: flagsOf('etcd'),
  kubelet: flagsOf('the kubelet'),
  kubeProxy: flagsOf('kube-proxy'),
});

const defaultRegistryPort = 5001;

/** Each field by itself. What depends on several fields is in `../checks`. */
export const slipwaySchema = z.strictObject({
  $schema: z.string().optional().describe('For editors. slipway does not read it.'),
  apiVersion: z.literal('slipway/v1').default('slipway/v1').describe('The version of this format.'),
  kind: z.literal('Cluster').default('Cluster').describe('What the file describes.'),
  name: field.text('invalid-name', rules.clusterName).default('slipway').meta({
    description: 'Lower-case letters, digits, hyphens and dots. At most 49 characters: 40 with several control planes.',
    maxLength: rules.maxClusterName,
  }),
  kubernetes: field.version
    .prefault(defaultMinor)
    .describe(`A minor from ${oldestMinor} on, or an exact version such as 1.34.3. A leading v is dropped.`),
  provider: provider
    .default('auto')
    .describe('What makes the machines. The default, auto, takes Docker or podman if one answers, else embedded.'),
  architecture: z
    .enum(['amd64', 'arm64'])
    .optional()
    .describe(
      "The machines' processor. By default what they or their types have; for boot documents and bundles, this host's.",
    ),
  conventions: z
    .enum(['slipway', 'kind'])
    .default('slipway')
    .describe("With kind, the cluster gets kind's context name, container labels and network."),
  kernelAccess: z
    .boolean()
    .default(false)
    .describe("Drops the nodes' user namespace, and gives them bpffs and the kernel's modules, as eBPF CNIs need."),
  registry: z
    .union([
      z.boolean().transform((wanted) => (wanted ? { port: defaultRegistryPort } : undefined)),
      z.strictObject({
        port: field
          .wholeNumber('invalid-port', 0, 65535)
          .default(defaultRegistryPort)
          .describe('The port on localhost. 0 takes any free one.'),
      }),
    ])
    .optional()
    .describe('Runs an image registry that the host and the nodes know as localhost:5001, or by another port.'),
  controlPlane: controlPlane.prefault({}).describe('The nodes that run etcd and the API.'),
  pools: z.array(pool).prefault([]).describe('Groups of like workers.'),
  networking: networking.prefault({}).describe("The cluster's networks."),
  featureGates: z
    .record(field.text('invalid-feature-gate', rules.featureGate), z.boolean())
    .prefault({})
    .describe('Names of gates, each true or false. One that the version lacks is refused.'),
  flags: flags
    .prefault({})
    .describe('Command-line flags for each component, by name. Dashes in front are dropped, and values become text.'),
  kubeadmPatches: z
    .array(field.kubeadmPatch)
    .prefault([])
    .describe("Patches for kubeadm's documents: merges, or a kind and jsonPatch."),
  containerdPatches: z
    .array(containerdPatch)
    .prefault([])
    .describe("Patches for containerd's config: TOML to merge in, or a map."),
  manifests: z
    .array(z.union([hostPath, field.kubernetesObject]))
    .prefault([])
    .describe(
      'Paths of YAML or JSON files, which may hold several documents and Lists, or Kubernetes objects. They are applied to the new cluster.',
    ),
  ...site,
});

/** A cluster as its user describes it: the slipway config file, as an object. Everything has a default. */
export interface ClusterConfig {
  /** For editors. slipway does not read it. */
  $schema?: string;
  /** Required in files. */
  apiVersion?: 'slipway/v1';
  /** Required in files. */
  kind?: 'Cluster';
  /** Lower-case letters, digits, hyphens and dots; at most 49. Default: `slipway`. */
  name?: string;
  /** A minor (`'1.34'`) or an exact version (`'1.34.3'`). Prefer text: the number `1.30` is `1.3`. */
  kubernetes?: string | number;
  /** What makes the machines. Default: `auto`, which takes Docker or podman if one answers, else `embedded`. */
  provider?: 'auto' | keyof ProviderConfig | ProviderConfig;
  /** The machines' processor. Default: what they have, or this host's. */
  architecture?: 'amd64' | 'arm64';
  /** With `kind`, the cluster gets kind's context name, container labels and network. Default: `slipway`. */
  conventions?: 'slipway' | 'kind';
  /** Drops the nodes' user namespace, and gives them bpffs and the kernel's modules. Default: false. */
  kernelAccess?: boolean;
  /** Runs an image registry on `localhost`, by default at port 5001. Port 0 takes any free one. */
  registry?: boolean | { port?: number };
  /** The nodes that run etcd and the API. */
  controlPlane?: ControlPlaneConfig;
  /** Groups of like workers. Default: none. */
  pools?: PoolConfig[];
  networking?: NetworkingConfig;
  /** Kubernetes feature gates, by name. */
  featureGates?: Record<string, boolean>;
  flags?: FlagsConfig;
  /** Patches for kubeadm's documents. */
  kubeadmPatches?: KubeadmPatchConfig[];
  /** TOML that is merged into containerd's config, or RFC 6902 operations on it. */
  containerdPatches?: (string | { jsonPatch: Record<string, unknown>[] })[];
  /** Paths of YAML or JSON files, or Kubernetes objects, to apply to the new cluster. */
  manifests?: (string | Record<string, unknown>)[];
  /** The nodes' way out. Default: this host's proxy variables. */
  proxy?: { http?: string; https?: string; noProxy?: string[] };
  /** More certificate authorities for nodes to trust, in PEM. */
  trustBundle?: string;
  /** The cluster's authority, in PEM, with an RSA or P-256 key. Default: a new one. */
  certificateAuthority?: { certificate: string; privateKey: string };
  /** Logins for registries, as the JSON text of Docker's `config.json`. */
  pullSecret?: string;
  /** Images under `source`, a registry with or without a path, are looked for at its `mirrors` first. */
  mirrors?: { source: string; mirrors: string[] }[];
  /** Public keys that may log in as `core` to machines that boot by themselves. */
  sshKeys?: string[];
  /** Where the first machine that boots by itself finds the bundle: an http(s) URL, or an absolute path on it. */
  bundleUrl?: string;
}

/** One key, with that provider's settings. docs/config-reference.md lists them. */
export type ProviderConfig = { ssh?: SshConfig | null } & {
  [Local in 'embedded' | 'docker' | 'podman']?: Record<string, never> | null;
} & { [Platform in 'none' | 'baremetal' | 'vsphere' | 'aws' | 'azure' | 'gcp']?: Record<string, unknown> | null };

/** All else is left to your SSH config. Relative paths start where a mount's do. */
export interface SshConfig {
  /** For hosts that name none. */
  user?: string;
  identityFile?: string;
  configFile?: string;
  knownHostsFile?: string;
  /** Jump hosts, each `[user@]host[:port]`, joined by commas. */
  jump?: string;
}

export interface HostConfig {
  /** `[user@]host[:port]`, where the host may be an alias in your SSH config. */
  ssh: string;
  /** The node's name, in place of the usual one. */
  name?: string;
  /** The node's IPv4 address and, after a comma, its IPv6 one. Default: what the host has. */
  address?: string;
}

/** What a group gives to its nodes, or a node has for itself. */
export interface NodeConfig {
  /** Numbers and booleans become text, and `null` the empty value. */
  labels?: Record<string, string | number | boolean | null>;
  /** Each is an object, or text of the form `key=value:Effect` or `key:Effect`. */
  taints?: (string | TaintConfig)[];
  /** Host files and folders that each node sees. */
  mounts?: MountConfig[];
  /** Ports to publish on the host. A group's are those of its first node. */
  ports?: PortConfig[];
  /** Applied after the cluster's own patches. */
  kubeadmPatches?: KubeadmPatchConfig[];
}

/** What the control plane and the pools have in common. */
export interface NodeGroupConfig extends NodeConfig {
  /** Limits for each node. Default: none. */
  resources?: ResourcesConfig;
  /** What the first nodes have besides, in their order. */
  nodes?: NodeConfig[];
  /** The `ssh` provider's machines, one for each node. Text stands for a host's `ssh`. */
  hosts?: (string | HostConfig)[];
  /** What a platform is told of each machine, in its own terms. */
  machine?: Record<string, unknown>;
  /** What pods can ask each node for. Default: what the size of its machine implies. */
  devices?: ('nvidia' | 'sgx' | { nvidia?: NvidiaConfig; sgx?: DeviceConfig })[];
  /** How many stand-ins each node offers for each of its devices, in place of hardware. Default: 0. */
  simulate?: number;
}

export interface DeviceConfig {
  /** The version to install on a machine that has no working driver. Prefer text: the number `2.10` is `2.1`. */
  driver?: string | number;
  /** Keeps pods off the nodes unless they tolerate the name of the resource. Default: false. */
  taint?: boolean;
  /** Whose device plugin offers it. With `none`, you install one yourself. Default: `slipway`. */
  plugin?: 'slipway' | 'vendor' | 'none';
}

export interface NvidiaConfig extends DeviceConfig {
  /** Which of this host's GPUs a local node gets, each the N of `/dev/nvidiaN`. Default: all. */
  gpus?: number[];
}

export interface ControlPlaneConfig extends NodeGroupConfig {
  /** 1, 3 or 5. Default: 1, or one for each host. */
  count?: number;
}

export interface PoolConfig extends NodeGroupConfig {
  /** Nodes are named `<cluster>-<pool>`, `<cluster>-<pool>2` and so on. Default: `worker`. */
  name?: string;
  /** Names the nodes `<cluster>-<pool>-1`, `-2` and so on instead. Default: false. */
  numbered?: boolean;
  /** Default: 1, or one for each host. A cluster has at most 5000 nodes. */
  count?: number;
}

export interface TaintConfig {
  key: string;
  value?: string | number | boolean;
  effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

export interface MountConfig {
  /** A relative path starts at the config file's folder, or else at the working directory. */
  hostPath: string;
  /** An absolute path other than `/`. */
  nodePath: string;
  /** Default: false. */
  readOnly?: boolean;
  /** Which way later mounts below it are passed on. Default: neither. */
  propagation?: 'HostToNode' | 'Bidirectional';
  /** Has the engine relabel the files for SELinux. Default: false. */
  selinuxRelabel?: boolean;
}

export interface PortConfig {
  /** The port on the node. */
  nodePort: number;
  /** Default: 0, which takes any free port. */
  hostPort?: number;
  /** The address of the host to listen on. Default: `127.0.0.1`. */
  address?: string;
  /** Default: `TCP`. */
  protocol?: 'TCP' | 'UDP' | 'SCTP';
}

export interface ResourcesConfig {
  /** Fractions are allowed. */
  cpus?: number;
  /** A Kubernetes quantity such as `2Gi`: at least `256Mi`, or `768Mi` on a control plane. */
  memory?: string;
}

/** No range may overlap another. In a dual-stack cluster, each is an IPv4 and an IPv6 range joined by a comma. */
export interface NetworkingConfig {
  apiServer?: ApiServerConfig;
  /** Spare addresses, at most one of each family, that slipway keeps on a node for your ingress controller. */
  ingress?: { virtualAddresses?: string[] };
  /** Default: `ipv4`. */
  ipFamily?: 'ipv4' | 'ipv6' | 'dual';
  /** Default: a range that is free. */
  nodeSubnet?: string;
  /** Nodes on machines that are not local take the addresses that lie in these ranges. */
  machineSubnets?: string[];
  /** Every node takes a /24 or a /64 of it. Default: `10.244.0.0/16`, `fd00:10:244::/56`. */
  podSubnet?: string;
  /** Default: `10.96.0.0/16`, `fd00:10:96::/112`. */
  serviceSubnet?: string;
  /** Default: `cluster.local`. */
  dnsDomain?: string;
  /** The nodes' DNS search list. Default: the provider's. */
  dnsSearch?: string[];
  /** With `none`, you install a pod network yourself. Default: `slipway`. */
  cni?: 'slipway' | 'none';
  /** `nftables` needs Kubernetes 1.31 or later. Default: `iptables`. */
  kubeProxy?: 'iptables' | 'ipvs' | 'nftables' | 'none';
  /** With `none`, you serve Services of type LoadBalancer yourself. Default: `slipway` on local machines. */
  loadBalancer?: 'slipway' | 'none';
}

/** How the Kubernetes API is reached from the host. */
export interface ApiServerConfig {
  /** Default: `127.0.0.1`. */
  address?: string;
  /** Default: 0, which takes any free port. */
  port?: number;
  /** More DNS names and addresses for the API's certificate. */
  extraNames?: string[];
  /** For machines that are not local: `host` or `host:port` of your load balancer, or the name of `virtualAddress`. */
  endpoint?: string;
  /** The balancer's address, for as long as its name does not resolve. */
  endpointAddress?: string;
  /** A spare address on the control planes' link, which slipway keeps on one whose API is ready. */
  virtualAddress?: string;
}

/** Values by flag name. Dashes in front of a name are dropped. */
export type Flags = Record<string, string | number | boolean>;

export interface FlagsConfig {
  apiServer?: Flags;
  controllerManager?: Flags;
  scheduler?: Flags;
  etcd?: Flags;
  kubelet?: Flags;
  kubeProxy?: Flags;
}

/**
 * A merge patch, as an object or as YAML text. Its `kind` is `ClusterConfiguration`, `InitConfiguration`,
 * `JoinConfiguration`, `KubeletConfiguration` or `KubeProxyConfiguration`. With `jsonPatch` beside
 * `kind`, it is a list of RFC 6902 operations instead.
 */
export type KubeadmPatchConfig = string | { kind: string; [field: string]: unknown };

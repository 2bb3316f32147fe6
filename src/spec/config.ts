/** A cluster as its user describes it: the slipway config file, as an object. Everything has a default. */
export interface ClusterConfig {
  /** For editors. slipway does not read it. */
  $schema?: string;
  /** Required in files. */
  apiVersion?: 'slipway/v1';
  /** Required in files. */
  kind?: 'Cluster';
  /** A DNS label of at most 40 characters. Default: `slipway`. */
  name?: string;
  /** A minor (`'1.34'`) or an exact version (`'1.34.3'`). Prefer text: the number `1.30` is `1.3`. */
  kubernetes?: string | number;
  /** What makes the machines. Default: `embedded`. */
  provider?: 'embedded' | { embedded?: Record<string, never> };
  /** The nodes that run etcd and the API. */
  controlPlane?: ControlPlaneConfig;
  /** Groups of like workers. Default: none. */
  pools?: PoolConfig[];
  networking?: NetworkingConfig;
  /** Kubernetes feature gates, by name. */
  featureGates?: Record<string, boolean>;
  flags?: FlagsConfig;
  /** Merge patches for kubeadm's documents. */
  kubeadmPatches?: KubeadmPatchConfig[];
  /** TOML that is merged into containerd's config. */
  containerdPatches?: string[];
  /** Paths of YAML or JSON files, or Kubernetes objects, to apply to the new cluster. */
  manifests?: (string | Record<string, unknown>)[];
}

/** What the control plane and the pools have in common. */
export interface NodeGroupConfig {
  /** Numbers and booleans become text, and `null` the empty value. */
  labels?: Record<string, string | number | boolean | null>;
  /** Each is an object, or text of the form `key=value:Effect` or `key:Effect`. */
  taints?: (string | TaintConfig)[];
  /** Host files and folders that each node sees. */
  mounts?: MountConfig[];
  /** Ports of the group's first node to publish on the host. */
  ports?: PortConfig[];
  /** Limits for each node. Default: none. */
  resources?: ResourcesConfig;
  /** Applied after the cluster's own patches. */
  kubeadmPatches?: KubeadmPatchConfig[];
}

export interface ControlPlaneConfig extends NodeGroupConfig {
  /** 1, 3 or 5. Default: 1. */
  count?: number;
}

export interface PoolConfig extends NodeGroupConfig {
  /** Nodes are named `<cluster>-<pool>`, `<cluster>-<pool>2` and so on. Default: `worker`. */
  name?: string;
  /** Default: 1. A cluster has at most 200 nodes. */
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
}

export interface PortConfig {
  /** The port on the node. */
  nodePort: number;
  /** Default: 0, which takes any free port. */
  hostPort?: number;
  /** The IPv4 address of the host to listen on. Default: `127.0.0.1`. */
  address?: string;
  /** Default: `TCP`. */
  protocol?: 'TCP' | 'UDP';
}

export interface ResourcesConfig {
  /** Fractions are allowed. */
  cpus?: number;
  /** A Kubernetes quantity such as `2Gi`: at least `256Mi`, or `768Mi` on a control plane. */
  memory?: string;
}

/** All ranges are IPv4, and none may overlap another. */
export interface NetworkingConfig {
  apiServer?: ApiServerConfig;
  /** Default: the first of `10.213.0.0/22`, `172.29.0.0/22` and `192.168.212.0/22` that is free. */
  nodeSubnet?: string;
  /** Every node takes a /24 of it. Default: `10.244.0.0/16`. */
  podSubnet?: string;
  /** From /12 to /28. Default: `10.96.0.0/16`. */
  serviceSubnet?: string;
  /** Default: `cluster.local`. */
  dnsDomain?: string;
  /** With `none`, you install a pod network yourself. Default: `slipway`. */
  cni?: 'slipway' | 'none';
  /** `nftables` needs Kubernetes 1.31 or later. Default: `iptables`. */
  kubeProxy?: 'iptables' | 'nftables' | 'none';
}

/** How the Kubernetes API is reached from the host. */
export interface ApiServerConfig {
  /** Default: `127.0.0.1`. */
  address?: string;
  /** Default: 0, which takes any free port. */
  port?: number;
  /** More DNS names and addresses for the API's certificate. */
  extraNames?: string[];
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
 * `JoinConfiguration`, `KubeletConfiguration` or `KubeProxyConfiguration`.
 */
export type KubeadmPatchConfig = string | { kind: string; [field: string]: unknown };

import type { JsonObject } from '../base/json.ts';
import type { DeviceChoice } from './device-choice.ts';
import type { ProviderChoice } from './providers.ts';

/**
 * A cluster as every later stage sees it: defaulted, validated, with absolute paths.
 * It is itself a valid slipway config, which is what `convert` prints and the cluster's folder keeps.
 */
export interface ClusterSpec {
  apiVersion: 'slipway/v1';
  kind: 'Cluster';
  name: string;
  /** A minor (`1.34`) or an exact version (`1.34.3`), without a leading `v`. */
  kubernetes: string;
  provider: ProviderChoice;
  /** The machines' processor. By default what they turn out to have, or this host's. */
  architecture?: 'amd64' | 'arm64' | undefined;
  /** Whose context name, container labels and shared network the cluster gets. */
  conventions: 'slipway' | 'kind';
  /** Nodes get no user namespace, but bpffs, a shared `/sys` and the kernel's modules, as eBPF CNIs need. */
  kernelAccess: boolean;
  /** An image registry, published on the host's loopback. Port 0 takes any free one. */
  registry?: { port: number } | undefined;
  controlPlane: NodeGroup;
  pools: Pool[];
  networking: Networking;
  featureGates: Record<string, boolean>;
  /** Flag names without dashes in front. */
  flags: Record<Component, Record<string, string>>;
  kubeadmPatches: KubeadmPatch[];
  containerdPatches: ContainerdPatch[];
  /** Each is the path of a YAML or JSON file, or a Kubernetes object. */
  manifests: (string | JsonObject)[];
  /** For the nodes' way out, in place of this host's variables. The URLs may hold a password. */
  proxy?: { http?: string | undefined; https?: string | undefined; noProxy: string[] } | undefined;
  /** More certificate authorities for nodes to trust, in PEM. */
  trustBundle?: string | undefined;
  /** The authority that the cluster starts with, in PEM, in place of a new one. Its key is a secret. */
  certificateAuthority?: { certificate: string; privateKey: string } | undefined;
  /** Logins for registries, as the JSON of Docker's `config.json`. A secret. */
  pullSecret?: string | undefined;
  /** Images under `source`, a registry with or without a path, are looked for at its `mirrors` first. */
  mirrors?: { source: string; mirrors: string[] }[] | undefined;
  /** Public keys that may log in to a machine that boots by itself, as `core`. */
  sshKeys?: string[] | undefined;
  /** Where the first machine that boots by itself finds the bundle. */
  bundleUrl?: string | undefined;
  /** By node name, once a local cluster has been changed. No config has this; the record's `askedSpec` is without. */
  placement?: Record<string, Placement> | undefined;
  /** Where a cloud has put the cluster. No config has this either. */
  addresses?: CloudAddresses | undefined;
}

export interface CloudAddresses {
  /** Of the balancer by which nodes reach the API. In a borrowed subnet it is not known ahead. */
  api?: string | undefined;
  /** Where users reach the API, unless the cluster is private. What is not known ahead is once it has been made. */
  public?: { name?: string | undefined; address?: string | undefined } | undefined;
  /** By name, for the machines that slipway makes one by one. */
  nodes: Record<string, string>;
}

/** What a node keeps, whichever others come and go. */
export interface Placement {
  /** Of its address in the node subnet. */
  offset: number;
  /** None until its Node has been seen. */
  podRanges: string[];
}

export type Component = 'apiServer' | 'controllerManager' | 'scheduler' | 'etcd' | 'kubelet' | 'kubeProxy';

/** What a group gives to its nodes, or a node has for itself. */
export interface NodeSettings {
  labels: Record<string, string>;
  taints: Taint[];
  mounts: Mount[];
  /** A group's are published from its first node. */
  ports: PortMapping[];
  /** Applied after the cluster's own. */
  kubeadmPatches: KubeadmPatch[];
}

export interface NodeGroup extends NodeSettings {
  count: number;
  /** Limits for each node. `memory` is a Kubernetes quantity such as `2Gi`. */
  resources: { cpus?: number; memory?: string };
  /** What the first nodes have besides, in their order. */
  nodes?: NodeSettings[] | undefined;
  /** The user's own machines, one for each node. */
  hosts?: Host[] | undefined;
  /** What a platform is told of each machine, such as its size and disk, in that platform's terms. */
  machine?: JsonObject | undefined;
  /** With those that the machines' size implies. Read it through `devicesOf`. */
  devices?: DeviceChoice[] | undefined;
  /** How many stand-ins each node offers for each of its devices, in place of hardware. */
  simulate?: number | undefined;
}

export interface Host {
  /** `[user@]host[:port]`, where the host may be an alias in the user's SSH config. */
  ssh: string;
  /** The node's name, in place of the usual one. */
  name?: string | undefined;
  /** The node's IPv4 address and, after a comma, its IPv6 one. A create fills in what the host has. */
  address?: string | undefined;
}

export interface Pool extends NodeGroup {
  name: string;
  /** Its nodes' names end in `-1`, `-2` and so on, so that those of `pool` and `pool2` stay apart. */
  numbered?: boolean | undefined;
}

export interface Taint {
  key: string;
  value?: string;
  effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

export interface Mount {
  hostPath: string;
  nodePath: string;
  readOnly: boolean;
  /** Whether later mounts below it reach the node, and the node's reach the host. By default neither do. */
  propagation?: 'HostToNode' | 'Bidirectional' | undefined;
  /** Lets the engine give the files a label that SELinux lets the node read. */
  selinuxRelabel?: boolean | undefined;
}

export interface PortMapping {
  nodePort: number;
  /** 0 takes any free port. */
  hostPort: number;
  address: string;
  protocol: Protocol;
}

export const protocols = ['TCP', 'UDP', 'SCTP'] as const;

export type Protocol = (typeof protocols)[number];

/** How the API is reached on machines that are not local. */
export interface ApiEndpoint {
  /** `host` or `host:port` of the user's balancer, or the DNS name of `virtualAddress`. */
  endpoint?: string | undefined;
  /** The balancer's address, for as long as its name does not resolve. Nodes always use it. */
  endpointAddress?: string | undefined;
  /** A spare address on the control planes' link, which slipway keeps on one whose API is ready. */
  virtualAddress?: string | undefined;
}

export interface Networking {
  /** Where the API is published on the host (port 0 takes any free one), and more names for its certificate. */
  apiServer: { address: string; port: number; extraNames: string[] } & ApiEndpoint;
  /** Spare addresses, at most one of each family, that slipway keeps on a node for the ingress controller. */
  ingress?: { virtualAddresses: string[] } | undefined;
  ipFamily: 'ipv4' | 'ipv6' | 'dual';
  /** An IPv4 range, as machines always have such an address; unless the family is `ipv4`, a comma and an IPv6 one. */
  nodeSubnet: string;
  /** Of the addresses of a machine that slipway does not make, its node takes those in these ranges. */
  machineSubnets?: string[] | undefined;
  /** One range for each family, joined by a comma. The first Service range's family is the primary one. */
  podSubnet: string;
  serviceSubnet: string;
  dnsDomain: string;
  /** The nodes' DNS search list. By default the provider's. */
  dnsSearch?: string[] | undefined;
  cni: 'slipway' | 'none';
  kubeProxy: 'iptables' | 'ipvs' | 'nftables' | 'none';
  /** What serves Services of type LoadBalancer. */
  loadBalancer: 'slipway' | 'none';
}

/** TOML to merge into containerd's config, or RFC 6902 operations on it. */
export type ContainerdPatch = string | { jsonPatch: JsonObject[] };

/** A merge patch for the kubeadm document of that `kind`. */
export interface KubeadmPatch extends JsonObject {
  kind: string;
}

import type { JsonObject } from '../base/json.ts';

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
  provider: ProviderName;
  controlPlane: NodeGroup;
  pools: Pool[];
  networking: Networking;
  featureGates: Record<string, boolean>;
  /** Flag names without dashes in front. */
  flags: Record<Component, Record<string, string>>;
  kubeadmPatches: KubeadmPatch[];
  /** TOML, merged into containerd's config. */
  containerdPatches: string[];
  /** Each is the path of a YAML or JSON file, or a Kubernetes object. */
  manifests: (string | JsonObject)[];
}

export type ProviderName = 'embedded';

export type Component = 'apiServer' | 'controllerManager' | 'scheduler' | 'etcd' | 'kubelet' | 'kubeProxy';

export interface NodeGroup {
  count: number;
  labels: Record<string, string>;
  taints: Taint[];
  mounts: Mount[];
  /** Published from the group's first node. */
  ports: PortMapping[];
  /** Limits for each node. `memory` is a Kubernetes quantity such as `2Gi`. */
  resources: { cpus?: number; memory?: string };
  /** Applied after the cluster's own. */
  kubeadmPatches: KubeadmPatch[];
}

export interface Pool extends NodeGroup {
  name: string;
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
}

export interface PortMapping {
  nodePort: number;
  /** 0 takes any free port. */
  hostPort: number;
  address: string;
  protocol: 'TCP' | 'UDP';
}

export interface Networking {
  /** Where the API is published on the host (port 0 takes any free one), and more names for its certificate. */
  apiServer: { address: string; port: number; extraNames: string[] };
  nodeSubnet: string;
  podSubnet: string;
  serviceSubnet: string;
  dnsDomain: string;
  cni: 'slipway' | 'none';
  kubeProxy: 'iptables' | 'nftables' | 'none';
}

/** A merge patch for the kubeadm document of that `kind`. */
export interface KubeadmPatch extends JsonObject {
  kind: string;
}

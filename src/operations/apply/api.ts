// Part of the library's contract. Nothing here may name an internal type.
import type { ClusterConfig } from '../../spec/config.ts';
import type { ClusterSelector, ErasedDisk, EraseOptions, WaitOptions } from '../api.ts';
import type { CheckOptions, DrainOptions, WorkloadReport } from '../checks/api.ts';

export interface PlanOptions extends WaitOptions, ClusterSelector {
  /** A config, or the path of one (`-` is standard input). By default the cluster's own. The options below win over it. */
  config?: ClusterConfig | string | undefined;
  provider?: string | undefined;
  kubernetes?: string | undefined;
  controlPlanes?: number | undefined;
  workers?: number | undefined;
  /** Gives local nodes stand-ins for their devices, or for those of the cluster that they rehearse. */
  simulateDevices?: boolean | undefined;
}

/** For whatever takes nodes out of service. `force` also gives up leaving hosts that cannot be reached. */
export interface DisruptionOptions extends WaitOptions, CheckOptions, DrainOptions, EraseOptions {}

export interface ApplyOptions extends PlanOptions, DisruptionOptions {}

export interface ScaleOptions extends DisruptionOptions {
  /** A pool's name, or `control-plane`. */
  pool: string;
  count: number;
}

/** One of the three says which nodes are meant. */
export interface RollOptions extends DisruptionOptions {
  /** The cluster's name in front may be left out. */
  nodes?: readonly string[] | undefined;
  pools?: readonly string[] | undefined;
  all?: boolean | undefined;
}

export interface ClusterChange {
  action: 'create' | 'start' | 'update' | 'reboot' | 'replace' | 'delete';
  /** `machine` is a node's. `node` is its object in the API, and `kubeconfig` has the address at which it finds the API. `ingress` is its part in holding the ingress addresses. `settings` are what a `kubeadm join` reads. A `resource` is any other of a cloud's. */
  type:
    | 'network'
    | 'machine'
    | 'node'
    | 'control-plane'
    | 'certificate'
    | 'kubelet'
    | 'kubeconfig'
    | 'balancer'
    | 'ingress'
    | 'ports'
    | 'addons'
    | 'device-plugin'
    | 'settings'
    | 'manifests'
    | 'pool'
    | 'resource';
  name: string;
  /** What of it changes, or why. */
  details: string[];
}

/** A local volume on a machine that is deleted or replaced. */
export interface DoomedVolume {
  name: string;
  node: string;
  /** As `namespace/name`. */
  claim: string | null;
}

export interface Plan {
  /** In the order in which they are made. */
  changes: ClusterChange[];
  volumes: DoomedVolume[];
  /** Present if any disk of the user's is erased. */
  erases?: ErasedDisk[] | undefined;
}

export interface ApplyResult extends Plan {
  /** Present if anything ran under the workload checks. */
  checks?: WorkloadReport | undefined;
}

// The library's contract. Nothing here may name an internal type: programs are written against it.
import type { Problem } from '../base/errors.ts';
import type { SlipwayEvent } from '../base/events.ts';
import type { ClusterConfig } from '../spec/config.ts';
import type { Lifecycle } from './certificates/api.ts';

export interface EnvironmentOptions {
  /** Laid over `process.env`: SLIPWAY_HOME, SLIPWAY_CACHE, SLIPWAY_OFFLINE, KUBECONFIG, proxies. */
  env?: Record<string, string | undefined> | undefined;
}

export interface ProgressOptions {
  onEvent?: ((event: SlipwayEvent) => void) | undefined;
  /** Stops the operation, which then fails with the code `interrupted`. */
  signal?: AbortSignal | undefined;
}

export interface WaitOptions extends ProgressOptions {
  /** By default that of the same command's `--timeout`, which depends on the provider. Downloads do not count. */
  timeoutMs?: number | undefined;
}

/** Which cluster: the one in `dir`, else the one called `name`, else `slipway`. */
export interface ClusterSelector extends EnvironmentOptions {
  name?: string | undefined;
  dir?: string | undefined;
}

/** A disk of a bare-metal host, which installing the host overwrites. */
export interface ErasedDisk {
  machine: string;
  /** As far as it is known before the host boots. */
  disk: string;
  /** What else tells which host it is. */
  where: string | null;
}

export interface EraseOptions {
  /** Asked before anything is touched, if any disk would be erased. Without it, that fails with `confirmation-needed`. */
  confirmErase?: ((disks: ErasedDisk[]) => boolean | Promise<boolean>) | undefined;
}

export interface CreateOptions extends WaitOptions, ClusterSelector, EraseOptions {
  /** A config, or the path of one (`-` is standard input). The options below win over it. */
  config?: ClusterConfig | string | undefined;
  provider?: string | undefined;
  kubernetes?: string | undefined;
  controlPlanes?: number | undefined;
  workers?: number | undefined;
  /** Gives local nodes stand-ins for their devices, or for those of the cluster that they rehearse. */
  simulateDevices?: boolean | undefined;
  /** The file that gets the cluster's context: by default kubectl's own, and with `false` none. */
  kubeconfig?: string | false | undefined;
  /** Keep what was made if creating fails or is interrupted, to look at it or to carry on. */
  keepOnFailure?: boolean | undefined;
}

export interface PolicyOptions extends ProgressOptions, ClusterSelector {
  /** A config, or the path of one (`-` is standard input). By default the cluster's own. */
  config?: ClusterConfig | string | undefined;
}

export interface PermissionsPolicy {
  provider: string;
  /** An IAM policy on AWS, a custom role on Google Cloud and Azure, and roles with their places on vSphere. */
  policy: Record<string, unknown>;
}

export interface DeleteOptions extends WaitOptions, ClusterSelector {
  /** Gives up the user's hosts that cannot be reached, and leaves them as they are. */
  force?: boolean | undefined;
  /** In a cloud, keeps the disk of every persistent volume, and not only of those that say Retain. */
  keepVolumes?: boolean | undefined;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface LoadOptions extends WaitOptions {
  /** By default all. The cluster's name in front may be left out. */
  nodes?: readonly string[] | undefined;
}

export interface LoadResult {
  images: LoadedImage[];
}

export interface LoadedImage {
  /** In full, as in `docker.io/library/app:latest`. For an image with no name, its id. */
  name: string;
  /** `sha256:...` */
  id: string;
  /** By node: it was sent the image, had it under another name, or had it already. */
  nodes: Record<string, 'loaded' | 'tagged' | 'present'>;
}

export interface ClusterSummary {
  name: string;
  /**
   * `staged` before a create has begun, `unfinished` during one or after it was cut short, `deleting` likewise.
   * `unreachable` if only its API could tell and does not answer, `unreadable` if its folder or engine is.
   */
  state: 'running' | 'degraded' | 'stopped' | 'staged' | 'unfinished' | 'deleting' | 'unreachable' | 'unreadable';
  provider: string;
  kubernetes: string;
  nodeCount: number;
  dir: string;
}

export interface NodeInfo {
  name: string;
  role: 'control-plane' | 'worker';
  pool: string;
  address: string;
  /** Whether its machine runs. */
  running: boolean;
  /** Of a node that has any, while the API answers. */
  devices?: NodeDevice[];
}

export interface NodeDevice {
  /** What a pod asks for. */
  resource: string;
  /** How many the node offers, whether or not pods have them. */
  healthy: number;
  total: number;
  simulated: boolean;
}

export interface PublishedPort {
  node: string;
  nodePort: number;
  address: string;
  hostPort: number;
  protocol: 'TCP' | 'UDP' | 'SCTP';
}

export interface ClusterStatus extends ClusterSummary, Lifecycle {
  healthy: boolean;
  /** What is wrong, a sentence each. */
  faults: string[];
  server: string | null;
  ports: PublishedPort[];
  nodes: (NodeInfo & { ready: boolean; kubelet: string })[];
}

export interface CheckResult {
  name: string;
  passed: boolean;
  /** Set if it found nothing amiss but could not run, as when every GPU is in use. */
  skipped?: boolean;
  /** What it showed, or why it failed. */
  message: string;
  durationMs: number;
}

export interface CheckReport {
  passed: boolean;
  checks: CheckResult[];
}

export interface FetchOptions extends ProgressOptions, EnvironmentOptions {
  /** A minor or an exact version. */
  kubernetes?: string | undefined;
  /** Whose machines the programs are for. By default the one that a create would choose. */
  provider?: string | undefined;
}

export interface FetchResult {
  kubernetes: string;
  /** `cache` if nothing had to be downloaded. */
  source: string;
}

export interface VersionInfo {
  version: string;
  /** Where its programs come from: `packages` or `upstream`. */
  source: string;
  cached: boolean;
  /** Whether slipway's own tests have run its minor. */
  tested: boolean;
  /** Whether a config that names no version gets this one. */
  default: boolean;
}

export interface Validation {
  valid: boolean;
  problems: Problem[];
}

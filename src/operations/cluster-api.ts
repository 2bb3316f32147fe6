// Part of the library's contract. Nothing here may name an internal type.
import type {
  CheckReport,
  ClusterSelector,
  ClusterStatus,
  ExecResult,
  LoadOptions,
  LoadResult,
  PublishedPort,
  WaitOptions,
} from './api.ts';
import type { ApplyOptions, ApplyResult, Plan, PlanOptions, RollOptions, ScaleOptions } from './apply/api.ts';
import type { RotationChoices, RotationResult } from './certificates/api.ts';
import type { StartResult, StopOptions, StopResult } from './power/api.ts';
import type {
  DeleteSnapshotOptions,
  RestoreResult,
  RestoreSnapshotOptions,
  SaveSnapshotOptions,
  SnapshotInfo,
} from './snapshots/api.ts';
import type { RollbackOptions, RollbackResult, UpgradeOptions, UpgradeResult } from './upgrade/api.ts';

/** A cluster that exists. Leaving an `await using` block deletes it only if `createCluster` made it anew. */
export interface Cluster extends AsyncDisposable {
  readonly name: string;
  readonly dir: string;
  /** The exact version. */
  readonly kubernetes: string;
  /** The API's URL. */
  readonly server: string;
  /** The path of a kubeconfig that holds this cluster alone. */
  readonly kubeconfig: string;
  /** The name of its context, there and in the user's kubeconfig. */
  readonly context: string;
  readonly ports: readonly PublishedPort[];
  /** Gives kubectl's output, or fails with its complaint. */
  kubectl(args: readonly string[], options?: { input?: string }): Promise<string>;
  /** Runs a command as root on a node. */
  exec(node: string, command: readonly [string, ...string[]], options?: { input?: string }): Promise<ExecResult>;
  /** Copies images from Docker or podman onto the nodes. */
  loadImage(images: string | readonly string[], options?: LoadOptions): Promise<LoadResult>;
  /** Copies the images in Docker or OCI archives, which may be gzipped, onto the nodes. `-` is standard input. */
  loadArchive(files: string | readonly string[], options?: LoadOptions): Promise<LoadResult>;
  status(): Promise<ClusterStatus>;
  check(options?: WaitOptions): Promise<CheckReport>;
  upgrade(options: UpgradeOptions): Promise<UpgradeResult>;
  /** Undoes the last upgrade. */
  rollback(options?: RollbackOptions): Promise<RollbackResult>;
  /** What `apply` would do. */
  plan(options?: Omit<PlanOptions, keyof ClusterSelector>): Promise<Plan>;
  /** Makes the cluster match a changed config. It does not ask before it clears a machine. */
  apply(options?: Omit<ApplyOptions, keyof ClusterSelector>): Promise<ApplyResult>;
  scale(options: ScaleOptions): Promise<ApplyResult>;
  replaceNodes(options: RollOptions): Promise<ApplyResult>;
  rebootNodes(options: RollOptions): Promise<ApplyResult>;
  /** For a local cluster. */
  stop(options?: StopOptions): Promise<StopResult>;
  start(options?: WaitOptions): Promise<StartResult>;
  saveSnapshot(options?: SaveSnapshotOptions): Promise<SnapshotInfo>;
  restoreSnapshot(options: RestoreSnapshotOptions): Promise<RestoreResult>;
  listSnapshots(): Promise<SnapshotInfo[]>;
  deleteSnapshot(name: string, options?: DeleteSnapshotOptions): Promise<void>;
  rotateCertificates(options?: RotationChoices & WaitOptions): Promise<RotationResult>;
  delete(options?: WaitOptions): Promise<void>;
}

// Part of the library's contract. Nothing here may name an internal type.
import type { ErasedDisk, WaitOptions } from '../api.ts';

export interface SnapshotInfo {
  name: string;
  /** `cluster` has every machine's disk besides etcd's data. */
  kind: 'etcd' | 'cluster';
  /** ISO 8601. */
  createdAt: string;
  /** The exact version of the oldest control plane. */
  kubernetes: string;
  /** The saved database. */
  etcd: { version: string; revision: number; bytes: number; sha256: string };
  /** The snapshot's folder, or the file that it was saved to. */
  path: string;
}

export interface SaveSnapshotOptions extends WaitOptions {
  /** By default, the date and time. */
  name?: string | undefined;
  /** Leaves out the disks of a local cluster. Any other has only etcd saved. */
  etcdOnly?: boolean | undefined;
  /** Saves etcd's data to this new file, in place of the cluster's folder. */
  to?: string | undefined;
}

export interface RestoreSnapshotOptions extends WaitOptions {
  /** One of the cluster's snapshots. Give this or `from`. */
  name?: string | undefined;
  /** A file that was saved with `to`. */
  from?: string | undefined;
  /** Restores only etcd's data from a snapshot of the whole cluster. */
  etcdOnly?: boolean | undefined;
  /** Asked before anything changes, unless the cluster is local. Without it, such a restore is refused. */
  confirm?: ((plan: RestorePlan) => boolean | Promise<boolean>) | undefined;
}

export interface RestorePlan {
  cluster: string;
  snapshot: SnapshotInfo;
  /** The objects that were made, changed or deleted since; `null` if etcd cannot be asked. */
  lostChanges: LostChange[] | null;
  /** The control planes that have lost Kubernetes, and get it anew. */
  reinstalled: string[];
  /** Present if that erases any disk of the user's. */
  erases?: ErasedDisk[] | undefined;
}

export interface LostChange {
  change: 'made' | 'changed' | 'deleted';
  /** As etcd names it, such as `secrets/default/token`. */
  object: string;
}

export interface RestoreResult {
  snapshot: SnapshotInfo;
  restored: 'etcd' | 'cluster';
  /** The revision at which etcd went on. */
  revision: number;
  /** The nodes that had lost Kubernetes, and got it anew. */
  reinstalled: string[];
}

export interface DeleteSnapshotOptions {
  /** Also deletes one that a rollback would need. */
  force?: boolean | undefined;
}

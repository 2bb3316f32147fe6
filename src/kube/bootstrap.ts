/** In kube-system. Its `data` is a `BootstrapStatus`. */
export const bootstrapConfigMap = 'bootstrap';

export const bootstrapPath = `/api/v1/namespaces/kube-system/configmaps/${bootstrapConfigMap}`;

export interface BootstrapStatus {
  /** `complete` once the control planes stand by themselves, and the bootstrap member has left etcd. */
  status: 'progressing' | 'complete' | 'failed';
  /** What is being waited for, or what failed. */
  message?: string;
  /** The bootstrap machine's. Absent where there was none. */
  address?: string;
  /** `destroy bootstrap` sets `requested`. The machine answers `done` when it has wiped its keys, and powers off. */
  teardown?: 'requested' | 'done';
}

import type { Cluster } from './cluster-api.ts';
import type { StoredCluster } from './stored-cluster.ts';

type Life = Pick<
  Cluster,
  | 'upgrade'
  | 'rollback'
  | 'plan'
  | 'apply'
  | 'scale'
  | 'replaceNodes'
  | 'rebootNodes'
  | 'stop'
  | 'start'
  | 'saveSnapshot'
  | 'restoreSnapshot'
  | 'listSnapshots'
  | 'deleteSnapshot'
  | 'rotateCertificates'
>;

/** A handle's methods that change its cluster. Each is loaded when it is called, so that a create pays for none. */
export function lifeOf(stored: StoredCluster): Life {
  const own = { dir: stored.folder.path, env: stored.settings.env };
  /** For an operation that opens the cluster by itself. */
  const reloading = async <T>(work: () => Promise<T>): Promise<T> => {
    await stored.reload();
    return work().finally(() => stored.reload().catch(() => {}));
  };
  return {
    upgrade: async (options) => (await import('./upgrade/upgrade.ts')).upgradeCluster(stored, options),
    rollback: async (options) => (await import('./upgrade/rollback.ts')).rollBack(stored, options),
    plan: (options) => reloading(async () => (await import('./apply/plan.ts')).planCluster({ ...options, ...own })),
    apply: (options) => reloading(async () => (await import('./apply/apply.ts')).applyConfig({ ...options, ...own })),
    scale: (options) => reloading(async () => (await import('./apply/apply.ts')).scalePool(stored, options)),
    replaceNodes: async (options) => (await import('./apply/roll.ts')).replaceNodes(stored, options),
    rebootNodes: async (options) => (await import('./apply/roll.ts')).rebootNodes(stored, options),
    stop: async (options) => (await import('./power/stop.ts')).stopCluster(stored, options),
    start: async (options) => (await import('./power/start.ts')).startCluster(stored, options),
    saveSnapshot: async (options) => (await import('./snapshots/save.ts')).saveSnapshot(stored, options),
    restoreSnapshot: async (options) => (await import('./snapshots/restore.ts')).restoreSnapshot(stored, options),
    listSnapshots: async () => (await import('./snapshots/list.ts')).listSnapshots(stored),
    deleteSnapshot: async (name, options) =>
      (await import('./snapshots/list.ts')).deleteSnapshot(stored, name, options),
    rotateCertificates: async (options) =>
      (await import('./certificates/rotate.ts')).rotateCertificates(stored, options),
  };
}

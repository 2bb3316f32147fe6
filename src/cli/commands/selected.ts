import type { StoredCluster } from '../../operations/stored-cluster.ts';
import type { SelectorFlags } from '../options.ts';

/** Operations are loaded by the commands that use them, so that help and completion answer at once. */
export async function selectedCluster({ name, dir }: SelectorFlags): Promise<StoredCluster> {
  return (await import('../../operations/stored-cluster.ts')).StoredCluster.open({ name, dir });
}

import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { hostState } from '../machine-states.ts';
import type { ClusterMachine } from '../machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** A host of the user's may have been cleared, or have gone to another cluster, and still let slipway in. */
export async function hasLostMark(cluster: StoredCluster, name: string, task: Task): Promise<boolean> {
  return machineOrigin(cluster.record.spec) === 'given' && (await hostState(cluster, name, task)) !== 'running';
}

/** One that came by itself never had a mark. */
export async function requireMark(cluster: StoredCluster, place: ClusterMachine, task: Task): Promise<void> {
  if (place.cameByItself || !(await hasLostMark(cluster, place.name, task))) return;
  throw new SlipwayError('host-lost', "Its host no longer bears this cluster's mark, so it is left alone.");
}

import { SlipwayError } from '../../base/errors.ts';
import type { LocalMachines } from '../../providers/provider.ts';
import type { WaitOptions } from '../api.ts';
import { whileHeld } from '../change/held.ts';
import type { ClusterRecord } from '../record.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/**
 * Works on a local cluster under its folder's lock. It takes no Lease, as the API is down for half of the work,
 * and a local cluster has only the one folder.
 */
export async function holdLocal<T>(
  cluster: StoredCluster,
  verb: 'start' | 'stop',
  options: WaitOptions,
  work: (local: LocalMachines, context: RunContext) => Promise<T>,
): Promise<T> {
  const { local } = cluster.provider;
  if (!local) {
    const { name, provider } = cluster.record;
    const message = `slipway cannot ${verb} ${name}: with the provider ${provider}, its machines are not on this host.`;
    const hint = 'Turn them off and on by your own means. Kubernetes starts when they boot.';
    throw new SlipwayError('not-local', message, { kind: 'usage', hint });
  }
  const states: ClusterRecord['state'][] = ['created', 'deleting'];
  // One whose create failed still takes up the host.
  if (verb === 'stop') states.push('creating');
  return whileHeld(cluster, states, options, (context) => work(local, context));
}

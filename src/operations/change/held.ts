import { refreshOutput } from '../aks-engine/output.ts';
import type { WaitOptions } from '../api.ts';
import { journalledContext } from '../journal.ts';
import type { ClusterRecord } from '../record.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** Holds the folder's lock around `work`, and journals it. It is refused unless the record, read afresh, is in one of `states`. */
export async function whileHeld<T>(
  cluster: StoredCluster,
  states: readonly ClusterRecord['state'][],
  options: WaitOptions,
  work: (context: RunContext) => Promise<T>,
): Promise<T> {
  const { context, journal } = journalledContext(options);
  const lock = await cluster.folder.lock();
  try {
    await cluster.reload();
    if (!states.includes(cluster.record.state)) throw cluster.unfinished();
    journal.open(cluster.folder);
    return await work(context).finally(() => refreshOutput(cluster, context.emit));
  } finally {
    journal.close();
    await lock.release();
  }
}

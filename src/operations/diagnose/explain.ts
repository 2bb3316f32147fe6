import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** Gives the error to throw in place of one that ended a create or a wait. It never fails itself. */
export async function explainFailure(_cluster: StoredCluster, error: unknown, _context: RunContext): Promise<unknown> {
  return error;
}

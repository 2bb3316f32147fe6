import { messageOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { controlKubelet } from '../../node/kubelet.ts';
import type { Change } from '../change/change.ts';
import { requireMark } from '../change/owner.ts';
import { machinesOf } from '../machines.ts';

/**
 * The revision makes every kubelet list its pods again, but only after its back-off, and only one that starts registers
 * a node that the restored data lacks.
 */
export async function refreshWorkers({ cluster }: Change, task: Task): Promise<void> {
  const workers = (await machinesOf(cluster, task)).filter(({ role }) => role === 'worker');
  const restarts = workers.map(async (worker) => {
    try {
      await requireMark(cluster, worker, task);
      await controlKubelet(await worker.open(), 'restart', task);
    } catch (error) {
      task.signal.throwIfAborted();
      const message = `The kubelet of ${worker.name} was not restarted. If it runs, it catches up by itself. ${messageOf(error)}`;
      task.emit({ type: 'warning', code: 'kubelet-not-restarted', message });
    }
  });
  await Promise.all(restarts);
}

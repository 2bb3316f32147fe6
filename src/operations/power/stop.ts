import { messageOf, SlipwayError } from '../../base/errors.ts';
import { briefTask, type Task, timeLimit, uninterrupted } from '../../base/events.ts';
import { runInline } from '../../providers/inline.ts';
import { plannedMachines } from '../machines.ts';
import { stopRelay } from '../relay.ts';
import { runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { StopOptions, StopResult } from './api.ts';
import { holdLocal } from './hold.ts';

/** What a node has, beyond the workloads' grace, before it counts as hung. */
const slackMs = 10_000;

export async function stopCluster(cluster: StoredCluster, options: StopOptions = {}): Promise<StopResult> {
  const { graceMs = 5000 } = options;
  if (!(graceMs >= 0 && graceMs <= 3_600_000))
    throw new SlipwayError('invalid-option', 'The grace must lie between 0 and an hour.', { kind: 'usage' });
  return holdLocal(cluster, 'stop', options, async (local, context) => {
    const { name, spec } = cluster.record;
    const { runningMachines } = await cluster.provider.observe(briefTask(context.signal));
    const nodes = plannedMachines(spec).filter((one) => one.role !== 'balancer' && runningMachines.includes(one.name));
    await runStep(context, {
      id: 'stop',
      title: `Stop cluster ${name}`,
      failure: 'infrastructure',
      async run(task): Promise<void> {
        await stopRelay(cluster.folder);
        if (graceMs > 0) await Promise.all(nodes.map((node) => endWorkloads(cluster, node.name, graceMs, task)));
        // A node is left without its kubelet by now, so an interrupt must not leave it running.
        await local.stopAll(uninterrupted(task));
      },
    });
    return { name, stopped: runningMachines.sort() };
  });
}

/** A courtesy, so a node that does not answer is stopped all the same. */
async function endWorkloads({ provider }: StoredCluster, node: string, graceMs: number, task: Task): Promise<void> {
  const signal = timeLimit(Math.ceil(graceMs) + slackMs, task.signal);
  task.progress('waiting for the workloads to end');
  try {
    const call = { script: 'end-workloads.sh', args: [String(Math.ceil(graceMs / 100))] };
    await runInline(await provider.machine(node), call, { ...task, signal });
  } catch (error) {
    task.debug(`${node}: ${messageOf(error)}`);
  }
}

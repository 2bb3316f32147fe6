import { list } from '../../kube/waits.ts';
import type { CheckReport, WaitOptions } from '../api.ts';
import { runContextOf } from '../options.ts';
import { interruption, runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { checksAtRest } from './at-rest.ts';
import { CheckRun } from './check-run.ts';
import { Placement } from './pods.ts';
import type { Site } from './workbench.ts';

/** Runs real workloads in namespaces of their own, which are deleted afterwards. One failed check stops no other. */
export async function checkCluster(cluster: StoredCluster, options: WaitOptions): Promise<CheckReport> {
  const context = runContextOf({ ...options, timeoutMs: options.timeoutMs ?? 90_000 });
  const client = await cluster.connect(context.emit);
  try {
    const nodes = await runStep(context, {
      id: 'check/nodes',
      title: 'List the nodes',
      failure: 'unstable',
      run: (task) => list(client, '/api/v1/nodes', task.signal),
    });
    const site: Site = { cluster, client, scope: 'cluster', phase: 'node', nodes, placement: new Placement(nodes) };
    const results = checksAtRest.map(async (check) => {
      const run = new CheckRun(check, site);
      await run.attempt(context, check.title, async (bench) => {
        await run.makeNamespace({}, bench.task);
        await check.verify?.(bench);
        run.conclude('passed');
      });
      return run;
    });
    const runs = await Promise.all(results);
    await Promise.all(runs.map((run) => run.removeNamespace(context.emit)));
    if (options.signal?.aborted) throw interruption();
    const checks = runs.map(({ result: { name, outcome, message, durationMs } }) => ({
      name,
      passed: outcome === 'passed',
      message,
      durationMs,
    }));
    return { passed: checks.every(({ passed }) => passed), checks };
  } finally {
    client.close();
  }
}

import type { Task } from '../../base/events.ts';
import { findBackOff } from '../../kube/back-off.ts';
import type { KubeClient } from '../../kube/client.ts';
import { list } from '../../kube/waits.ts';
import { ForeignCluster } from '../aks-engine/foreign/cluster.ts';
import { foreignSite } from '../aks-engine/foreign/site.ts';
import type { CheckReport, WaitOptions } from '../api.ts';
import type { Examined } from '../examined.ts';
import { runContextOf } from '../options.ts';
import { interruption, runStep } from '../steps.ts';
import { checksAtRest } from './at-rest.ts';
import { CheckRun } from './check-run.ts';
import { deviceChecksAtRest } from './devices/device-check.ts';
import { Placement } from './pods.ts';
import type { Site } from './workbench.ts';

/** Runs real workloads in namespaces of their own, which are deleted afterwards. One failed check stops no other. */
export async function checkCluster(
  cluster: Examined,
  options: WaitOptions & { image?: string | undefined },
): Promise<CheckReport> {
  const isForeign = cluster instanceof ForeignCluster;
  // There the volume is a disk, which is slow to make and to attach.
  const usualMs = isForeign ? 600_000 : 90_000;
  const context = runContextOf({ ...options, timeoutMs: options.timeoutMs ?? usualMs });
  const client = await cluster.connect(context.emit);
  try {
    const [backOffMs, site] = await runStep(context, {
      id: 'check/nodes',
      title: 'List the nodes',
      failure: 'unstable',
      run: (task) => Promise.all([backOffLeft(client, task), siteOf(cluster, client, options.image, task)]),
    });
    const chosen = [...checksAtRest(backOffMs), ...(isForeign ? [] : deviceChecksAtRest(cluster.record.spec))];
    const results = chosen.map(async (check) => {
      const run = new CheckRun(check, site);
      await run.attempt(
        { ...context, timeoutMs: options.timeoutMs ?? usualMs + backOffMs },
        check.title,
        async (bench) => {
          const lack = await check.whyNot?.(bench);
          if (lack) return run.conclude('skipped', lack);
          await run.makeNamespace({}, bench.task);
          await run.verify(bench);
        },
      );
      return run;
    });
    const runs = await Promise.all(results);
    await Promise.all(runs.map((run) => run.removeNamespace(context.emit)));
    if (options.signal?.aborted) throw interruption();
    const checks = runs.map(({ result: { name, outcome, message, durationMs } }) => ({
      name,
      passed: outcome === 'passed' || outcome === 'skipped',
      ...(outcome === 'skipped' && { skipped: true }),
      message,
      durationMs,
    }));
    return { passed: checks.every(({ passed }) => passed), checks };
  } finally {
    client.close();
  }
}

async function siteOf(cluster: Examined, client: KubeClient, image: string | undefined, task: Task): Promise<Site> {
  if (cluster instanceof ForeignCluster) return foreignSite(cluster, client, image, task);
  const nodes = await list(client, '/api/v1/nodes', task.signal);
  return { cluster, client, scope: 'cluster', phase: 'node', nodes, placement: new Placement(nodes) };
}

async function backOffLeft(client: KubeClient, task: Task): Promise<number> {
  const backOff = await findBackOff(client, task);
  if (!backOff) return 0;
  const message = 'An API server has just restarted, so the checks give the nodes time to catch up.';
  task.emit({ type: 'notice', message });
  return backOff.leftMs;
}

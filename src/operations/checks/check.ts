import { randomBytes } from 'node:crypto';
import { messageOf } from '../../base/errors.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { nameOf } from '../../kube/objects.ts';
import { list, waitForNamespace } from '../../kube/waits.ts';
import type { CheckReport, CheckResult, WaitOptions } from '../api.ts';
import { runContextOf } from '../options.ts';
import { interruption, type RunContext, runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { builtInChecks, type Check } from './built-in.ts';
import { Workbench } from './workbench.ts';

/** Runs real workloads in a namespace of their own, which is deleted afterwards. One failed check stops no other. */
export async function checkCluster(cluster: StoredCluster, options: WaitOptions): Promise<CheckReport> {
  const context = runContextOf({ ...options, timeoutMs: options.timeoutMs ?? 90_000 });
  const client = await cluster.connect(context.emit);
  const namespace = `slipway-check-${randomBytes(3).toString('hex')}`;
  let exists = false;
  try {
    const nodes = await runStep(context, {
      id: 'check/namespace',
      title: `Make namespace ${namespace}`,
      failure: 'unstable',
      async run(task): Promise<string[]> {
        const all = await list(client, '/api/v1/nodes', task.signal);
        exists = true;
        await client.text('POST', '/api/v1/namespaces', {
          body: { metadata: { name: namespace } },
          signal: task.signal,
        });
        await waitForNamespace(client, namespace, task);
        return all.map(nameOf);
      },
    });
    const checks = await Promise.all(
      builtInChecks.map((check) => resultOf(check, { client, namespace, nodes }, context)),
    );
    if (options.signal?.aborted) throw interruption();
    return { passed: checks.every(({ passed }) => passed), checks };
  } finally {
    if (exists) await removeNamespace(client, namespace, context);
    client.close();
  }
}

async function resultOf(
  check: Check,
  place: { client: KubeClient; namespace: string; nodes: string[] },
  context: RunContext,
): Promise<CheckResult> {
  const started = performance.now();
  const outcome = await runStep(context, {
    id: `check/${check.name}`,
    title: check.title,
    failure: 'unstable',
    run: (task) => check.run(new Workbench(place.client, place.namespace, place.nodes, task)),
  }).then(
    (message) => ({ passed: true, message }),
    (error: unknown) => ({ passed: false, message: messageOf(error).replace(/\s*\n\s*/g, ' ') }),
  );
  return { name: check.name, ...outcome, durationMs: Math.round(performance.now() - started) };
}

async function removeNamespace(client: KubeClient, namespace: string, { emit }: RunContext): Promise<void> {
  await unlessStatus([404], client.text('DELETE', `/api/v1/namespaces/${namespace}`, { timeoutMs: 5000 })).catch(
    (error: unknown) =>
      emit({
        type: 'warning',
        code: 'not-cleaned-up',
        message: `The namespace ${namespace} may be left: ${messageOf(error)}`,
      }),
  );
}

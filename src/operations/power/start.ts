import { briefTask } from '../../base/events.ts';
import type { WaitOptions } from '../api.ts';
import { requireUnexpired } from '../certificates/expiry.ts';
import { whileHeld } from '../change/held.ts';
import { unfinishedWarnings } from '../change/unfinished.ts';
import { cloudTimeoutMs, timeoutFor } from '../cloud/hardware.ts';
import { assetsOf } from '../cluster-files.ts';
import { addRestartSteps, type Restarted } from '../create/restart-steps.ts';
import { handOverStep } from '../hand-over.ts';
import { type RunContext, runStep, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { StartResult } from './api.ts';
import { holdLocal } from './hold.ts';

export async function startCluster(cluster: StoredCluster, options: WaitOptions = {}): Promise<StartResult> {
  const start = async (context: RunContext): Promise<StartResult> => {
    await requireUnexpired(cluster);
    await cluster.provider.checkHost();
    for (const message of await unfinishedWarnings(cluster, ['snapshot restore']))
      context.emit({ type: 'warning', code: 'change-unfinished', message });
    const { runningMachines } = await cluster.provider.observe(briefTask(context.signal));
    const { running, lost } = await startMachines({ cluster, context });
    const { name, server = '' } = cluster.record;
    return { name, server, started: running.filter((machine) => !runningMachines.includes(machine)), lost };
  };
  if (!cluster.provider.cloud) return holdLocal(cluster, 'start', options, (_, context) => start(context));
  return whileHeld(
    cluster,
    ['created'],
    { ...options, timeoutMs: options.timeoutMs ?? (await timeoutFor(cluster, cloudTimeoutMs)) },
    start,
  );
}

/**
 * Starts what has stopped of the record's machines, and unless `serve` is false waits until the cluster serves.
 * The caller holds the folder's lock. The API's URL changes if its port was taken meanwhile.
 */
export async function startMachines(
  { cluster, context }: { cluster: StoredCluster; context: RunContext },
  { serve = true } = {},
): Promise<Restarted> {
  const { server } = cluster.record;
  const assets = await assetsOf(cluster, context.emit);
  const steps = new Steps();
  const { ports, last } = addRestartSteps(steps, cluster, assets, { serve });
  try {
    await assets.settling(() => steps.run(context));
    return last[0].value;
  } finally {
    ports.valueIfDone?.client.close();
    if (cluster.record.server !== server) await announceServer(cluster, context);
  }
}

async function announceServer(cluster: StoredCluster, { emit }: RunContext): Promise<void> {
  const message = `The API's port was taken meanwhile, so it is now at ${cluster.record.server}. Copies of the kubeconfig will not work.`;
  emit({ type: 'warning', code: 'port-changed', message });
  for (const file of cluster.record.kubeconfigFiles) await runStep({ emit }, handOverStep(cluster, file));
}

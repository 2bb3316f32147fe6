import { messageOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { redact } from '../../base/redactor.ts';
import { actionFor, type StuckVolume, surveyVolumes } from '../../diagnose/volumes/survey.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { DataDisks } from '../../providers/data-disks.ts';
import { ForeignCluster } from '../aks-engine/foreign/cluster.ts';
import type { WaitOptions } from '../api.ts';
import { withChange } from '../change/change.ts';
import { unfinishedWarnings } from '../change/unfinished.ts';
import type { Examined } from '../examined.ts';
import { runContextOf } from '../options.ts';
import { type RunContext, runStep } from '../steps.ts';
import { mendVolume } from './mend-volume.ts';
import type { RepairResult } from './repair-result.ts';

export interface VolumeRepair {
  volume: StuckVolume;
  action: string;
}

const stepTimeoutMs = 10 * 60_000;

function disksOf(cluster: Examined): DataDisks | undefined {
  return cluster instanceof ForeignCluster ? cluster.dataDisks : cluster.provider.dataDisks;
}

async function withClient<T>(cluster: Examined, work: (client: KubeClient) => Promise<T>): Promise<T> {
  const client = await cluster.connect();
  return work(client).finally(() => client.close());
}

/** None where the provider has no data disks. */
export async function findStuckVolumes(cluster: Examined, task: Task, timeoutMs = 60_000): Promise<StuckVolume[]> {
  const disks = disksOf(cluster);
  return disks ? withClient(cluster, (client) => surveyVolumes(client, disks, 0.75 * timeoutMs, task)) : [];
}

/** What `mendVolumes` would do, for the user to agree to. */
export async function planVolumeRepairs(cluster: Examined, options: WaitOptions): Promise<VolumeRepair[]> {
  // Half way through a restore, the API may not know which disks are in use.
  if (!(cluster instanceof ForeignCluster) && (await unfinishedWarnings(cluster, ['snapshot restore'])).length > 0)
    return [];
  const volumes = await runStep(runContextOf(options), {
    id: 'volumes',
    title: 'Plan the repair of stuck volumes',
    failure: 'other',
    run: (task) => findStuckVolumes(cluster, task, options.timeoutMs),
  });
  return volumes.flatMap((volume) => {
    const action = actionFor(volume);
    return action ? { volume, action: action.replace(/^./, (first) => first.toUpperCase()) } : [];
  });
}

/** One at a time, as two changes to a machine's disks would undo each other. One that fails stops no other. */
export async function mendVolumes(
  cluster: Examined,
  plan: readonly VolumeRepair[],
  options: WaitOptions,
): Promise<RepairResult['repairs']> {
  const disks = disksOf(cluster);
  if (!disks) return [];
  const mendAll = async (client: KubeClient, context: RunContext): Promise<RepairResult['repairs']> => {
    const made: RepairResult['repairs'] = [];
    for (const { volume, action } of plan) {
      const error = await runStep(context, {
        id: `repair/volume/${volume.name}`,
        title: `Mend volume ${volume.name}`,
        failure: 'infrastructure',
        run: (task) => mendVolume(volume, { client, disks, task }).then(() => null),
      }).catch((failure: unknown) => {
        if (context.signal?.aborted) throw failure;
        return redact(messageOf(failure));
      });
      made.push({ code: 'volume-stuck', machine: volume.disk?.holders[0]?.node ?? null, action, error });
    }
    return made;
  };
  if (!(cluster instanceof ForeignCluster))
    return withChange(cluster, 'doctor --fix', options, ({ client, context }) => mendAll(client, context));
  const context = runContextOf({ ...options, timeoutMs: options.timeoutMs ?? stepTimeoutMs });
  return withClient(cluster, (client) => mendAll(client, context));
}

import { messageOf, SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { type Settings, settingsFrom } from '../base/settings.ts';
import { isDamage } from '../base/stored.ts';
import { finishAll } from '../base/wait.ts';
import { removeFromKubeconfig } from '../kube/user-kubeconfig.ts';
import { machineOrigin } from '../spec/providers.ts';
import type { DeleteOptions } from './api.ts';
import { clearDisks, clearHosts } from './clear-hosts.ts';
import { cloudTimeoutMs } from './cloud/hardware.ts';
import { Remains } from './cloud/remains.ts';
import { fateOfVolumes, heedFate } from './cloud/volumes.ts';
import { ClusterFolder, defaultClusterName } from './folder.ts';
import { NameEntry } from './names.ts';
import { runContextOf } from './options.ts';
import { stopRelay } from './relay.ts';
import { metadataText } from './stages/metadata.ts';
import { keepMetadata, removeFolder } from './stages/remove.ts';
import { type RunContext, runStep } from './steps.ts';
import { openProvider, StoredCluster } from './stored-cluster.ts';
import { deleteUnreadable } from './unreadable.ts';

/** What the command line may ask for besides the library's options. */
type DeleteRequest = DeleteOptions & { force?: boolean | undefined };

export async function deleteCluster(options: DeleteRequest = {}): Promise<boolean> {
  if (await deleteMatching(options, undefined)) return true;
  const remains = await Remains.selected(options);
  if (remains) return deleteRemains(remains, options);
  return (
    !options.dir && deleteOrphan(options.name ?? defaultClusterName, settingsFrom(options.env), runContextOf(options))
  );
}

/** Where the file is a copy, the cluster's own folder goes too. */
async function deleteRemains(remains: Remains, options: DeleteRequest): Promise<boolean> {
  const { id, name } = remains.identity;
  const context = runContextOf({ ...options, timeoutMs: options.timeoutMs ?? cloudTimeoutMs });
  const wasThere =
    (await deleteMatching({ ...options, dir: undefined, name }, id)) ||
    (await asDeleteStep(name, context, (task) => remains.destroy(options.keepVolumes ?? false, task)));
  if (wasThere) await remains.forget();
  return wasThere;
}

/** With an id, a namesake made since is left alone. */
export async function deleteMatching(options: DeleteRequest, id: string | undefined): Promise<boolean> {
  const settings = settingsFrom(options.env);
  const folder = ClusterFolder.at(options, settings);
  await folder.refuseForeign();
  const found = await folder.record.readOrSpare().catch((error: unknown) => {
    if (isDamage(error) && options.force && id === undefined) return 'unreadable';
    throw error;
  });
  if (!found) {
    if (!options.dir) await folder.removeHusk();
    return false;
  }
  const lock = await folder.lock();
  try {
    if (found === 'unreadable') {
      await asDeleteStep(`in ${folder.path}`, runContextOf(options), (task) =>
        deleteUnreadable(folder, settings, task),
      );
      return true;
    }
    const cluster = await StoredCluster.find(folder, settings, { toDelete: true });
    if (!cluster || (id ?? cluster.record.id) !== cluster.record.id) return false;
    const timeoutMs = options.timeoutMs ?? (cluster.provider.cloud && cloudTimeoutMs);
    await destroy(cluster, runContextOf({ ...options, timeoutMs }), options);
    return true;
  } finally {
    await lock.release();
  }
}

/** The caller holds the folder's lock. With `force`, hosts or a cloud that cannot be cleared are given up. */
export function destroy(
  cluster: StoredCluster,
  context: RunContext,
  { force = false, keepVolumes = false }: Pick<DeleteOptions, 'force' | 'keepVolumes'> = {},
): Promise<void> {
  const { id, name, spec, state } = cluster.record;
  return asDeleteStep(name, context, async (task) => {
    let isGivenUp = false;
    const giveUpCloud = (error: unknown): false => {
      if (!cluster.provider.cloud || !(error instanceof SlipwayError) || task.signal.aborted) throw error;
      const way = 'With --force the folder is removed, and what is in the cloud is left.';
      if (!force) throw error.with({ hint: [error.hint, way].filter(Boolean).join('\n') });
      const message = `Whatever the cloud has with the tag ${id} is left: ${error.message}`;
      task.emit({ type: 'warning', code: 'machines-left', message });
      isGivenUp = true;
      return false;
    };
    const isReached = (await cluster.provider.requireReachable?.(task).catch(giveUpCloud)) !== false;
    const { cloud } = cluster.provider;
    const fate = isReached && cloud && (await fateOfVolumes(cloud, cluster, keepVolumes, task).catch(giveUpCloud));
    if (fate) await heedFate(fate, cluster, task);
    // On a full disk this fails, and deleting is how to get room.
    await cluster.update({ state: 'deleting' }).catch(() => {});
    if (machineOrigin(spec) === 'given' && state !== 'staged') await clearHosts(cluster, force, task);
    await clearDisks(cluster, task);
    if (fate !== false)
      await finishAll([stopRelay(cluster.folder), cluster.provider.destroy(task, fate?.keeps)]).catch(giveUpCloud);
    if (isGivenUp) await keepMetadata(id, metadataText(cluster.record, spec), cluster.settings, task);
    await forgetContext(cluster, task);
    await removeFolder(cluster, task.emit);
    await new NameEntry(name, cluster.settings).release(id);
  });
}

async function deleteOrphan(name: string, settings: Settings, context: RunContext): Promise<boolean> {
  const entry = new NameEntry(name, settings);
  const orphan = await entry.orphan();
  if (!orphan) return false;
  await asDeleteStep(name, context, async (task) => {
    await openProvider(orphan, undefined, ClusterFolder.named(name, settings), settings).destroy(task);
    await entry.release(orphan.id);
    const message = `The cluster's folder was gone, and with it the CA by which slipway knows its context. If slipway-${name} is in your kubeconfig, remove it.`;
    task.emit({ type: 'warning', code: 'kubeconfig-not-cleaned', message });
  });
  return true;
}

function asDeleteStep<T>(name: string, context: RunContext, run: (task: Task) => Promise<T>): Promise<T> {
  return runStep(context, { id: 'delete', title: `Delete cluster ${name}`, failure: 'infrastructure', run });
}

async function forgetContext(cluster: StoredCluster, task: Task): Promise<void> {
  const name = cluster.contextName;
  try {
    const caPem = await cluster.caPem();
    const options = { paths: cluster.record.kubeconfigFiles, env: cluster.settings.env, signal: task.signal };
    if (caPem) await removeFromKubeconfig({ name, caPem }, options);
  } catch (error) {
    task.signal.throwIfAborted();
    task.emit({
      type: 'warning',
      code: 'kubeconfig-not-cleaned',
      message: `The context ${name} may be left. ${messageOf(error)}`,
    });
  }
}

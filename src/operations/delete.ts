import { messageOf } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { settingsFrom } from '../base/settings.ts';
import { removeFromKubeconfig } from '../kube/user-kubeconfig.ts';
import type { DeleteOptions } from './api.ts';
import { ClusterFolder } from './folder.ts';
import { runContextOf } from './options.ts';
import { type RunContext, runStep } from './steps.ts';
import { StoredCluster } from './stored-cluster.ts';

export function deleteCluster(options: DeleteOptions = {}): Promise<boolean> {
  return deleteMatching(options, undefined);
}

/** With an id, a namesake made since is left alone. */
export async function deleteMatching(options: DeleteOptions, id: string | undefined): Promise<boolean> {
  const settings = settingsFrom(options.env);
  const folder = ClusterFolder.at(options, settings);
  if (!(await folder.record.read())) return false;
  const lock = await folder.lock();
  try {
    const cluster = await StoredCluster.find(folder, settings);
    if (!cluster || (id ?? cluster.record.id) !== cluster.record.id) return false;
    await destroy(cluster, runContextOf(options));
    return true;
  } finally {
    await lock.release();
  }
}

/** The caller holds the folder's lock. */
export function destroy(cluster: StoredCluster, context: RunContext): Promise<void> {
  return runStep(context, {
    id: 'delete',
    title: `Delete cluster ${cluster.record.name}`,
    failure: 'infrastructure',
    async run(task): Promise<void> {
      await cluster.provider.destroy(task);
      await forgetContext(cluster, task);
      await cluster.folder.remove(cluster.record.name, cluster.settings);
    },
  });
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

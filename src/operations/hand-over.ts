import { messageOf } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { mergeKubeconfig } from '../kube/user-kubeconfig.ts';
import type { StepDefinition } from './steps.ts';
import type { StoredCluster } from './stored-cluster.ts';

/** Puts the cluster's context into the file at `path`, or kubectl's own. The caller holds the folder's lock. */
export function handOverStep(cluster: StoredCluster, path: string | undefined): StepDefinition<void> {
  const title = `Make ${cluster.contextName} kubectl's context`;
  return { id: 'kubeconfig', title, failure: 'other', run: (task) => handOver(cluster, path, task) };
}

/** A kubeconfig that cannot be written costs the user no cluster. */
async function handOver(cluster: StoredCluster, path: string | undefined, task: Task): Promise<void> {
  try {
    const entry = await cluster.adminEntry();
    const file = await mergeKubeconfig(entry, { path, env: cluster.settings.env, signal: task.signal });
    await cluster.update({ kubeconfigFiles: [...new Set([...cluster.record.kubeconfigFiles, file])] });
  } catch (error) {
    task.signal.throwIfAborted();
    const message = `The cluster is up, but kubectl does not know it. ${messageOf(error)} To use it, set KUBECONFIG to ${cluster.folder.kubeconfig}`;
    task.emit({ type: 'warning', code: 'kubeconfig-not-merged', message });
  }
}

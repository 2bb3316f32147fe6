import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../../base/events.ts';
import { type Json, listAt, valueAt } from '../../base/json.ts';
import { Pending } from '../../base/wait.ts';
import { someOf } from '../../base/words.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { isReady, nameOf, textAt, uidOf } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import { controlKubelet } from '../../node/kubelet.ts';
import type { Member } from '../change/members.ts';

/** A kubelet that starts takes pods with probes for unready until it has probed them, and says so within this time. */
const reportMs = 2000;
const probePatienceMs = 60_000;

/** Resolves once the kubelet and the API accept each other again, and the pods that were ready are. */
export async function restartKubelet(client: KubeClient, { machine, node }: Member, task: Task): Promise<void> {
  const { signal } = task;
  const pods = (): Promise<Json[]> => list(client, `/api/v1/pods?fieldSelector=spec.nodeName%3D${node.name}`, signal);
  const probed = (await waitOnApi(task, pods)).filter((pod) => isReady(pod) && hasProbe(pod)).map(uidOf);
  const since = await controlKubelet(machine, 'restart', task);
  await waitOnApi(task, async () => {
    const path = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${node.name}`;
    const lease = await unlessStatus([404], client.json('GET', path, { signal }));
    if (!(Date.parse(textAt(lease, 'spec', 'renewTime')) > since))
      return new Pending(`${node.name}'s kubelet to report`);
    const health = await unlessStatus(
      [500],
      client.text('GET', `/api/v1/nodes/${node.name}/proxy/healthz`, { signal }),
    );
    return health ?? new Pending(`${node.name}'s kubelet to be healthy`);
  });
  if (probed.length === 0) return;

  await sleep(reportMs, undefined, { signal });
  const deadline = performance.now() + probePatienceMs;
  await waitOnApi(task, async () => {
    const unready = (await pods()).filter((pod) => probed.includes(uidOf(pod)) && !isReady(pod)).map(nameOf);
    return unready.length === 0 || performance.now() > deadline || new Pending(`${someOf(unready)} to be ready`);
  });
}

/** No Service waits for a static pod. */
function hasProbe(pod: Json): boolean {
  if (valueAt(pod, 'metadata', 'annotations', 'kubernetes.io/config.mirror')) return false;
  return listAt(pod, 'spec', 'containers').some(
    (one) => valueAt(one, 'readinessProbe') ?? valueAt(one, 'startupProbe'),
  );
}

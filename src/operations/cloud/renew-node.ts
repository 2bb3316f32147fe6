import type { Task } from '../../base/events.ts';
import { isJsonObject, type Json, type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { attempt, run } from '../../base/process.ts';
import { unlessStatus } from '../../kube/client.ts';
import { untilFound } from '../../kube/cloud-nodes.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import type { Machine } from '../../providers/provider.ts';
import { kubeletGivesProviderId, providerIdFile } from '../../spec/cloud.ts';
import type { Change } from '../change/change.ts';

/**
 * Where a machine's ID is not its name, a new machine cannot take over the old one's Node, whose provider ID is fixed.
 * This makes that Node anew, with its labels, taints and pod ranges. A kubelet registers only as it starts.
 * Gives whether there was anything to do.
 */
export async function renewNode({ cluster, client }: Change, machine: Machine, task: Task): Promise<boolean> {
  if (!kubeletGivesProviderId(cluster.record.spec)) return false;
  const [{ name, env }, { signal }, nodes] = [machine, task, '/api/v1/nodes'];
  const setting = await run(machine.wrap(['cat', providerIdFile.path]), { task, env, purpose: `look at ${name}` });
  const providerId = setting.trim().replace(/^.*--provider-id=/, '');
  const old = await waitOnApi(
    task,
    async () => (await unlessStatus([404], client.json('GET', `${nodes}/${name}`, { signal }))) ?? null,
  );
  if (textAt(old, 'spec', 'providerID') === providerId) return false;
  if (old) {
    const body = renewed(old, providerId);
    await waitOnApi(task, () => unlessStatus([404], client.text('DELETE', `${nodes}/${name}`, { signal })));
    await waitOnApi(task, () => unlessStatus([409], client.json('POST', nodes, { signal, body })));
  }
  // It fails where there is no kubelet yet.
  await attempt(machine.wrap(['systemctl', 'try-restart', 'kubelet']), { task, env });
  return true;
}

function renewed(old: Json, providerID: string): JsonObject {
  const at = (...path: string[]): JsonObject => {
    const found = valueAt(old, ...path);
    return isJsonObject(found) ? found : {};
  };
  // This one names the old machine too.
  const { 'csi.volume.kubernetes.io/nodeid': _, ...annotations } = at('metadata', 'annotations');
  const others = listAt(old, 'spec', 'taints').filter((taint) => textAt(taint, 'key') !== untilFound);
  const taints = [...others, { key: untilFound, value: 'true', effect: 'NoSchedule' }];
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: nameOf(old), labels: at('metadata', 'labels'), annotations },
    spec: { ...at('spec'), providerID, taints },
  };
}

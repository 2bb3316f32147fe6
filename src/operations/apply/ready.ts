import type { AssetInputs } from '../../assets/graph.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Json } from '../../base/json.ts';
import { attempt } from '../../base/process.ts';
import { Pending, within } from '../../base/wait.ts';
import { unlessStatus } from '../../kube/client.ts';
import { conditionOf, isReady, nameOf, textAt } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import { runInline } from '../../providers/inline.ts';
import type { Machine } from '../../providers/provider.ts';
import type { Change } from '../change/change.ts';
import { waitUntilServing } from '../serving.ts';

const nodeLeases = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const kubeletLimitMs = 120_000;

/** A Node stays Ready for long after its kubelet has ended, so only what the present one has posted counts. */
export async function waitForKubelet({ client }: Change, machine: Machine, task: Task): Promise<void> {
  const probe = async (limited: Task): Promise<true | Pending> => {
    const get = (path: string): Promise<Json | undefined> =>
      unlessStatus([404], client.json('GET', `${path}/${machine.name}`, { signal: limited.signal }));
    const [node, lease] = await Promise.all([get('/api/v1/nodes'), get(nodeLeases)]);
    // A new node may have no Lease yet, and an old one no news for its status.
    const times = [textAt(conditionOf(node, 'Ready'), 'lastHeartbeatTime'), textAt(lease, 'spec', 'renewTime')];
    const started = await runInline(machine, { script: 'kubelet-started.sh', purpose: 'look at the kubelet' }, limited);
    const isHeard = node && started !== '' && times.some((time) => Date.parse(time) >= Number(started) * 1000);
    return isHeard || new Pending(`the kubelet of ${machine.name}`);
  };
  const silent = new Error('silent');
  try {
    await within(
      task,
      kubeletLimitMs,
      (limited) => waitOnApi(limited, () => probe(limited)),
      () => silent,
    );
  } catch (error) {
    if (error !== silent) throw error;
    const command = machine.wrap(['journalctl', '--unit=kubelet', '--lines=6', '--output=cat', '--no-pager']);
    const { stdout } = await attempt(command, { task, env: machine.env });
    const message = `The kubelet of ${machine.name} has not reported in ${kubeletLimitMs / 1000} s. Its last words:\n${stdout}`;
    throw new SlipwayError('kubelet-down', message.trimEnd());
  }
}

/** Until a pod on the node would find DNS and the pods of the other nodes that are up. */
export async function waitForService(change: Change, inputs: AssetInputs, machine: Machine, task: Task): Promise<void> {
  const objects = await waitOnApi(task, () => list(change.client, '/api/v1/nodes', task.signal));
  const up = objects.filter(isReady).map(nameOf);
  const nodes = inputs.topology.nodes.filter(({ name }) => name === machine.name || up.includes(name));
  await waitUntilServing(change.client, [machine], { ...inputs, topology: { ...inputs.topology, nodes } }, task);
}

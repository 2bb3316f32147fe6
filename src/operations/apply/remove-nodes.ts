import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { PlacedNode } from '../../assets/topology.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { attempt } from '../../base/process.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { Change } from '../change/change.ts';
import { drain } from '../change/drain.ts';
import { changeOf, isOfGone, type PlannedChange } from '../change/planned.ts';
import { noteVersion } from '../change/versions.ts';
import { clearDisks, clearHost } from '../clear-hosts.ts';
import { addControlPlane, addWorkers } from './add-nodes.ts';
import { forgetEtcd, removeMember, requireOthersReady, stepDown } from './membership.ts';
import { giveUpVolumes } from './volumes.ts';
import type { Work } from './work.ts';

export async function deleteNode(work: Work, planned: PlannedChange): Promise<void> {
  const { name } = planned;
  await work.step(`delete/${name}`, `Remove ${name}`, async (task) => {
    await vacate(work, planned, task);
    await removeMachine(work, planned, task);
    await forgetNode(work.change, name, task);
  });
}

/** Removes what the API and the folder have of a node whose machine has gone. */
export async function forgetNode({ cluster, client }: Change, name: string, task: Task): Promise<void> {
  await deleteObjects(client, name, task);
  await giveUpVolumes(client, name, task);
  await rm(join(cluster.folder.pathOf('assets'), 'nodes', name), { recursive: true, force: true });
  for (const part of ['controlPlanes', 'kubelets'] as const)
    await noteVersion(cluster, part, name, cluster.record.release.version);
}

/** The Node stays, and with it the pod range and whatever labels the user gave it. */
export async function replaceNode(work: Work, planned: PlannedChange): Promise<void> {
  const { name } = planned;
  const create = changeOf('create', 'machine', name);
  await work.step(`delete/${name}`, `Remove the old ${name}`, async (task) => {
    await vacate(work, planned, task, () => work.account({ owed: [changeOf('replace', 'machine', name)] }));
    await removeMachine(work, planned, task);
    await work.account({ done: [planned], owed: [create] });
  });
  await (work.node(name).role === 'worker' ? addWorkers(work, [name]) : addControlPlane(work, name));
  await work.account({ done: [create] });
}

/** Leaves nothing that needs the machine. `commit` is called once nothing can refuse any more. */
async function vacate(work: Work, planned: PlannedChange, task: Task, commit?: () => Promise<void>): Promise<void> {
  const { change, options } = work;
  const node = work.node(planned.name);
  const isControlPlane = node.role === 'control-plane';
  if (isOfGone(planned)) return isControlPlane ? removeMember(change, node, task) : undefined;
  if (isControlPlane && (await requireOthersReady(change, node, task)) === 0)
    throw soleControlPlane(change.cluster.record.name, node.name);
  await drain(change, node.name, options, task);
  await commit?.();
  if (isControlPlane) await leaveEtcd(work, node, task);
}

export function soleControlPlane(cluster: string, node: string): SlipwayError {
  return new SlipwayError('sole-control-plane', `${node} has the only copy of etcd's data.`, {
    kind: 'usage',
    hint: `Scale to three control planes first. If it is lost, "slipway snapshot restore --name ${cluster}" puts a snapshot of etcd onto a new one.`,
  });
}

/** Its etcd runs on until it is no member, as with two members the removal itself needs both. */
async function leaveEtcd(work: Work, node: PlacedNode, task: Task): Promise<void> {
  const { change } = work;
  const machine = await work.machine(node.name, task);
  const test = machine.wrap(['test', '-e', '/etc/kubernetes/manifests/etcd.yaml']);
  const hasEtcd = (await attempt(test, { task, env: machine.env })).exitCode === 0;
  if (hasEtcd) await stepDown(change, node, machine, { etcd: false }, task);
  await removeMember(change, node, task);
  // The data may lie where it would outlast the node.
  if (hasEtcd) await work.withControlPlaneAssets(node.name, ({ inputs }) => forgetEtcd(inputs, machine, task));
}

async function removeMachine({ change, options }: Work, planned: PlannedChange, task: Task): Promise<void> {
  const { cluster } = change;
  const { action, name, details } = planned;
  if (machineOrigin(cluster.record.spec) === 'given') {
    await clearHost(cluster, name, task).catch((error: unknown) => {
      if (!options.force || !details.includes('unreachable') || !(error instanceof SlipwayError)) throw error;
      const message = `Gave up the host of ${name}, where the node and its keys may still be: ${messageOf(error)}`;
      task.emit({ type: 'warning', code: 'hosts-left', message });
    });
    // A host that stays keeps its pinned key.
    if (action === 'replace') return;
  }
  // One that is replaced and does not answer is about to be erased.
  if (action === 'delete' || !isOfGone(planned)) await clearDisks(cluster, task, name);
  await cluster.provider.removeMachine?.(name, task);
}

/** The controller manager would take a minute over the pods, for which a StatefulSet waits. */
async function deleteObjects(client: KubeClient, name: string, task: Task): Promise<void> {
  const { signal } = task;
  const remove = (path: string): Promise<unknown> =>
    waitOnApi(task, () => unlessStatus([404], client.text('DELETE', `${path}?gracePeriodSeconds=0`, { signal })));
  await remove(`/api/v1/nodes/${name}`);
  const pods = await waitOnApi(task, () => list(client, `/api/v1/pods?fieldSelector=spec.nodeName%3D${name}`, signal));
  await Promise.all(
    pods.map((pod) => remove(`/api/v1/namespaces/${textAt(pod, 'metadata', 'namespace')}/pods/${nameOf(pod)}`)),
  );
}

import type { AssetInputs } from '../../assets/graph.ts';
import { type PlacedNode, topologyOf } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { renderControlPlane, switchControlPlane, waitForControlPlane } from '../../node/control-plane.ts';
import type { Machine } from '../../providers/provider.ts';
import { uncordonLeftovers } from '../change/drain.ts';
import { changeOf, type PlannedChange } from '../change/planned.ts';
import { versionsInUse } from '../change/versions.ts';
import { bootAll, bootMachines } from '../cloud/hardware.ts';
import { renewNode } from '../cloud/renew-node.ts';
import { requireDevices } from '../devices/wait.ts';
import { prepareNode, startNode } from './bring-up.ts';
import { addMember, promoteMember } from './membership.ts';
import { formerMarks, markNode } from './node-object.ts';
import { waitForKubelet, waitForService } from './ready.ts';
import { remakeVolumes } from './volumes.ts';
import type { Work } from './work.ts';

/** All at once. A node that is half made is finished, and so are the others if one's machine does not come up. */
export async function addWorkers(work: Work, names: string[]): Promise<void> {
  const { change } = work;
  await obtainPrograms(work);
  const { up, failure } = await bootMachines(change.cluster, names, change.context);
  await work.stepsFor(up, { id: 'add', title: (name) => `Add ${name}` }, async (node, assets, task) => {
    const machine = await prepareNode(change, assets, node, task);
    await remakeVolumes(change.client, machine, task);
    await renewNode(change, machine, task);
    await startNode(change, assets, node, machine, task);
    await admit(work, assets.inputs, node, machine, task);
  });
  if (!failure) return;
  await work.account({ done: up.map((name) => changeOf('create', 'machine', name)) });
  throw failure;
}

/** Nothing here needs the API until etcd has the new member, as that may be the one that its quorum lacks. */
export async function addControlPlane(work: Work, name: string): Promise<void> {
  const { change } = work;
  await obtainPrograms(work);
  await bootAll(change.cluster, [name], change.context);
  const node = work.node(name);
  await work.step(`add/${name}`, `Add ${name}`, async (task) => {
    const machine = await work.withKubeletAssets(name, (assets) => prepareNode(change, assets, node, task));
    // During an upgrade, its static pods may be of a later version than its kubelet.
    await work.withControlPlaneAssets(name, async (assets) => {
      await addMember(change, assets.inputs, node, machine, task);
      await renderControlPlane(machine, assets, node, task);
    });
    await switchControlPlane(machine, { etcd: true }, task);
    const inputs = await work.withKubeletAssets(name, async (assets) => {
      await startNode(change, assets, node, machine, task, { staticPods: false });
      return assets.inputs;
    });
    await promoteMember(change, node, machine, task);
    await waitForControlPlane(machine, task);
    await renewNode(change, machine, task);
    await remakeVolumes(change.client, machine, task);
    await admit(work, inputs, node, machine, task);
  });
}

/** Ahead of the steps, against whose time a download must not count. */
async function obtainPrograms({ change }: Work): Promise<void> {
  for (const version of versionsInUse(change.cluster.record)) await change.release(version);
}

async function admit(work: Work, inputs: AssetInputs, node: PlacedNode, machine: Machine, task: Task): Promise<void> {
  await waitForKubelet(work.change, machine, task);
  await markAsGoal(work, inputs, node.name, formerMarks(inputs, node), task);
  await uncordonLeftovers(work.change, task);
  await waitForService(work.change, inputs, machine, task);
  await requireDevices(work.change.client, { spec: work.goal, nodes: [node.name] }, task);
}

export async function markAsGoal(
  { change, goal }: Work,
  inputs: AssetInputs,
  name: string,
  former: PlannedChange['former'],
  task: Task,
): Promise<void> {
  const topology = topologyOf(goal);
  const node = topology.nodes.find((one) => one.name === name);
  if (node) await markNode(change.client, { ...inputs, spec: goal, topology }, node, former, task);
}

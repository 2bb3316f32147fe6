// How control planes enter and leave etcd, one at a time and never at the cost of its quorum.
import type { AssetInputs } from '../../assets/graph.ts';
import { etcdDataFolder, staticPodPatchesFolder } from '../../assets/kubeadm.ts';
import { type PlacedNode, topologyOf } from '../../assets/topology.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { type Task, timeLimit } from '../../base/events.ts';
import { attempt, run } from '../../base/process.ts';
import { Pending, waitFor, within } from '../../base/wait.ts';
import { deposeLeaders, readLeaders } from '../../kube/leaders.ts';
import { controlPlaneLack, stopControlPlane } from '../../node/control-plane.ts';
import { readable } from '../../node/entries.ts';
import { Etcd, type EtcdMember } from '../../node/etcd.ts';
import { runScript, scriptEntry } from '../../node/scripts.ts';
import type { Machine } from '../../providers/provider.ts';
import { hostAndPort } from '../../spec/subnet.ts';
import type { Change } from '../change/change.ts';

/** For what heals by itself, as a control plane does that has just started. */
const patienceMs = 90_000;

interface Quorum {
  etcd: Etcd;
  members: EtcdMember[];
}

/** etcd as a control plane that is part of a quorum sees it. The one of this name is asked last. */
async function quorumBeside({ cluster }: Change, name: string, task: Task): Promise<Quorum> {
  const { controlPlanes } = topologyOf(cluster.record.spec);
  const reasons: string[] = [];
  for (const node of controlPlanes.toSorted((a, b) => Number(a.name === name) - Number(b.name === name))) {
    try {
      const etcd = new Etcd(await cluster.provider.machine(node.name, task.signal), [node.address]);
      return { etcd, members: await etcd.members(task) };
    } catch (error) {
      task.signal.throwIfAborted();
      reasons.push(messageOf(error));
    }
  }
  throw new Error(reasons[0]);
}

/** Tries until etcd agrees, which it does to no change within five seconds of a member's connecting. */
function withQuorum<T>(
  change: Change,
  name: string,
  purpose: string,
  task: Task,
  work: (quorum: Quorum, task: Task) => Promise<T>,
): Promise<T> {
  let reason = 'It did not answer.';
  const probe = async (limited: Task): Promise<T | Pending> => {
    try {
      return await work(await quorumBeside(change, name, limited), limited);
    } catch (error) {
      limited.signal.throwIfAborted();
      reason = messageOf(error);
      return new Pending(`etcd, to ${purpose}`);
    }
  };
  const hint = `"slipway doctor --name ${change.cluster.record.name}" looks for the cause.`;
  return within(
    task,
    patienceMs,
    (limited) => waitFor(limited, () => probe(limited), 300),
    () => new SlipwayError('quorum-at-risk', `It is not safe to ${purpose}: ${reason}`, { kind: 'unstable', hint }),
  );
}

/** Every other member must be well before one is taken out of service. Gives how many of those have a vote. */
export async function requireOthersReady(change: Change, node: PlacedNode, task: Task): Promise<number> {
  const { record, provider } = change.cluster;
  if (record.spec.controlPlane.count === 1) return 0;
  return withQuorum(change, node.name, `stop ${node.name}`, task, async ({ etcd, members }, limited) => {
    const others = members.filter(({ address, isLearner }) => address !== node.address && !isLearner);
    if (others.length === 0) return 0;
    const [alarm] = (await etcd.at(...others.map(({ address }) => address)).statuses(limited)).flatMap(
      ({ errors }) => errors,
    );
    if (alarm) throw new Error(alarm);
    for (const { name, address } of topologyOf(record.spec).controlPlanes) {
      if (!others.some((member) => member.address === address)) continue;
      const lack = await controlPlaneLack(await provider.machine(name, limited.signal), limited);
      if (lack) throw new Error(`${lack} on ${name} is not ready.`);
    }
    return others.length;
  });
}

/** Hands on all that it leads, and stops its static pods gracefully: etcd too, unless it is about to be removed. */
export async function stepDown(
  change: Change,
  node: PlacedNode,
  machine: Machine,
  { etcd }: { etcd: boolean },
  task: Task,
): Promise<void> {
  const brief = { ...task, signal: timeLimit(5000, task.signal) };
  const host = (await run(machine.wrap(['uname', '-n']), { task, env: machine.env })).trim();
  const leaders = (await readLeaders(change.client, brief).catch(() => [])).filter(({ holder }) =>
    holder.startsWith(`${host}_`),
  );
  const own = new Etcd(machine, [node.address]);
  // One whose etcd does not answer leads nothing.
  const members = await own.members(task).catch(() => []);
  const hasHeirs = members.some(({ address, isLearner }) => address !== node.address && !isLearner);
  if (hasHeirs) await own.moveLeadershipFrom(node.address, members, task);
  task.progress('stopping the static pods gracefully');
  const call = { script: 'control-plane.sh', args: ['stop', node.name], purpose: `stop the API on ${node.name}` };
  await (etcd ? stopControlPlane(machine, task) : runScript(machine, call, task));
  if (hasHeirs) await deposeLeaders(change.client, leaders, task);
}

/** Only a quorum can say so. */
export async function hasLeftEtcd(change: Change, node: PlacedNode, task: Task): Promise<boolean> {
  const quorum = await quorumBeside(change, node.name, task).catch(() => undefined);
  return quorum?.members.every(({ address }) => address !== node.address) ?? false;
}

export async function removeMember(change: Change, node: PlacedNode, task: Task): Promise<void> {
  await withQuorum(change, node.name, `remove ${node.name}`, task, async ({ etcd, members }, limited) => {
    const member = members.find(({ address }) => address === node.address);
    if (member) await etcd.remove(member, limited);
  });
}

function memberFolder(inputs: AssetInputs): string {
  return `${inputs.spec.flags.etcd['data-dir'] ?? etcdDataFolder(inputs)}/member`;
}

/** For a node that is no member. It fails on data that slipway's etcd did not write. */
export async function forgetEtcd(inputs: AssetInputs, machine: Machine, task: Task): Promise<void> {
  const call = { script: 'forget-etcd.sh', args: [machine.name, memberFolder(inputs)] };
  const files = [await scriptEntry('control-plane.sh')];
  await runScript(machine, { ...call, files, purpose: `remove etcd's data from ${machine.name}` }, task);
}

/**
 * Makes a node a learner, and has its static pod ask the others for the data. A member that has its data already,
 * as after a run that was cut short, stays what it is, and no quorum is needed to learn that.
 */
export async function addMember(
  change: Change,
  inputs: AssetInputs,
  node: PlacedNode,
  machine: Machine,
  task: Task,
): Promise<void> {
  const data = memberFolder(inputs);
  const hasData =
    (await attempt(machine.wrap(['test', '-d', `${data}/wal`]), { task, env: machine.env })).exitCode === 0;
  // Without a quorum nothing can be changed, and this may be the member that the others lack.
  if (hasData && !(await quorumBeside(change, node.name, task).catch(() => undefined))) return;

  const purpose = `add ${node.name}`;
  const peers = await withQuorum(change, node.name, purpose, task, async ({ etcd, members }, limited) => {
    const own = members.find(({ address }) => address === node.address);
    if (own && hasData) return undefined;
    // One that has started and lost its data has broken its promises to the others.
    if (own?.name) await etcd.remove(own, limited);
    if (!own || own.name) {
      await forgetEtcd(inputs, machine, limited);
      await etcd.addLearner(node.name, node.address, limited);
    }
    return [...members.filter((member) => member !== own), node];
  });
  if (!peers) return;
  const list = peers.map(({ name, address }) => `${name}=https://${hostAndPort(address, 2380)}`).join(',');
  // Of a flag that is given twice, the last counts.
  const patch = [`--initial-cluster=${list}`, '--initial-cluster-state=existing'].map((value) => ({
    op: 'add',
    path: '/spec/containers/0/command/-',
    value,
  }));
  const files = [readable(`${staticPodPatchesFolder}/etcd-joined+json.json`, JSON.stringify(patch))];
  await runScript(machine, { script: 'start.sh', files, purpose }, task);
}

/** etcd refuses until the learner has caught up, which takes as long as its data is large. */
export async function promoteMember(change: Change, node: PlacedNode, machine: Machine, task: Task): Promise<void> {
  const probe = async (): Promise<true | Pending> => {
    const quorum = await quorumBeside(change, node.name, task).catch(() => undefined);
    const own = quorum?.members.find(({ address }) => address === node.address);
    if (own && !own.isLearner) return true;
    if (
      own?.name &&
      (await quorum?.etcd.promote(own, task).then(
        () => true,
        () => false,
      ))
    )
      return true;
    // This fails if etcd keeps crashing.
    if (!own?.name) await controlPlaneLack(machine, task);
    return new Pending(`etcd on ${node.name} to ${own?.name ? 'catch up' : 'start'}`);
  };
  await waitFor(task, probe, 200);
}

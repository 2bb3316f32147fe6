import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { Pending, waitFor, within } from '../../base/wait.ts';
import { someOf } from '../../base/words.ts';
import { isReady, nameOf } from '../../kube/objects.ts';
import { staticPods } from '../../kube/static-pods.ts';
import { list } from '../../kube/waits.ts';
import { controlPlaneLack } from '../../node/control-plane.ts';
import { Etcd } from '../../node/etcd.ts';
import type { Change } from '../change/change.ts';
import { controlPlanesAmong, type Member } from '../change/members.ts';

/** Fails unless `probe` finds no fault in good time. A fault follows "waiting for". */
function requireSound(
  task: Task,
  patienceMs: number,
  probe: (task: Task) => Promise<string | undefined>,
): Promise<true> {
  const look = async (limited: Task): Promise<true | Pending> => {
    const fault = await probe(limited).catch((error: unknown) => `an answer (${messageOf(error).split('\n').at(-1)})`);
    return fault === undefined || new Pending(fault);
  };
  return within(
    task,
    patienceMs,
    (limited) => waitFor(limited, () => look(limited), 500),
    (state) =>
      new SlipwayError(
        'cluster-unhealthy',
        `The cluster is not healthy: after ${patienceMs / 1000} s, slipway was ${state}.`,
        {
          kind: 'unstable',
          hint: 'Mend that, and run the command again. "slipway doctor" looks for the cause.',
        },
      ),
  );
}

/** Every node but the `excused` is Ready, every control plane answers, and etcd has all its members and no alarm. */
export async function requireHealthy(
  change: Change,
  members: Member[],
  { patienceMs, excused }: { patienceMs: number; excused: readonly string[] },
  task: Task,
): Promise<void> {
  const controlPlanes = controlPlanesAmong(members);
  const expected = members.map(({ node }) => node.name).filter((name) => !excused.includes(name));
  await requireSound(task, patienceMs, async (limited) => {
    const faults = await Promise.all([
      controlPlaneFault(controlPlanes, limited),
      etcdFault(controlPlanes, limited),
      nodeFault(change, expected, limited),
    ]);
    return faults.find(Boolean);
  });
}

/** A ready API server has a member of etcd beside it that is part of a quorum. */
export async function requireOthersReady(members: Member[], leaving: Member, task: Task): Promise<void> {
  const others = controlPlanesAmong(members).filter((member) => member !== leaving);
  await requireSound(task, 120_000, (limited) => controlPlaneFault(others, limited));
}

/**
 * After a gap in the API, a kubelet backs off, and until then the API shows its static pods as
 * not ready. They are known to answer, so running out of patience is no failure.
 */
export async function waitUntilReported({ client }: Change, members: Member[], task: Task): Promise<void> {
  const [only, ...others] = controlPlanesAmong(members);
  if (!only || others.length > 0) return;
  const path = `/api/v1/namespaces/kube-system/pods?fieldSelector=spec.nodeName%3D${only.node.name}`;
  const unreported = async ({ signal }: Task): Promise<string | undefined> => {
    const ready = (await list(client, path, signal)).filter(isReady).map(nameOf);
    const late = staticPods.find((name) => !ready.includes(`${name}-${only.node.name}`));
    return late && `the kubelet to report on ${late}`;
  };
  await requireSound(task, 90_000, unreported).catch(() => task.signal.throwIfAborted());
}

async function controlPlaneFault(controlPlanes: Member[], task: Task): Promise<string | undefined> {
  const faults = controlPlanes.map(async ({ machine }) => {
    const lack = await controlPlaneLack(machine, task);
    return lack && `${lack} on ${machine.name}`;
  });
  return (await Promise.all(faults)).find(Boolean);
}

async function etcdFault(controlPlanes: Member[], task: Task): Promise<string | undefined> {
  const [first] = controlPlanes;
  if (!first) return 'a control plane';
  const addresses = controlPlanes.map(({ node }) => node.address);
  const etcd = new Etcd(first.machine, addresses);
  const [members, statuses] = await Promise.all([etcd.members(task), etcd.statuses(task)]);
  const odd = members.find(({ address, isLearner }) => isLearner || !addresses.includes(address));
  if (odd) return `etcd's member at ${odd.address} to ${odd.isLearner ? 'get its vote' : 'have a node'}`;
  const ailing = statuses.find(({ errors, leader }) => errors.length > 0 || !leader);
  return ailing && `etcd at ${ailing.address} (${ailing.errors[0] ?? 'no leader'})`;
}

async function nodeFault({ client, cluster }: Change, names: string[], task: Task): Promise<string | undefined> {
  // With no pod network yet, no node is Ready.
  const nodes = await list(client, '/api/v1/nodes', task.signal);
  const good = (
    cluster.record.spec.networking.cni === 'none' && !nodes.some(isReady) ? nodes : nodes.filter(isReady)
  ).map(nameOf);
  const unready = names.filter((name) => !good.includes(name));
  return unready.length > 0 ? `${someOf(unready)} to be Ready` : undefined;
}

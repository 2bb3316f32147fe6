import { messageOf } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { readIfPresent } from '../base/files.ts';
import { Pending, waitFor } from '../base/wait.ts';
import { addressIn, Etcd } from '../node/etcd.ts';
import { machine } from './this-node.ts';

/** Whether an interrupted join has made `own` a member. If it is still a learner, it gets its vote here. */
export async function resumeMembership(own: string, task: Task): Promise<boolean> {
  const manifest = await readIfPresent('/etc/kubernetes/manifests/etcd.yaml');
  const peers = /--initial-cluster=(\S+)/.exec(manifest ?? '')?.[1]?.split(',') ?? [];
  const others = peers.map((peer) => addressIn(peer.replace(/^[^=]*=/, ''))).filter((address) => address !== own);
  if (others.length === 0) return false;
  const etcd = new Etcd(machine, others);
  const self = (await etcd.members(task)).find(({ address }) => address === own);
  if (self?.isLearner) await etcd.promote(self, task);
  return self !== undefined;
}

/**
 * Takes the member at `own` out of etcd. It must still run, as of two members both are needed to agree on that.
 * And it must not lead, or it could stop before the other has learnt that it is alone.
 */
export async function leaveEtcd(own: string, successors: string[], task: Task): Promise<void> {
  const etcd = new Etcd(machine, successors);
  const step = async (): Promise<true | Pending> => {
    const members = await etcd.members(task);
    const self = members.find(({ address }) => address === own);
    if (!self) return true;
    const heirs = members.filter(({ address }) => successors.includes(address));
    if (!(await etcd.moveLeadershipFrom(own, heirs, task))) await etcd.remove(self, task);
    return new Pending('the bootstrap member to leave etcd');
  };
  const refused = (error: unknown): Pending =>
    new Pending(`etcd to let the bootstrap member go (${messageOf(error).split('\n').at(-1)})`);
  await waitFor(task, () => step().catch(refused), 1000);
}

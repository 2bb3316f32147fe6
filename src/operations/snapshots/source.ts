import { messageOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { Etcd } from '../../node/etcd.ts';
import type { Change } from '../change/change.ts';
import { type Member, membersOf } from '../change/members.ts';
import { machinesOf } from '../machines.ts';

export interface Source extends Member {
  /** Whether it has a quorum behind it, and so every write that was acknowledged. */
  isCurrent: boolean;
}

/** The control plane whose etcd has the most. If none answers, what each said. */
export async function bestSource(change: Change, task: Task): Promise<Source | string[]> {
  const places = (await machinesOf(change.cluster, task)).filter(({ role }) => role === 'control-plane');
  const found: (Member & { revision: number })[] = [];
  const faults: string[] = [];
  const tries = places.map(async ({ name }): Promise<Source> => {
    try {
      const [member] = await membersOf(change, task, (place) => place.name === name);
      if (!member) throw new Error('it has left the cluster');
      const etcd = new Etcd(member.machine, [member.node.address]);
      const [status] = await etcd.statuses(task);
      found.push({ ...member, revision: status?.revision ?? 0 });
      // A member answers this only once it has caught up with the leader.
      await etcd.run(['get', 'health', '--command-timeout=3s'], task);
      return { ...member, isCurrent: true };
    } catch (error) {
      faults.push(`${name}: ${messageOf(error).split('\n').at(-1)}`);
      throw error;
    }
  });
  return Promise.any(tries).catch(() => {
    task.signal.throwIfAborted();
    const [latest] = found.sort((a, b) => b.revision - a.revision);
    return latest ? { ...latest, isCurrent: false } : faults.sort();
  });
}

import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { run } from '../../base/process.ts';
import type { Machine } from '../../providers/provider.ts';
import type { Change } from '../change/change.ts';
import { controlPlanesAmong, type Member, membersOf } from '../change/members.ts';
import { requireMark } from '../change/owner.ts';
import { type ClusterMachine, machinesOf } from '../machines.ts';

export interface Reach {
  members: Member[];
  balancers: Machine[];
  skipped: { place: ClusterMachine; reason: string }[];
}

/** A lost machine must not keep the others expired: replacing it takes a working API. */
export async function reachMachines(change: Change, task: Task): Promise<Reach> {
  const reach: Reach = { members: [], balancers: [], skipped: [] };
  const tryMachine = async (place: ClusterMachine): Promise<void> => {
    try {
      const machine = await place.open();
      await run(machine.wrap(['true']), { task, env: machine.env, purpose: `reach ${place.name}` });
      await requireMark(change.cluster, place, task);
      if (place.role === 'balancer') reach.balancers.push(machine);
    } catch (error) {
      task.signal.throwIfAborted();
      reach.skipped.push({ place, reason: messageOf(error) });
    }
  };
  await Promise.all(
    (await machinesOf(change.cluster, task)).filter(({ role }) => role !== 'bootstrap').map(tryMachine),
  );
  reach.members = await membersOf(change, task, ({ name }) => !reach.skipped.some(({ place }) => place.name === name));
  if (controlPlanesAmong(reach.members).length === 0) throw unreachable(reach, 'No control plane can be reached.');
  return reach;
}

export function unreachable({ skipped }: Reach, consequence: string): SlipwayError {
  const reasons = skipped.map(({ place, reason }) => `\n  ${place.name}: ${reason}`).join('');
  return new SlipwayError('node-unreachable', consequence + reasons, {
    kind: 'infrastructure',
    hint: 'Bring each back, or take it out of the cluster. A node that joined by itself is reached by SSH as "core".',
  });
}

import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { run } from '../../base/process.ts';
import type { Machine } from '../../providers/provider.ts';
import type { Change } from '../change/change.ts';
import { controlPlanesAmong, type Member, membersOf } from '../change/members.ts';
import { plannedMachines } from '../machines.ts';

export interface Reach {
  members: Member[];
  balancers: Machine[];
  skipped: { place: { name: string; role: string; cameByItself: boolean }; reason: string }[];
}

/** A lost machine must not keep the others expired: replacing it takes a working API. */
export async function reachMachines(change: Change, task: Task): Promise<Reach> {
  const { provider, record } = change.cluster;
  const reach: Reach = { members: [], balancers: [], skipped: [] };
  const skip = (place: Reach['skipped'][number]['place'], error: unknown): void => {
    task.signal.throwIfAborted();
    reach.skipped.push({ place, reason: messageOf(error) });
  };
  const members = await membersOf(change, task, skip);
  const answers = members.map(({ machine, node, cameByItself }) =>
    run(machine.wrap(['true']), { task, env: machine.env, purpose: `reach ${node.name}` }).then(
      () => true,
      (error: unknown) => skip({ name: node.name, role: node.role, cameByItself }, error),
    ),
  );
  const answered = await Promise.all(answers);
  reach.members = members.filter((_, index) => answered[index]);
  if (controlPlanesAmong(reach.members).length === 0) throw unreachable(reach, 'No control plane can be reached.');
  const balancers = plannedMachines(record.spec).filter(({ role }) => role === 'balancer');
  reach.balancers = await Promise.all(balancers.map(({ name }) => provider.machine(name, task.signal)));
  return reach;
}

export function unreachable({ skipped }: Reach, consequence: string): SlipwayError {
  const reasons = skipped.map(({ place, reason }) => `\n  ${place.name}: ${reason}`).join('');
  return new SlipwayError('node-unreachable', consequence + reasons, {
    kind: 'infrastructure',
    hint: 'Bring each back, or take it out of the cluster. A node that joined by itself is reached by SSH as "core".',
  });
}

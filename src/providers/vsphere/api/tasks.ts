import * as z from 'zod';
import type { Task } from '../../../base/events.ts';
import { backoff, realPause } from '../../cloud/graph/retry.ts';
import { localizedFault, refusal, unless } from './faults.ts';
import { read, retrieve, traversal } from './properties.ts';
import { count, ref } from './shapes.ts';
import type { Request, Soap } from './soap.ts';
import type { Ref } from './xml.ts';

const taskShape = z.object({
  info: z.object({
    descriptionId: z.string().default(''),
    entity: ref.optional(),
    state: z.enum(['queued', 'running', 'success', 'error']),
    error: localizedFault.optional(),
    result: ref.optional().catch(undefined),
    progress: count.optional(),
    reason: z.object({ userName: z.string().optional() }).catch({}),
  }),
});
type Info = z.infer<typeof taskShape>['info'];

const isUnderWay = ({ state }: Info): boolean => state === 'queued' || state === 'running';

async function ended(soap: Soap, what: string, begun: Ref, task: Task): Promise<Info> {
  for (let polls = 1; ; polls++) {
    const { info } = await read(soap, what, begun, taskShape, task);
    if (!isUnderWay(info)) return info;
    if (polls > 3) task.progress(`waiting for vCenter to ${what}${info.progress ? ` (${info.progress}%)` : ''}`);
    await (soap.pause ?? realPause)(backoff(polls, 100, 3000), task.signal);
  }
}

/** Calls a method whose name ends in `_Task`, and gives the object that it has made, if any. */
export async function carryOut(soap: Soap, request: Omit<Request<Ref>, 'shape'>, task: Task): Promise<Ref | undefined> {
  const { state, error, result } = await ended(
    soap,
    request.what,
    await soap.change({ ...request, shape: ref }, task),
    task,
  );
  if (state === 'success') return result;
  throw refusal(soap.server, request.what, error ?? { fault: { $type: 'MethodFault', faultMessage: [] } });
}

/** Waits for those of this user's tasks under way that `pick` picks. A task goes on when the run that began it is killed. */
async function awaitEarlier(soap: Soap, what: string, pick: (info: Info) => boolean, task: Task): Promise<void> {
  const { userName } = await soap.session.use(task, async (session) => session);
  const recent = await retrieve(
    soap,
    { what: 'list the recent tasks', type: 'Task', shape: taskShape },
    ({ taskManager }) => [{ obj: taskManager, skip: true, selectSet: traversal('TaskManager', 'recentTask') }],
    task,
  );
  const isOwn = ({ reason }: Info): boolean => (reason.userName ?? userName).toLowerCase() === userName.toLowerCase();
  for (const { ref: begun, info } of recent) {
    if (isUnderWay(info) && isOwn(info) && pick(info))
      await ended(soap, what, begun, task).catch(unless('ManagedObjectNotFound'));
  }
}

/** Until a clone ends, its machine is either not to be seen or has no mark. */
export function awaitClones(soap: Soap, task: Task): Promise<void> {
  const isClone = ({ descriptionId }: Info): boolean => descriptionId.startsWith('VirtualMachine.clone');
  return awaitEarlier(soap, 'finish an earlier clone', isClone, task);
}

export function awaitTasksOn(soap: Soap, object: Ref, task: Task): Promise<void> {
  return awaitEarlier(soap, 'finish an earlier change', ({ entity }) => entity?.value === object.value, task);
}

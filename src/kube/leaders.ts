import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../base/events.ts';
import { type KubeClient, unlessStatus } from './client.ts';
import { textAt } from './objects.ts';
import { waitOnApi } from './waits.ts';

export interface Leader {
  component: string;
  /** Its host's name, `_`, and an id that is new with each start. */
  holder: string;
}

export const leadingComponents = ['kube-controller-manager', 'kube-scheduler'];

export function leasePath(component: string): string {
  return `/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/${component}`;
}

/** Who leads the controller managers and the schedulers. */
export async function readLeaders(client: KubeClient, task: Task): Promise<Leader[]> {
  const leaders = leadingComponents.map(async (component) => {
    const get = (): ReturnType<KubeClient['json']> => client.json('GET', leasePath(component), { signal: task.signal });
    const lease = await waitOnApi(task, () => unlessStatus([404], get()));
    return { component, holder: textAt(lease, 'spec', 'holderIdentity') };
  });
  return (await Promise.all(leaders)).filter(({ holder }) => holder !== '');
}

/** A leader renews its lease every two seconds. */
const silenceMs = 3000;

/** Spares their successors a wait of 15 s. Only for processes that are known to have ended, or with `ifSilent` believed to. */
export async function deposeLeaders(
  client: KubeClient,
  ended: readonly Leader[],
  task: Task,
  { ifSilent = false } = {},
): Promise<void> {
  const { signal } = task;
  const depose = async ({ component, holder }: Leader): Promise<void> => {
    const path = '/spec/holderIdentity';
    const body = [{ op: 'test', path, value: holder }];
    if (ifSilent) {
      const lease = await waitOnApi(task, () => client.json('GET', leasePath(component), { signal }));
      body.push({ op: 'test', path: '/spec/renewTime', value: textAt(lease, 'spec', 'renewTime') });
      await sleep(silenceMs, undefined, { signal });
    }
    body.push({ op: 'replace', path, value: '' });
    const options = { body, contentType: 'application/json-patch+json', signal };
    await waitOnApi(task, () => unlessStatus([404, 409, 422], client.text('PATCH', leasePath(component), options)));
  };
  await Promise.all(ended.map(depose));
}

import { messageOf, SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { finishAll } from '../base/wait.ts';
import { someOf } from '../base/words.ts';
import { uninstall } from '../node/own-system.ts';
import { runInline } from '../providers/inline.ts';
import { nodesOf } from '../spec/nodes.ts';
import type { StoredCluster } from './stored-cluster.ts';

/** Takes a node off its host, unless the host is no longer this cluster's. */
export async function clearHost({ provider, record }: StoredCluster, name: string, task: Task): Promise<void> {
  const machine = await provider.machine(name, task.signal);
  const call = { script: 'owned.sh', args: [record.id], purpose: `look at ${name}` };
  if (await runInline(machine, call, task)) await uninstall(machine, task);
}

/** Where a disk outlives its machine, takes the nodes and their keys off it. What does not answer is left, with a warning. */
export async function clearDisks(cluster: StoredCluster, task: Task, only?: string): Promise<void> {
  const names = (await cluster.provider.cloud?.hardware?.toClear()) ?? [];
  const clear = (name: string): Promise<void> =>
    clearHost(cluster, name, task).catch((error: unknown) => {
      task.signal.throwIfAborted();
      const message = `${name} could not be cleared, so its disk may still hold the node and its keys: ${messageOf(error)}`;
      task.emit({ type: 'warning', code: 'hosts-left', message });
    });
  await finishAll(names.filter((name) => name === (only ?? name)).map(clear));
}

/** Takes the nodes off all of the user's hosts that the cluster owns. With `force`, those that fail are given up. */
export async function clearHosts(cluster: StoredCluster, force: boolean, task: Task): Promise<void> {
  const { record } = cluster;
  const outcomes = await Promise.all(
    nodesOf(record.spec).map(async ({ name, host }) => {
      try {
        await clearHost(cluster, name, task);
        return [];
      } catch (error) {
        return [{ host: host?.ssh ?? name, error }];
      }
    }),
  );
  task.signal.throwIfAborted();
  const left = outcomes.flat();
  if (left.length === 0) return;
  const reasons = left.map(({ error }) => `\n  ${messageOf(error)}`).join('');
  const hosts = someOf(left.map(({ host }) => host));
  if (force) {
    const message = `Gave up ${hosts}, where the node and its keys may still be:${reasons}`;
    return task.emit({ type: 'warning', code: 'hosts-left', message });
  }
  const hints = left.flatMap(({ error }) => (error instanceof SlipwayError && error.hint) || []);
  const again = `"slipway delete cluster --name ${record.name}" tries again; with --force it gives these hosts up.`;
  throw new SlipwayError('hosts-left', `Could not clear ${hosts}. Any other hosts are clear.${reasons}`, {
    kind: 'infrastructure',
    hint: [...new Set(hints), again].join('\n'),
  });
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Assets } from '../../assets/graph.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Json } from '../../base/json.ts';
import { Pending, within } from '../../base/wait.ts';
import { isReady } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import { requireNoKubeletCrashes, restartNode } from '../../node/restart.ts';
import type { Change } from '../change/change.ts';
import { assetsFor, type Member } from '../change/members.ts';
import { restartGracefully } from '../change/roll-control-plane.ts';
import { reportedVersion } from './lineup.ts';

const startLimitMs = 300_000;

export function restartServices(member: Member, assets: Assets, task: Task, staticPods = false): Promise<void> {
  const options = { joined: member.cameByItself, staticPods };
  return restartNode(member.machine, assetsFor(member, assets), member.node, task, options);
}

/**
 * Gives a node the containerd and kubelet of `assets`, and waits until it is Ready with them.
 * A kubelet of another minor takes every static pod for a new one, and would end the old ones all at once.
 */
export async function moveKubelet(
  change: Change,
  member: Member,
  assets: Assets,
  { crossesMinor }: { crossesMinor: boolean },
  task: Task,
): Promise<void> {
  const staticPods = crossesMinor && member.node.role === 'control-plane';
  const move = async (limited: Task): Promise<void> => {
    let isRestarted = false;
    const restart = async (): Promise<void> => {
      await restartServices(member, assets, limited, staticPods);
      isRestarted = true;
    };
    const comeUp = async (): Promise<void> => {
      await (staticPods ? restartGracefully(change, member, { etcd: true }, restart, limited) : restart());
      await waitUntilReady(change, member.node.name, assets.inputs.versions.kubernetes, limited);
    };
    await Promise.race([comeUp(), watchForCrashes(member, () => isRestarted, limited)]);
  };
  const overrun = (state: string): Error =>
    new SlipwayError('node-down', `After ${startLimitMs / 1000} s, slipway was ${state}.`);
  await within(task, startLimitMs, move, overrun);
}

function waitUntilReady({ client, cluster }: Change, name: string, version: string, task: Task): Promise<true> {
  const mustBeReady = cluster.record.spec.networking.cni !== 'none';
  return waitOnApi(task, async () => {
    const node: Json = await client.json('GET', `/api/v1/nodes/${name}`, { signal: task.signal });
    const isThere = reportedVersion(node) === version && (isReady(node) || !mustBeReady);
    return isThere || new Pending(`${name} to be Ready at ${version}`);
  });
}

/** It ends only by failing, or with its task. */
async function watchForCrashes({ machine }: Member, isRestarted: () => boolean, task: Task): Promise<void> {
  for (;;) {
    await sleep(4000, undefined, { signal: task.signal });
    if (isRestarted()) await requireNoKubeletCrashes(machine, task);
  }
}

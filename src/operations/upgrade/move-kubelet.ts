import { setTimeout as sleep } from 'node:timers/promises';
import type { Assets } from '../../assets/graph.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Json } from '../../base/json.ts';
import { Pending, within } from '../../base/wait.ts';
import { isReady } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import { waitForControlPlane } from '../../node/control-plane.ts';
import { requireNoKubeletCrashes, restartJoinedNode, restartNode } from '../../node/restart.ts';
import { compareVersions } from '../../spec/versions.ts';
import type { Change } from '../change/change.ts';
import { assetsFor, type Member } from '../change/members.ts';
import { kubeletVersion } from '../change/versions.ts';
import { reportedVersion } from './lineup.ts';
import { oldestOf } from './plan.ts';

const startLimitMs = 180_000;

export function restartServices(member: Member, assets: Assets, task: Task): Promise<void> {
  const restart = member.cameByItself ? restartJoinedNode : restartNode;
  return restart(member.machine, assetsFor(member, assets), member.node, task);
}

/** Gives a node the containerd and kubelet of `assets`, and waits until it is Ready with them. */
export async function moveKubelet(change: Change, member: Member, assets: Assets, task: Task): Promise<void> {
  const { machine, node } = member;
  const version = assets.inputs.versions.kubernetes;
  await restartServices(member, assets, task);
  const comeUp = async (limited: Task): Promise<void> => {
    await Promise.race([waitUntilReady(change, node.name, version, limited), watchForCrashes(member, limited)]);
    if (node.role !== 'control-plane') return;
    // Before 1.31, another kubelet soon restarts every container, etcd's among them.
    const oldest = oldestOf([version, kubeletVersion(change.cluster.record, node.name)]);
    if (compareVersions(oldest, '1.31') < 0) await sleep(5000, undefined, { signal: limited.signal });
    await waitForControlPlane(machine, limited);
  };
  await within(
    task,
    startLimitMs,
    comeUp,
    (state) => new SlipwayError('node-down', `After ${startLimitMs / 1000} s, slipway was ${state}.`),
  );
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
async function watchForCrashes({ machine }: Member, task: Task): Promise<void> {
  for (;;) {
    await sleep(4000, undefined, { signal: task.signal });
    await requireNoKubeletCrashes(machine, task);
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Assets } from '../../assets/graph.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Json } from '../../base/json.ts';
import { Pending, within } from '../../base/wait.ts';
import { isReady } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import { type RestartOptions, requireNoKubeletCrashes, restartNode } from '../../node/restart.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import type { Change } from '../change/change.ts';
import { assetsFor, type Member } from '../change/members.ts';
import { restartGracefully } from '../change/roll-control-plane.ts';
import { awaitDevices } from '../devices/wait.ts';
import { reportedVersion } from './lineup.ts';

const startLimitMs = 300_000;

export function restartServices(
  member: Member,
  assets: Assets,
  task: Task,
  staticPods?: RestartOptions['staticPods'],
): Promise<void> {
  const options = { joined: member.cameByItself, staticPods };
  return restartNode(member.machine, assetsFor(member, assets), member.node, task, options);
}

/** What a control plane's static pods need when its kubelet goes between these versions, either way. */
export function careOfStaticPods(versions: string[]): RestartOptions['staticPods'] {
  if (new Set(versions.map(minorOf)).size === 1) return undefined;
  // Until 1.31, a kubelet of another minor restarted every container, whatever its pod's id.
  return versions.some((version) => compareVersions(version, '1.31') < 0) ? 'around' : 'pin';
}

/** Gives a node the containerd and kubelet of `assets`, and waits until it is Ready with them. */
export async function moveKubelet(
  change: Change,
  member: Member,
  assets: Assets,
  { staticPods }: RestartOptions,
  task: Task,
): Promise<void> {
  const move = async (limited: Task): Promise<void> => {
    let isRestarted = false;
    const restart = async (): Promise<void> => {
      await restartServices(member, assets, limited, staticPods);
      isRestarted = true;
    };
    const comeUp = async (): Promise<void> => {
      await (staticPods === 'around' ? restartGracefully(change, member, { etcd: true }, restart, limited) : restart());
      await waitUntilReady(change, member.node.name, assets.inputs.versions.kubernetes, limited);
    };
    await Promise.race([comeUp(), watchForCrashes(member, () => isRestarted, limited)]);
  };
  const overrun = (state: string): Error =>
    new SlipwayError('kubelet-down', `After ${startLimitMs / 1000} s, slipway was ${state}.`);
  await within(task, startLimitMs, move, overrun);
  // The next node's drain may need them.
  await awaitDevices(change.client, { spec: assets.inputs.spec, nodes: [member.node.name] }, task);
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

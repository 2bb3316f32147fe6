import { setTimeout as sleep } from 'node:timers/promises';
import type { Assets } from '../../assets/graph.ts';
import { SlipwayError } from '../../base/errors.ts';
import { type Task, timeLimit } from '../../base/events.ts';
import { run } from '../../base/process.ts';
import { within } from '../../base/wait.ts';
import { deposeLeaders, type Leader, readLeaders } from '../../kube/leaders.ts';
import { isApiReady, renderControlPlane, switchControlPlane, waitForControlPlane } from '../../node/control-plane.ts';
import { Etcd } from '../../node/etcd.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { Change } from './change.ts';
import { assetsFor, type Member } from './members.ts';

const startLimitMs = 180_000;

/**
 * Gives one control plane the static pods, keys and configs of `assets`. While the others are ready, which is the
 * caller's to see to, no client of the API notices. One that is down already is simply started.
 */
export async function rollControlPlane(
  change: Change,
  member: Member,
  assets: Assets,
  { etcd }: { etcd: boolean },
  task: Task,
): Promise<void> {
  const { machine, node, cameByItself } = member;
  await renderControlPlane(machine, assetsFor(member, assets), node, task, { joined: cameByItself });
  await restartGracefully(change, member, { etcd }, () => switchControlPlane(machine, { etcd }, task), task);
}

/** Does what comes before and after a `restart` of the static pods: it hands on all leadership, and waits. */
export async function restartGracefully(
  change: Change,
  member: Member,
  { etcd }: { etcd: boolean },
  restart: () => Promise<void>,
  task: Task,
): Promise<void> {
  const { machine, node } = member;
  const isUp = await isApiReady(machine, task);
  const leaders = isUp ? await leadersOn(change, member, task) : [];
  if (isUp && etcd) {
    const store = new Etcd(machine, [node.address]);
    await store.moveLeadershipFrom(node.address, await store.members(task), task);
  }
  task.progress('stopping the static pods gracefully');
  await restart();
  // Hosts of the user's may all have one name.
  const ifSilent = machineOrigin(change.cluster.record.spec) !== 'local';
  // It needs an API, which may be only the one that is starting.
  const deposing = deposeLeaders(change.client, leaders, { ...task, progress: () => {} }, { ifSilent }).catch(() => {});
  await within(
    task,
    startLimitMs,
    (limited) => waitForControlPlane(machine, limited),
    (state) => new SlipwayError('control-plane-down', `After ${startLimitMs / 1000} s, slipway was ${state}.`),
  );
  await Promise.race([deposing, sleep(5000, undefined, { ref: false })]);
}

/** Knowing them only saves time, so an API that does not tell is no failure. */
async function leadersOn({ client }: Change, { machine }: Member, task: Task): Promise<Leader[]> {
  const brief = { ...task, signal: timeLimit(3000, task.signal) };
  const [leaders, host] = await Promise.all([
    readLeaders(client, brief).catch(() => []),
    run(machine.wrap(['uname', '-n']), { task, env: machine.env }),
  ]);
  return leaders.filter(({ holder }) => holder.startsWith(`${host.trim()}_`));
}

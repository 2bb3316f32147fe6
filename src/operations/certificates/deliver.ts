import { type FailureKind, SlipwayError } from '../../base/errors.ts';
import { briefTask, type Task } from '../../base/events.ts';
import { finishAll, within } from '../../base/wait.ts';
import { waitForApi } from '../../kube/waits.ts';
import { sendKeys, servesApi } from '../../node/certificates.ts';
import { waitForControlPlane } from '../../node/control-plane.ts';
import { Etcd } from '../../node/etcd.ts';
import { installBalancer } from '../../node/install.ts';
import type { Machine } from '../../providers/provider.ts';
import type { Change } from '../change/change.ts';
import { controlPlanesAmong, type Member } from '../change/members.ts';
import { rollControlPlane } from '../change/roll-control-plane.ts';
import { controlPlaneVersion } from '../change/versions.ts';
import { runStep } from '../steps.ts';
import type { RotationPhase } from './api.ts';
import { restartControlPlanes } from './cold-restart.ts';
import { restartKubelet } from './kubelets.ts';
import type { Reach } from './reach.ts';

const apiPatienceMs = 60_000;

const titles: Record<Exclude<RotationPhase, 'paused'>, string> = {
  renewing: 'Renew the certificates of',
  trusting: 'Trust the new authorities on',
  issuing: 'Use the new authorities on',
  dropping: 'Drop the old authorities on',
  replacing: 'Replace the authorities on',
};

/** Gives every machine the folder's keys, and restarts what reads them: in turn while an API server serves, else all at once. */
export async function deliver(change: Change, reach: Reach, phase: keyof typeof titles): Promise<void> {
  const { record } = change.cluster;
  const step = (name: string, failure: FailureKind, run: (task: Task) => Promise<unknown>): Promise<unknown> =>
    runStep(change.context, {
      id: `${phase}/${name.replaceAll(' ', '-')}`,
      title: `${titles[phase]} ${name}`,
      failure,
      run,
    });
  const versionOf = ({ node }: Member): string => controlPlaneVersion(record, node.name);
  const send = async (members: Member[], task: Task): Promise<void> => {
    for (const member of members)
      await change.withAssets(versionOf(member), (assets) => sendKeys(member.machine, assets, member.node, task));
  };
  const revive = async (members: Member[], task: Task): Promise<void> => {
    await send(members, task);
    await restartControlPlanes(change, members, { etcd: true, graceful: false }, task);
  };
  const balance = (machine: Machine, task: Task): Promise<void> =>
    change.withAssets(record.release.version, (assets) => installBalancer(machine, assets, task));

  const controlPlanes = controlPlanesAmong(reach.members);
  const workers = reach.members.filter((member) => !controlPlanes.includes(member));
  const serving = phase === 'replacing' ? [] : await servingAmong(change, controlPlanes);
  if (serving.length > 0) requireEveryControlPlane(reach);
  for (const machine of reach.balancers) await step(machine.name, 'bootstrap', (task) => balance(machine, task));

  if (serving.length === 0) {
    await step('every control plane', 'bootstrap', async (task) => {
      await revive(controlPlanes, task);
      await requireApi(change, task);
    });
    if (workers.length === 0) return;
    await step('every worker', 'install', async (task) => {
      await send(workers, task);
      await finishAll(workers.map((member) => restartKubelet(change.client, member, task)));
    });
    return;
  }
  // Each that serves again makes it safer to restart the others.
  const ailing = controlPlanes.filter((one) => !serving.includes(one));
  for (const member of await deadEtcdFirst(change, ailing))
    await step(member.node.name, 'bootstrap', (task) => revive([member], task));
  for (const member of [...serving, ...workers]) {
    const isWorker = workers.includes(member);
    await step(member.node.name, isWorker ? 'install' : 'bootstrap', async (task) => {
      await requireApi(change, task);
      await send([member], task);
      await restartKubelet(change.client, member, task);
      if (isWorker) return;
      // A run that was killed may have left one of them restarting.
      const others = controlPlanes.filter((other) => other !== member);
      await finishAll(others.map(({ machine }) => waitForControlPlane(machine, task)));
      await change.withAssets(versionOf(member), (assets) =>
        rollControlPlane(change, member, assets, { etcd: true }, task),
      );
    });
  }
}

function servingAmong({ context }: Change, controlPlanes: Member[]): Promise<Member[]> {
  return runStep(context, {
    id: 'serving',
    title: 'Ask each API server',
    failure: 'infrastructure',
    async run(task): Promise<Member[]> {
      const answers = await Promise.all(controlPlanes.map(({ machine }) => servesApi(machine, task)));
      return controlPlanes.filter((_, index) => answers[index]);
    },
  });
}

/** The quorum may rest on a member whose API server is down. */
async function deadEtcdFirst({ context }: Change, members: Member[]): Promise<Member[]> {
  const ask = ({ machine, node }: Member): Promise<unknown> =>
    new Etcd(machine, [node.address]).statuses(briefTask(context.signal));
  const answers = await Promise.allSettled(members.map(ask));
  const dead = members.filter((_, index) => answers[index]?.status === 'rejected');
  return [...new Set([...dead, ...members])];
}

function requireEveryControlPlane({ skipped }: Reach): void {
  const lost = skipped.find(({ place }) => place.role === 'control-plane');
  if (!lost) return;
  const message = `The control plane ${lost.place.name} cannot be reached, so restarting another could cost etcd its quorum. ${lost.reason}`;
  const hint = 'Bring it back, or replace it with "slipway replace node".';
  throw new SlipwayError('node-unreachable', message, { kind: 'infrastructure', hint });
}

async function requireApi(change: Change, task: Task): Promise<void> {
  const hint = `"slipway doctor --name ${change.cluster.record.name}" looks for the cause. Then run this command again.`;
  await within(
    task,
    apiPatienceMs,
    (limited) => waitForApi(change.client, 'ready', limited),
    (state) => new SlipwayError('api-unreachable', `An API server runs, but from here slipway was ${state}.`, { hint }),
  );
}

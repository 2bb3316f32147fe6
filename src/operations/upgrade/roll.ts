import { setTimeout as sleep } from 'node:timers/promises';
import type { Assets } from '../../assets/graph.ts';
import { briefTask, type Task } from '../../base/events.ts';
import { isApiReady } from '../../node/control-plane.ts';
import { applyAddons } from '../change/addons.ts';
import type { Change } from '../change/change.ts';
import { uncordonLeftovers, whileDrained } from '../change/drain.ts';
import { controlPlanesAmong, type Member } from '../change/members.ts';
import { rollControlPlane } from '../change/roll-control-plane.ts';
import { etcdOf, kubeletVersion } from '../change/versions.ts';
import type { Guard } from '../checks/guard.ts';
import { leadAddons } from '../cloud/pools.ts';
import { runStep } from '../steps.ts';
import type { MoveOptions, UpgradeOptions } from './api.ts';
import { requireOthersReady, waitUntilReported } from './health.ts';
import { latestUpgrade, withLatest } from './lineup.ts';
import { careOfStaticPods, moveKubelet } from './move-kubelet.ts';
import { isOfControlPlane, type Move, Mover } from './mover.ts';
import { etcdBeside, type Stage } from './route.ts';

/** Carries out stages, up or down, a node or a few at a time. */
export class Roll {
  private readonly mover: Mover;

  constructor(
    private readonly change: Change,
    private readonly members: Member[],
    private readonly options: MoveOptions & Pick<UpgradeOptions, 'pauseAfterFirst'>,
  ) {
    this.mover = new Mover(change, members);
  }

  /** Resolves to false if it has ended early, to pause. */
  async perform(stages: readonly Stage[], guard: Guard): Promise<boolean> {
    for (const [index, stage] of stages.entries()) {
      const earlier = stages[index - 1];
      if (earlier && isOfControlPlane(earlier) === isOfControlPlane(stage)) await guard.require();
      await guard.enter(isOfControlPlane(stage) ? 'control-plane' : 'node');
      if (isOfControlPlane(stage)) await this.controlPlanes(stage, guard);
      else if (stage.part === 'addons') await this.addons(stage);
      else if (!(await this.kubelets(stage, guard))) return false;
    }
    return true;
  }

  /** Finishes, or with `undo` takes back, a move that has left a control plane down. That needs no API and costs no quorum. */
  async revive({ undo = false } = {}): Promise<void> {
    const { cluster, context } = this.change;
    for (const piece of latestUpgrade(cluster)?.moving ?? []) {
      for (const member of controlPlanesAmong(this.membersIn(piece))) {
        if (await isApiReady(member.machine, briefTask(context.signal))) continue;
        const move = isOfControlPlane(piece) ? this.controlPlaneMove(piece, member) : this.kubeletMove(piece, member);
        await (undo ? this.mover.undo(move) : this.mover.make([{ ...move, around: undefined }]));
      }
    }
  }

  private membersIn({ nodes }: Stage): Member[] {
    return nodes.flatMap((name) => this.members.filter(({ node }) => node.name === name));
  }

  private async controlPlanes(stage: Stage, guard: Guard): Promise<void> {
    const { change, members } = this;
    for (const [index, member] of this.membersIn(stage).entries()) {
      if (index > 0) await guard.require();
      const around: Move['around'] = (task, work) => requireOthersReady(members, member, task).then(work);
      await this.mover.make([{ ...this.controlPlaneMove(stage, member), around }]);
    }
    const { part, version, from = version } = stage;
    const etcd =
      part === 'etcd' ? { version, from } : etcdBeside(etcdOf(change.cluster.record), await change.release(version));
    await change.cluster.update({ etcd });
  }

  private controlPlaneMove(stage: Stage, member: Member): Move {
    const { name } = member.node;
    const etcd = stage.part === 'etcd';
    return {
      piece: { ...stage, nodes: [name] },
      what: `${etcd ? 'etcd' : 'the control plane'} on ${name}`,
      work: (assets, task) => rollControlPlane(this.change, member, assets, { etcd }, task),
      whenBack: (task) => waitUntilReported(this.change, this.members, task),
    };
  }

  private async kubelets(stage: Stage, guard: Guard): Promise<boolean> {
    const { pauseAfterFirst, concurrency = 1 } = this.options;
    const waiting = this.membersIn(stage);
    while (waiting.length > 0) {
      const pauses = Boolean(pauseAfterFirst) && !latestUpgrade(this.change.cluster)?.paused;
      const workers = waiting.filter(({ node }) => node.role === 'worker').length;
      const batch = waiting.splice(0, pauses ? 1 : Math.max(1, Math.min(concurrency, workers)));
      await this.mover.make(batch.map((member) => this.kubeletMove(stage, member)));
      if (pauses && !(await this.pause())) return false;
      if (waiting.length > 0) await guard.require();
    }
    return true;
  }

  private kubeletMove(stage: Stage, member: Member): Move {
    const { change, members, options } = this;
    const { name, role } = member.node;
    const versions = [stage.version, kubeletVersion(change.cluster.record, name)];
    const staticPods = role === 'control-plane' ? careOfStaticPods(versions) : undefined;
    return {
      piece: { ...stage, nodes: [name] },
      what: `the kubelet of ${name}`,
      work: (assets, task) => moveKubelet(change, member, assets, { staticPods }, task),
      around: (task, work) =>
        whileDrained(change, name, options, task, async () => {
          if (role === 'control-plane') await requireOthersReady(members, member, task);
          await work();
        }),
      // With the only control plane down, the drain could not lift its cordon.
      whenBack: (task) => uncordonLeftovers(change, task),
    };
  }

  private addons(stage: Stage): Promise<void> {
    const staged = this.members.map(({ node }) => node.name);
    const work = async (assets: Assets, task: Task): Promise<void> => {
      await leadAddons(this.change, assets, staged, task);
      await applyAddons(this.change, assets, task, { publish: false });
    };
    return this.mover.make([{ piece: stage, what: 'the add-ons', work }]);
  }

  /** Resolves to whether to go on. */
  private async pause(): Promise<boolean> {
    const { cluster, context } = this.change;
    const { pauseAfterFirst } = this.options;
    await cluster.update(withLatest(cluster, { paused: true }));
    if (typeof pauseAfterFirst !== 'number') return false;
    const title = `Pause for ${pauseAfterFirst / 1000} s after the first node`;
    const run = ({ signal }: Task): Promise<boolean> => sleep(Math.min(pauseAfterFirst, 2 ** 31 - 1), true, { signal });
    return runStep({ ...context, timeoutMs: undefined }, { id: 'pause', title, failure: 'other', run });
  }
}

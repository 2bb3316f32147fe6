import { setTimeout as sleep } from 'node:timers/promises';
import type { AssetInputs, Assets } from '../../assets/graph.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { applyAddons } from '../change/addons.ts';
import type { Change } from '../change/change.ts';
import { whileDrained } from '../change/drain.ts';
import type { Member } from '../change/members.ts';
import { rollControlPlane } from '../change/roll-control-plane.ts';
import { addonsVersion, assetVersions, controlPlaneVersion, etcdOf, kubeletVersion } from '../change/versions.ts';
import type { Guard } from '../checks/guard.ts';
import type { ClusterRecord } from '../record.ts';
import { runStep } from '../steps.ts';
import type { RollOptions, UpgradeOptions } from './api.ts';
import { requireOthersReady } from './health.ts';
import { lineupOf, recordLineup, withLatest } from './lineup.ts';
import { moveKubelet } from './move-kubelet.ts';
import { after } from './plan.ts';
import { etcdBeside, type Stage } from './route.ts';

type Versions = AssetInputs['versions'];
type Work = (assets: Assets, task: Task) => Promise<void>;

export const unguarded: Guard = { enter: async () => {}, require: async () => {} };

/** Carries out stages, up or down. Each part that has moved is recorded at once, and one that does not come up is put back. */
export class Roll {
  constructor(
    private readonly change: Change,
    private readonly members: Member[],
    private readonly options: RollOptions & Pick<UpgradeOptions, 'pauseAfterFirst'>,
  ) {}

  /** Resolves to false if it has ended early, to pause. */
  async perform(stages: readonly Stage[], guard: Guard): Promise<boolean> {
    for (const stage of stages) {
      const isOfControlPlane = stage.part === 'control-plane' || stage.part === 'etcd';
      await guard.enter(isOfControlPlane ? 'control-plane' : 'node');
      if (isOfControlPlane) await this.controlPlanes(stage, guard);
      else if (stage.part === 'addons') await this.addons(stage);
      else if (!(await this.kubelets(stage, guard))) return false;
    }
    return true;
  }

  /** The control plane that a killed run may have left stopped. Its move is made again, which needs no API. */
  async revive(): Promise<void> {
    const { cluster } = this.change;
    const { switching } = cluster.record.upgrades?.at(-1) ?? {};
    const member = this.members.find(({ node }) => node.name === switching?.node);
    if (!switching || !member) return;
    const { node, ...stage } = switching;
    await this.controlPlane(member, { ...stage, nodes: [node] }, { isCleared: true });
  }

  private get record(): ClusterRecord {
    return this.change.cluster.record;
  }

  private membersIn({ nodes }: Stage): Member[] {
    return nodes.flatMap((name) => this.members.filter(({ node }) => node.name === name));
  }

  private async controlPlanes(stage: Stage, guard: Guard): Promise<void> {
    for (const [index, member] of this.membersIn(stage).entries()) {
      if (index > 0) await guard.require();
      await this.controlPlane(member, stage);
    }
    const { part, version, from = version } = stage;
    const etcd =
      part === 'etcd' ? { version, from } : etcdBeside(etcdOf(this.record), await this.change.release(version));
    await this.change.cluster.update({ etcd });
  }

  private async controlPlane(member: Member, stage: Stage, { isCleared = false } = {}): Promise<void> {
    const { change, members } = this;
    const { cluster } = change;
    const { name } = member.node;
    const { part, version, from } = stage;
    const etcd = part === 'etcd';
    const before = assetVersions(this.record, controlPlaneVersion(this.record, name));
    const wanted = etcd ? { ...before, etcd: version, etcdFrom: from } : assetVersions(this.record, version);
    const roll: Work = (assets, task) => rollControlPlane(change, member, assets, { etcd }, task);
    const what = etcd ? `etcd on ${name}` : `the control plane on ${name}`;
    const isSwitching = (): boolean => this.record.upgrades?.at(-1)?.switching !== undefined;
    try {
      await this.step(`${part}/${version}/${name}`, `Move ${what} to ${version}`, wanted, async (assets, task) => {
        if (!isCleared) await requireOthersReady(members, member, task);
        await cluster.update(
          withLatest(cluster, { switching: { node: name, part: etcd ? part : 'control-plane', version, from } }),
        );
        await roll(assets, task);
      });
    } catch (error) {
      if (!isSwitching()) throw error;
      const failure = await this.putBack(
        error,
        { id: `${part}/${name}`, what, version: etcd ? before.etcd : before.kubernetes },
        before,
        roll,
      );
      await cluster.update(withLatest(cluster, { switching: undefined }));
      throw failure;
    }
    await this.note({ ...stage, nodes: [name] }, withLatest(cluster, { switching: undefined }));
  }

  private async kubelets(stage: Stage, guard: Guard): Promise<boolean> {
    const { pauseAfterFirst, concurrency = 1 } = this.options;
    const waiting = this.membersIn(stage);
    while (waiting.length > 0) {
      const pauses = Boolean(pauseAfterFirst) && !this.record.upgrades?.at(-1)?.paused;
      const workers = waiting.filter(({ node }) => node.role === 'worker').length;
      await this.kubeletsAtOnce(waiting.splice(0, pauses ? 1 : Math.max(1, Math.min(concurrency, workers))), stage);
      if (pauses && !(await this.pause())) return false;
      if (waiting.length > 0) await guard.require();
    }
    return true;
  }

  private async kubeletsAtOnce(batch: Member[], stage: Stage): Promise<void> {
    const { change, members, options } = this;
    const { version } = stage;
    const touched = new Set<Member>();
    const move = async (member: Member, assets: Assets, task: Task): Promise<void> => {
      const { name, role } = member.node;
      await whileDrained(change, name, options, task, async () => {
        if (role === 'control-plane') await requireOthersReady(members, member, task);
        touched.add(member);
        await moveKubelet(change, member, assets, task);
        touched.delete(member);
      });
      await this.note({ ...stage, nodes: [name] });
    };
    const outcomes = await change.withAssets(version, (assets) =>
      Promise.allSettled(
        batch.map((member) =>
          runStep(change.context, {
            id: `nodes/${version}/${member.node.name}`,
            title: `Drain ${member.node.name} and move it to ${version}`,
            failure: 'unstable',
            run: (task) => move(member, assets, task),
          }),
        ),
      ),
    );
    const failures: unknown[] = [];
    for (const [index, member] of batch.entries()) {
      const outcome = outcomes[index];
      if (outcome?.status !== 'rejected') continue;
      const { name } = member.node;
      const before = assetVersions(this.record, kubeletVersion(this.record, name));
      const part = { id: `nodes/${name}`, what: `the kubelet of ${name}`, version: before.kubernetes };
      const back: Work = (assets, task) => moveKubelet(change, member, assets, task);
      failures.push(touched.has(member) ? await this.putBack(outcome.reason, part, before, back) : outcome.reason);
    }
    if (failures.length > 0) throw failures[0];
  }

  private async addons(stage: Stage): Promise<void> {
    const { version } = stage;
    const apply: Work = (assets, task) => applyAddons(this.change, assets, task, { publish: false });
    try {
      await this.step(
        `addons/${version}`,
        `Move the add-ons to ${version}`,
        assetVersions(this.record, version),
        apply,
      );
    } catch (error) {
      const before = assetVersions(this.record, addonsVersion(this.record));
      throw await this.putBack(error, { id: 'addons', what: 'the add-ons', version: before.kubernetes }, before, apply);
    }
    await this.note(stage);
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

  /** Gives the error to report once the part is back. An interrupt leaves things as they are, for the next run. */
  private async putBack(
    error: unknown,
    { id, what, version }: { id: string; what: string; version: string },
    versions: Versions,
    work: Work,
  ): Promise<SlipwayError> {
    if (this.change.context.signal?.aborted || !(error instanceof SlipwayError) || error.kind === 'config') throw error;
    try {
      await this.step(`put-back/${id}`, `Put ${what} back at ${version}`, versions, work);
    } catch (cause) {
      if (this.change.context.signal?.aborted) throw cause;
      throw new SlipwayError('not-put-back', `${error.message}\nNor could ${what} be put back: ${messageOf(cause)}`, {
        kind: 'unstable',
        hint: '"slipway doctor" looks for the cause. The same command tries again, and so does "slipway rollback".',
        cause: error,
      });
    }
    return new SlipwayError('put-back', `${error.message}\nslipway has put ${what} back at ${version}.`, {
      kind: 'unstable',
      hint: 'Mend the cause, and run the command again.',
      cause: error,
    });
  }

  private step(id: string, title: string, versions: Versions, work: Work): Promise<void> {
    return this.change.withAssets(versions, (assets) =>
      runStep(this.change.context, { id, title, failure: 'unstable', run: (task) => work(assets, task) }),
    );
  }

  private note(done: Stage, more?: Partial<ClusterRecord>): Promise<void> {
    return recordLineup(this.change, after(lineupOf(this.record, this.members), done), more);
  }
}

import type { AssetInputs, Assets } from '../../assets/graph.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Change } from '../change/change.ts';
import type { Member } from '../change/members.ts';
import { addonsVersion, assetVersions, controlPlaneVersion, kubeletVersion } from '../change/versions.ts';
import type { ClusterRecord } from '../record.ts';
import { runStep } from '../steps.ts';
import { latestUpgrade, lineupOf, recordLineup, withLatest } from './lineup.ts';
import { after } from './plan.ts';
import type { Stage } from './route.ts';

/** One part of one node, or the add-ons, going to another version. */
export interface Move {
  piece: Stage;
  /** As in "Put ... back". */
  what: string;
  /** Gives the part the version of `assets` and waits until it is up. With the earlier version's, it is the undo. */
  work(assets: Assets, task: Task): Promise<void>;
  /** Makes it safe to do the work, and calls it. */
  around?: ((task: Task, work: () => Promise<void>) => Promise<void>) | undefined;
  whenBack?(task: Task): Promise<unknown>;
}

export function isOfControlPlane({ part }: Stage): boolean {
  return part === 'control-plane' || part === 'etcd';
}

const isSame = (a: Stage, b: Stage): boolean => a.part === b.part && a.nodes[0] === b.nodes[0];

/** Records each move as it begins and as it ends, and puts back a part that does not come up. */
export class Mover {
  constructor(
    private readonly change: Change,
    private readonly members: Member[],
  ) {}

  /** The moves are of one stage. They are made at once, and a failure stops none of the others. */
  async make(moves: Move[]): Promise<void> {
    const [first] = moves;
    if (!first) return;
    const outcomes = await this.change.withAssets(this.versionsAfter(first.piece), (assets) =>
      Promise.allSettled(moves.map((move) => this.attempt(move, assets))),
    );
    const failures: unknown[] = [];
    for (const [index, move] of moves.entries()) {
      const outcome = outcomes[index];
      if (outcome?.status === 'rejected') failures.push(await this.putBack(move, outcome.reason));
    }
    if (failures.length > 0) throw failures[0];
  }

  private async attempt({ piece, what, work, around }: Move, assets: Assets): Promise<void> {
    const { cluster, context } = this.change;
    const run = (task: Task): Promise<void> => {
      const begin = (): Promise<void> => cluster.update(this.moving(piece, true)).then(() => work(assets, task));
      return around ? around(task, begin) : begin();
    };
    const id = [piece.part, piece.version, ...piece.nodes].join('/');
    await runStep(context, { id, title: `Move ${what} to ${piece.version}`, failure: 'unstable', run });
    const lineup = after(lineupOf(cluster.record, this.members), piece);
    await recordLineup(this.change, lineup, this.moving(piece, false));
  }

  /** Gives a part the version that the record has for it, and resolves to that. */
  async undo({ piece, what, work, whenBack }: Move): Promise<string> {
    const { cluster, context } = this.change;
    const before = this.versionsBefore(piece);
    const version = piece.part === 'etcd' ? before.etcd : before.kubernetes;
    const step = { id: ['put-back', piece.part, ...piece.nodes].join('/'), title: `Put ${what} back at ${version}` };
    await this.change.withAssets(before, (assets) =>
      runStep(context, {
        ...step,
        failure: 'unstable',
        run: (task) => work(assets, task).then(() => whenBack?.(task)),
      }),
    );
    await cluster.update(this.moving(piece, false));
    return version;
  }

  /** Gives the error to report. An interrupt leaves things as they are, for the next run. */
  private async putBack(move: Move, error: unknown): Promise<unknown> {
    const { cluster, context } = this.change;
    const hasBegun = latestUpgrade(cluster)?.moving.some((other) => isSame(other, move.piece));
    if (!hasBegun || context.signal?.aborted) return error;
    const failure = (code: string, sequel: string, hint: string): SlipwayError =>
      new SlipwayError(code, `${messageOf(error)}\n${sequel}`, { kind: 'unstable', hint, cause: error });
    try {
      const version = await this.undo(move);
      return failure(
        'put-back',
        `slipway has put ${move.what} back at ${version}.`,
        'Mend the cause, and run the command again.',
      );
    } catch (cause) {
      if (context.signal?.aborted) return cause;
      const hint =
        '"slipway doctor" looks for the cause. The same command tries again, and "slipway rollback" goes back.';
      return failure('not-put-back', `Nor could ${move.what} be put back: ${messageOf(cause)}`, hint);
    }
  }

  private moving(piece: Stage, isMoving: boolean): Partial<ClusterRecord> {
    const { cluster } = this.change;
    const others = latestUpgrade(cluster)?.moving.filter((other) => !isSame(other, piece)) ?? [];
    return withLatest(cluster, { moving: isMoving ? [...others, piece] : others });
  }

  private versionsBefore({ part, nodes: [node = ''] }: Stage): AssetInputs['versions'] {
    const { record } = this.change.cluster;
    if (part === 'addons') return assetVersions(record, addonsVersion(record));
    return assetVersions(record, (part === 'nodes' ? kubeletVersion : controlPlaneVersion)(record, node));
  }

  private versionsAfter(piece: Stage): AssetInputs['versions'] {
    if (piece.part !== 'etcd') return assetVersions(this.change.cluster.record, piece.version);
    return { ...this.versionsBefore(piece), etcd: piece.version, etcdFrom: piece.from };
  }
}

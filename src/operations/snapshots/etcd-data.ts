import { createWriteStream } from 'node:fs';
import * as z from 'zod';
import type { AssetInputs } from '../../assets/graph.ts';
import { clusterConfiguration, etcdDataFolder } from '../../assets/kubeadm.ts';
import { namingFullDisk, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { listAt, parseIfJson, valueAt } from '../../base/json.ts';
import { attempt } from '../../base/process.ts';
import { readResource } from '../../base/resources.ts';
import { runInline } from '../../providers/inline.ts';
import { programsFolder } from '../../release/layout.ts';
import { chunksOf } from '../../release/tar-stream.ts';
import { hostAndPort } from '../../spec/subnet.ts';
import type { Member } from '../change/members.ts';
import { databaseOf } from './database.ts';
import type { Snapshot } from './store.ts';

const script = 'etcd-data.sh';

export type ControlPlane = Pick<Member, 'node' | 'machine'>;

/** The files of one control plane's etcd. */
export class EtcdData {
  readonly folder: string;
  private readonly places: string[];

  constructor(
    private readonly member: ControlPlane,
    inputs: AssetInputs,
  ) {
    const { etcdFrom, kubernetes } = inputs.versions;
    this.folder = etcdDataFolder(inputs);
    this.places = [this.folder, programsFolder(etcdFrom ?? kubernetes)];
  }

  /** Streams a snapshot into a new file, and gives its revision. */
  async save(file: string, task: Task): Promise<number> {
    const { machine, node } = this.member;
    const args = [...this.places, 'save', `https://${hostAndPort(node.address, 2379)}`];
    const command = machine.wrap(['sh', '-c', await readResource(script), script, ...args]);
    const output = createWriteStream(file, { flags: 'wx', mode: 0o600, flush: true });
    const { exitCode, stderr } = await attempt(command, { task, env: machine.env, output }).catch((error: unknown) => {
      throw namingFullDisk(error, file);
    });
    const lastLine = stderr.trim().split('\n').at(-1) ?? '';
    const status = z.object({ revision: z.int() }).safeParse(parseIfJson(lastLine));
    if (exitCode === 0 && status.success) return status.data.revision;
    throw new SlipwayError('command-failed', `Could not save etcd on ${machine.name}: ${lastLine}`);
  }

  /**
   * Makes this member's data for a new etcd cluster of `all`, which goes on at `revision`. The revision is also in the
   * cluster's id, so its members refuse those that have older data, or another restore's.
   */
  async stage(snapshot: Snapshot, revision: number, all: readonly ControlPlane[], task: Task): Promise<void> {
    const peerUrl = ({ node }: ControlPlane): string => `https://${hostAndPort(node.address, 2380)}`;
    const flags = [
      `--name=${this.member.node.name}`,
      `--initial-advertise-peer-urls=${peerUrl(this.member)}`,
      `--initial-cluster=${all.map((one) => `${one.node.name}=${peerUrl(one)}`).join(',')}`,
      `--initial-cluster-token=restored-at-${revision}`,
      `--bump-revision=${revision - snapshot.etcd.revision}`,
    ];
    await this.run(['stage', ...flags], 'unpack the snapshot', task, chunksOf(databaseOf(snapshot)));
  }

  /** Stops the kubelet, and kills the static pods. */
  halt(task: Task): Promise<void> {
    return this.run(['halt', this.member.node.name], 'stop the control plane', task);
  }

  /** Puts what was staged in the place of the data, which is kept until `clear`. */
  swap(revision: number, task: Task): Promise<void> {
    return this.run(['swap', `before-${revision}`], "replace etcd's data", task);
  }

  clear(task: Task): Promise<void> {
    return this.run(['clear'], "remove etcd's old data", task);
  }

  private async run(args: string[], what: string, task: Task, input?: AsyncIterable<Uint8Array>): Promise<void> {
    const { machine } = this.member;
    const call = { script, args: [...this.places, ...args], input, purpose: `${what} on ${machine.name}` };
    await runInline(machine, call, task);
  }
}

export function requirePlainLayout(inputs: AssetInputs): void {
  const flags = listAt(clusterConfiguration(inputs), 'etcd', 'local', 'extraArgs');
  const odd = flags.map((flag) => String(valueAt(flag, 'name'))).find((name) => /^(name|data-dir|wal-dir)$/.test(name));
  if (odd) throw new SlipwayError('restore-unsupported', `slipway cannot restore an etcd that is given --${odd}.`);
}

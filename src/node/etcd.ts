import * as z from 'zod';
import type { Task } from '../base/events.ts';
import { parseIfJson } from '../base/json.ts';
import { run } from '../base/process.ts';
import { withoutBrackets } from '../base/url.ts';
import type { Machine } from '../providers/provider.ts';
import { systemPath } from '../release/layout.ts';
import { hostAndPort } from '../spec/subnet.ts';

const id = z.string().transform((decimal) => BigInt(decimal).toString(16));

const memberSchema = z
  .object({ ID: id, name: z.string().default(''), peerURLs: z.array(z.url()), isLearner: z.boolean().default(false) })
  .transform(({ ID, name, peerURLs: [peer = ''], isLearner }) => ({
    id: ID,
    name,
    address: addressIn(peer),
    isLearner,
  }));

const statusSchema = z
  .object({
    Endpoint: z.url(),
    Status: z.object({
      header: z.object({ member_id: id, revision: z.number() }),
      leader: id.optional(),
      errors: z.array(z.string()).default([]),
    }),
  })
  .transform(({ Endpoint, Status: { header, leader, errors } }) => ({
    id: header.member_id,
    address: addressIn(Endpoint),
    revision: header.revision,
    leader,
    errors,
  }));

/** One that has never started has no name. */
export type EtcdMember = z.infer<typeof memberSchema>;

/** `errors` has alarms, such as a full database. */
export type EtcdStatus = z.infer<typeof statusSchema>;

export function addressIn(url: string): string {
  return withoutBrackets(new URL(url).hostname);
}

/** etcd's members at `addresses`, as etcdctl reaches them from a control plane. */
export class Etcd {
  constructor(
    private readonly machine: Machine,
    private readonly addresses: readonly string[],
  ) {}

  at(...addresses: string[]): Etcd {
    return new Etcd(this.machine, addresses);
  }

  run(args: string[], task: Task): Promise<string> {
    const pki = '/etc/kubernetes/pki/etcd';
    const flags = [
      `--endpoints=${this.addresses.map((address) => `https://${hostAndPort(address, 2379)}`).join(',')}`,
      ...[`--cacert=${pki}/ca.crt`, `--cert=${pki}/healthcheck-client.crt`, `--key=${pki}/healthcheck-client.key`],
    ];
    const command = this.machine.wrap(['env', `PATH=${systemPath}`, 'no_proxy=*', 'etcdctl', ...flags, ...args]);
    return run(command, { task, env: this.machine.env, purpose: `ask etcd for "${args.join(' ')}"` });
  }

  async members(task: Task): Promise<EtcdMember[]> {
    return z.object({ members: z.array(memberSchema) }).parse(await this.ask(['member', 'list'], task)).members;
  }

  /** Fails unless every one answers. */
  async statuses(task: Task): Promise<EtcdStatus[]> {
    return z.array(statusSchema).parse(await this.ask(['endpoint', 'status'], task));
  }

  /** A learner has no vote, so one that never starts costs no quorum. */
  async addLearner(name: string, address: string, task: Task): Promise<void> {
    await this.run(['member', 'add', '--learner', `--peer-urls=https://${hostAndPort(address, 2380)}`, name], task);
  }

  /** etcd refuses until the learner has caught up. */
  async promote(member: EtcdMember, task: Task): Promise<void> {
    await this.run(['member', 'promote', member.id], task);
  }

  async remove(member: EtcdMember, task: Task): Promise<void> {
    await this.run(['member', 'remove', member.id], task);
  }

  /** If the member at `address` leads, one of `heirs` takes over, which spares an election. Gives whether it led. */
  async moveLeadershipFrom(address: string, heirs: readonly EtcdMember[], task: Task): Promise<boolean> {
    const [status] = await this.at(address).statuses(task);
    const heir = heirs.find((member) => member.address !== address && !member.isLearner);
    if (!heir || status?.leader !== status?.id) return false;
    await this.at(address).run(['move-leader', heir.id], task);
    return true;
  }

  /** For questions only: etcdctl 3.5 crashes when it has to print a promotion as JSON. */
  private async ask(args: string[], task: Task): Promise<unknown> {
    const output = await this.run([...args, '--write-out=json'], task);
    // Ids have 64 bits, more than a number holds.
    return parseIfJson(output.replace(/"(ID|leader|member_id)":(\d+)/g, '"$1":"$2"'));
  }
}

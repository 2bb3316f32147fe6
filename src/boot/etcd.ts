import * as z from 'zod';
import { messageOf } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { readIfPresent } from '../base/files.ts';
import { parseIfJson } from '../base/json.ts';
import { run } from '../base/process.ts';
import { Pending, waitFor } from '../base/wait.ts';
import { toolsFolder } from '../release/layout.ts';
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
const statusSchema = z.tuple([z.object({ Status: z.object({ leader: id }) })]);

export type Member = z.infer<typeof memberSchema>;

function addressIn(url: string): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, '');
}

function etcdctl(addresses: string[], args: string[], task: Task): Promise<string> {
  const pki = '/etc/kubernetes/pki/etcd';
  const env = {
    ETCDCTL_ENDPOINTS: addresses.map((address) => `https://${hostAndPort(address, 2379)}`).join(','),
    ETCDCTL_CACERT: `${pki}/ca.crt`,
    ETCDCTL_CERT: `${pki}/healthcheck-client.crt`,
    ETCDCTL_KEY: `${pki}/healthcheck-client.key`,
  };
  const purpose = `ask etcd for "${args.join(' ')}"`;
  return run([`${toolsFolder}/etcdctl`, ...args], { task, env, purpose });
}

/** For questions only: etcdctl 3.5 crashes when it has to print a promotion as JSON. */
async function ask(addresses: string[], args: string[], task: Task): Promise<unknown> {
  const output = await etcdctl(addresses, [...args, '--write-out=json'], task);
  // Ids have 64 bits, more than a number holds.
  return parseIfJson(output.replace(/"(ID|leader)":(\d+)/g, '"$1":"$2"'));
}

export async function etcdMembers(addresses: string[], task: Task): Promise<Member[]> {
  return z.object({ members: z.array(memberSchema) }).parse(await ask(addresses, ['member', 'list'], task)).members;
}

/** Whether an interrupted join has made `own` a member. If it is still a learner, it gets its vote here. */
export async function resumeMembership(own: string, task: Task): Promise<boolean> {
  const manifest = await readIfPresent('/etc/kubernetes/manifests/etcd.yaml');
  const peers = /--initial-cluster=(\S+)/.exec(manifest ?? '')?.[1]?.split(',') ?? [];
  const others = peers.map((peer) => addressIn(peer.replace(/^[^=]*=/, ''))).filter((address) => address !== own);
  if (others.length === 0) return false;
  const self = (await etcdMembers(others, task)).find(({ address }) => address === own);
  if (self?.isLearner) await etcdctl(others, ['member', 'promote', self.id], task);
  return self !== undefined;
}

/**
 * Takes the member at `own` out of etcd. It must still run, as of two members both are needed to agree on that.
 * And it must not lead, or it could stop before the other has learnt that it is alone.
 */
export async function leaveEtcd(own: string, successors: string[], task: Task): Promise<void> {
  const step = async (): Promise<true | Pending> => {
    const members = await etcdMembers(successors, task);
    const self = members.find(({ address }) => address === own);
    if (!self) return true;
    const [{ Status }] = statusSchema.parse(await ask([own], ['endpoint', 'status'], task));
    const heir = members.find(({ address }) => successors.includes(address));
    if (Status.leader === self.id && heir) await etcdctl([own], ['move-leader', heir.id], task);
    else await etcdctl(successors, ['member', 'remove', self.id], task);
    return new Pending('the bootstrap member to leave etcd');
  };
  const refused = (error: unknown): Pending =>
    new Pending(`etcd to let the bootstrap member go (${messageOf(error).split('\n').at(-1)})`);
  await waitFor(task, () => step().catch(refused), 1000);
}

import type { Task } from '../base/events.ts';
import type { Json } from '../base/json.ts';
import { Pending } from '../base/wait.ts';
import type { KubeClient } from '../kube/client.ts';
import { isReady, nameOf } from '../kube/objects.ts';
import { apiUnreadiness, list } from '../kube/waits.ts';
import { Etcd, type EtcdMember } from '../node/etcd.ts';
import { servesBundle } from './bundle-server.ts';
import { clientAt } from './found.ts';
import { machine, type ThisNode } from './this-node.ts';

/** The addresses of the control planes, once as many as the config asks for could do without the bootstrap machine. */
export async function standingControlPlanes(
  self: ThisNode,
  client: KubeClient,
  task: Task,
): Promise<string[] | Pending> {
  const { count } = self.assets.inputs.spec.controlPlane;
  const own = self.node.address;
  const members = (await new Etcd(machine, [own]).members(task)).filter(({ address }) => address !== own);
  const nodes = await list(client, '/api/v1/nodes', task.signal);
  const lacks = await Promise.all(members.map((member) => lackOf(member, nodes, self, task)));
  const standing = members.filter((_, index) => lacks[index] === undefined);
  if (standing.length >= count) return standing.map(({ address }) => address);
  const reasons = members.flatMap(({ name, address }, index) =>
    lacks[index] ? `${name || address} ${lacks[index]}` : [],
  );
  return new Pending([`the control planes: ${standing.length} of ${count} stand`, ...reasons.sort()].join('; '));
}

async function lackOf(member: EtcdMember, nodes: Json[], self: ThisNode, task: Task): Promise<string | undefined> {
  if (member.isLearner) return 'has no vote in etcd yet';
  const node = nodes.find((candidate) => nameOf(candidate) === member.name);
  if (!node) return 'has not registered';
  // The user's own pod network may come only later.
  if (!isReady(node) && self.assets.inputs.spec.networking.cni !== 'none') return 'is not Ready';
  // That is the last thing that a joining control plane starts.
  if (!(await servesBundle(member.address))) return 'does not serve the bundle yet';
  const client = await clientAt(self, member);
  const lack = await apiUnreadiness(client, task.signal, 5000).finally(() => client.close());
  return lack && `has no working API server (${lack})`;
}

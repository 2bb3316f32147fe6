import { mkdir } from 'node:fs/promises';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { type Task, timeLimit } from '../../../base/events.ts';
import { exists } from '../../../base/files.ts';
import { secretsIn } from '../../../base/secret-shapes.ts';
import type { Source } from '../../../diagnose/collect/machine.ts';
import type { Facts } from '../../../diagnose/facts.ts';
import { sshMachine } from '../../../providers/providers.ts';
import { fieldAt } from '../../../spec/assignments.ts';
import type { SshSettings } from '../../../spec/providers.ts';
import { type Logins, withKeys } from '../../diagnose/sources.ts';
import { sshKeyOf } from '../layout.ts';
import { propertyText } from '../model-file.ts';
import type { ForeignCluster, ForeignNode } from './cluster.ts';

type Place = Pick<ForeignNode, 'name' | 'role' | 'address' | 'isLinux'>;

function masterCount({ model }: ForeignCluster): number {
  return Math.min(Number(fieldAt(model, 'properties', 'masterProfile', 'count')) || 1, 5);
}

export function foreignFacts(cluster: ForeignCluster): Facts['cluster'] {
  const { hostname, port } = new URL(cluster.connection.server);
  return {
    name: cluster.name,
    state: 'created',
    origin: 'self-booting',
    madeBy: 'aks-engine',
    cni: 'none',
    kubeProxy: 'iptables',
    nodeCount: masterCount(cluster),
    endpoint: { servedBy: 'user', host: hostname, port: Number(port || 443) },
  };
}

export function foreignSecrets({ model, connection, settings }: ForeignCluster): string[] {
  const proxies = Object.entries(settings.env).filter(([name]) => /_proxy$/i.test(name));
  return secretsIn([model, connection.keyPem, proxies]);
}

/** Its Linux nodes, through one host as aks-engine reaches them. With no key there are none. */
export async function foreignSources(cluster: ForeignCluster, logins: Logins, task: Task): Promise<Source[]> {
  const user = propertyText(cluster.model, 'linuxProfile', 'adminUsername');
  const generated = join(cluster.dir, sshKeyOf(user));
  const keys = logins.key?.length ? logins.key : (await exists(generated)) ? [generated] : [];
  const isUser = /^\w[\w.-]*$/.test(user);
  if (keys.length === 0 || !isUser) {
    const lack = isUser ? 'no SSH key was named with --key' : 'the API model has no linuxProfile.adminUsername';
    task.emit({ type: 'notice', message: `Only the API is asked, and no machine, as ${lack}.` });
    return [];
  }
  const nodes: Place[] = await cluster.nodes(timeLimit(15_000, task.signal)).catch(() => {
    task.emit({ type: 'notice', message: 'The API does not list the nodes, so only the masters are asked.' });
    return mastersOf(cluster, logins.master ?? []);
  });
  const windows = nodes.filter(({ isLinux }) => !isLinux).map(({ name }) => name);
  if (windows.length > 0)
    task.emit({
      type: 'warning',
      code: 'logs-incomplete',
      message: `Windows is left out: ${windows.join(', ')}`,
    });

  await mkdir(cluster.ownFolder, { recursive: true, mode: 0o700 });
  const gate = logins.sshHost ?? new URL(cluster.connection.server).hostname;
  // A private cluster's gate is often a master, and ssh refuses to jump through a host to itself.
  const wayTo = (address: string): SshSettings => ({ user, jump: address === gate ? undefined : `${user}@${gate}` });
  const route = { learnsInto: join(cluster.ownFolder, 'known_hosts'), signal: task.signal };
  // A node words its own address, and that goes to ssh.
  const reachable = nodes.filter(({ isLinux, address }) => isLinux && isIP(address) === 4);
  return reachable.map(({ name, role, address }) => ({
    ...{ name, role, address },
    open: () =>
      withKeys(keys, (key) =>
        sshMachine(name, address, cluster.settings, { ...route, ssh: { ...key, ...wayTo(address) } }),
      ),
  }));
}

function mastersOf(cluster: ForeignCluster, given: string[]): Place[] {
  const first = propertyText(cluster.model, 'masterProfile', 'firstConsecutiveStaticIP');
  const planned = Array.from({ length: masterCount(cluster) }, (_, index) =>
    first.replace(/\d+$/, (last) => String(Number(last) + index)),
  );
  return (given.length > 0 ? given : planned).map((address, index) => ({
    name: `master-${index}`,
    role: 'control-plane',
    address,
    isLinux: true,
  }));
}

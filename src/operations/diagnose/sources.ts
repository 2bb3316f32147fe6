import { isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Source } from '../../diagnose/collect/machine.ts';
import type { Machine } from '../../providers/provider.ts';
import { sshMachine } from '../../providers/providers.ts';
import { nodesOf } from '../../spec/nodes.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { machinesOf, plannedMachines } from '../machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** For machines that are reached by SSH. */
export interface Logins {
  /** Addresses of machines that boot by themselves, which are not known until the API has told them. */
  bootstrap?: string | undefined;
  master?: string[] | undefined;
  /** Files of private keys, tried in turn in place of the usual ones. */
  key?: string[] | undefined;
}

/** The machines to ask. Nodes that the user has joined to other kinds of cluster are known only through the API. */
export async function sourcesOf(cluster: StoredCluster, logins: Logins, task: Task): Promise<Source[]> {
  const { spec } = cluster.record;
  const { bootstrap, master = [], key: keys = [] } = logins;
  const logIn = (name: string, target: string) => () => withKeys(cluster, name, target, keys, task);
  if (machineOrigin(spec) !== 'self-booting') {
    if (bootstrap !== undefined || master.length > 0)
      task.emit({ type: 'notice', message: "This cluster's machines are known, so the addresses given are not used." });
    const hosts = machineOrigin(spec) === 'given' && keys.length > 0 ? nodesOf(spec) : [];
    return plannedMachines(spec).map(({ name, role, address }) => {
      const target = hosts.find((node) => node.name === name)?.host?.ssh;
      return { name, role, address, open: target ? logIn(name, target) : () => cluster.provider.machine(name) };
    });
  }
  const known = (await machinesOf(cluster, task)).filter(({ address }) => address);
  const named = [
    ...(bootstrap === undefined ? [] : [{ role: 'bootstrap', address: bootstrap } as const]),
    ...[...new Set(master)].map((address) => ({ role: 'control-plane', address }) as const),
  ]
    .filter(({ address }) => !known.some((machine) => machine.address === address))
    .map((place) => ({ ...place, name: `${place.role}-${place.address.replace(/[^\w.-]/g, '-')}` }));
  return [...known, ...named].map(({ name, role, address }) => {
    return { name, role, address, open: logIn(name, `core@${isIPv6(address) ? `[${address}]` : address}`) };
  });
}

async function withKeys(
  cluster: StoredCluster,
  name: string,
  target: string,
  [key, ...others]: string[],
  task: Task,
): Promise<Machine> {
  const { provider } = cluster.record.spec;
  const ssh = { ...(typeof provider === 'object' && provider.ssh), ...(key && { identityFile: resolve(key) }) };
  return sshMachine(name, target, cluster.settings, { ssh, signal: task.signal }).catch((error: unknown) => {
    const isRejected = error instanceof SlipwayError && error.code === 'ssh-key-rejected';
    if (isRejected && others.length > 0) return withKeys(cluster, name, target, others, task);
    throw error;
  });
}

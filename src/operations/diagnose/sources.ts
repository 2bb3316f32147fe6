import { resolve } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Source } from '../../diagnose/collect/machine.ts';
import type { Machine } from '../../providers/provider.ts';
import { sshMachine } from '../../providers/providers.ts';
import { selfScalingPools } from '../../spec/cloud.ts';
import { nodesOf } from '../../spec/nodes.ts';
import { machineOrigin, type SshSettings } from '../../spec/providers.ts';
import { isInstance, logIn, machinesOf, plannedMachines } from '../machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** For machines that are reached by SSH. */
export interface Logins {
  /** Addresses of machines that boot by themselves, which are not known until the API has told them. */
  bootstrap?: string | undefined;
  master?: string[] | undefined;
  /** Files of private keys, tried in turn in place of the usual ones. */
  key?: string[] | undefined;
  /** The host through which the nodes of a cluster that aks-engine made are reached. By default the API's. */
  sshHost?: string | undefined;
}

/** The machines to ask. Nodes that the user has joined to other kinds of cluster are known only through the API. */
export async function sourcesOf(cluster: StoredCluster, logins: Logins, task: Task): Promise<Source[]> {
  const { spec } = cluster.record;
  const { bootstrap, master = [], key: keys = [] } = logins;
  const own = typeof spec.provider === 'object' ? spec.provider.ssh : undefined;
  if (machineOrigin(spec) !== 'self-booting') {
    if (bootstrap !== undefined || master.length > 0)
      task.emit({ type: 'notice', message: "This cluster's machines are known, so the addresses given are not used." });
    if (selfScalingPools(spec).length > 0) {
      const own = (await machinesOf(cluster, task)).filter((one) => !one.cameByItself || isInstance(spec, one));
      return own.map(({ name, role, address, open }) => ({ name, role, address, open: () => open() }));
    }
    const hosts = machineOrigin(spec) === 'given' && keys.length > 0 ? nodesOf(spec) : [];
    return plannedMachines(spec).map(({ name, role, address }) => {
      const target = hosts.find((node) => node.name === name)?.host?.ssh;
      const open = (): Promise<Machine> =>
        target
          ? withKeys(keys, (key) =>
              sshMachine(name, target, cluster.settings, { ssh: { ...own, ...key }, signal: task.signal }),
            )
          : cluster.provider.machine(name);
      return { name, role, address, open };
    });
  }
  const known = (await machinesOf(cluster, task)).filter(({ address }) => address);
  const named = [
    ...(bootstrap === undefined ? [] : [{ role: 'bootstrap', address: bootstrap } as const]),
    ...[...new Set(master)].map((address) => ({ role: 'control-plane', address }) as const),
  ]
    .filter(({ address }) => !known.some((machine) => machine.address === address))
    .map((place) => ({ ...place, name: `${place.role}-${place.address.replace(/[^\w.-]/g, '-')}` }));
  return [...known, ...named].map((place) => {
    const { name, role, address } = place;
    return { name, role, address, open: () => withKeys(keys, (key) => logIn(cluster, place, task, key)) };
  });
}

export function withKeys([key, ...others]: string[], open: (ssh: SshSettings) => Promise<Machine>): Promise<Machine> {
  return open(key ? { identityFile: resolve(key) } : {}).catch((error: unknown) => {
    const isRejected = error instanceof SlipwayError && error.code === 'ssh-key-rejected';
    if (isRejected && others.length > 0) return withKeys(others, open);
    throw error;
  });
}

import { isIP } from 'node:net';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { topologyOf } from '../assets/topology.ts';
import { SlipwayError } from '../base/errors.ts';
import { type Task, timeLimit } from '../base/events.ts';
import { exists } from '../base/files.ts';
import type { Json } from '../base/json.ts';
import { type StoredFile, StoredFormat } from '../base/stored.ts';
import { type BootstrapStatus, readBootstrapStatus } from '../kube/bootstrap.ts';
import type { KubeClient } from '../kube/client.ts';
import { addressOf, isControlPlane, labelOf, nameOf, textAt } from '../kube/objects.ts';
import { list } from '../kube/waits.ts';
import type { Machine } from '../providers/provider.ts';
import { sshMachine } from '../providers/providers.ts';
import { selfScalingPools } from '../spec/cloud.ts';
import { poolLabel } from '../spec/nodes.ts';
import { machineOrigin, premisesOf, type SshSettings } from '../spec/providers.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import type { StoredCluster } from './stored-cluster.ts';

const placeSchema = z.object({
  name: z.string(),
  role: z.enum(['control-plane', 'worker', 'balancer', 'bootstrap']),
  pool: z.string(),
  address: z.string(),
  /** The SSH host key that it published through the API. Without one, the user's known hosts decide. */
  hostKey: z.string().optional(),
});

/** One of a cluster's machines, and where it is. */
export type MachinePlace = z.infer<typeof placeSchema>;

export interface ClusterMachine extends MachinePlace {
  /** It booted or joined by itself, so the provider does not know it by name. */
  cameByItself: boolean;
  open(ssh?: SshSettings): Promise<Machine>;
}

/** What the API says of a cluster's machines. */
export interface Census {
  /** Without the bootstrap machine, should it have registered. */
  nodes: Json[];
  bootstrap: BootstrapStatus | undefined;
}

/** All of a cluster's machines, however they came. With the API down, those that came by themselves are as last seen. */
export async function machinesOf(cluster: StoredCluster, task: Task): Promise<ClusterMachine[]> {
  const newcomers = await newcomersOf(cluster, await tryCensus(cluster, task.signal));
  return [
    ...providedMachines(cluster),
    ...newcomers.map((place) => ({
      ...place,
      cameByItself: true,
      open: (ssh?: SshSettings) => logIn(cluster, place, task, ssh),
    })),
  ];
}

/** Without those that came by themselves. */
export function providedMachines(cluster: StoredCluster): ClusterMachine[] {
  return plannedMachines(cluster.record.spec).map((place) => ({
    ...place,
    cameByItself: false,
    open: () => cluster.provider.machine(place.name),
  }));
}

/** A machine may be named with or without the cluster's name in front. */
export function findNamed<M extends MachinePlace>(all: M[], name: string, cluster: StoredCluster): M | undefined {
  return all.find((one) => one.name === name) ?? all.find((one) => one.name === `${cluster.record.name}-${name}`);
}

export function requireNamed<M extends MachinePlace>(all: M[], name: string, cluster: StoredCluster): M {
  const found = findNamed(all, name, cluster);
  if (found) return found;
  throw new SlipwayError('node-not-found', `The cluster ${cluster.record.name} has no node ${name}.`, {
    kind: 'usage',
    hint: all.length > 0 ? `It has ${all.map((machine) => machine.name).join(', ')}.` : 'None has been seen yet.',
  });
}

/** Whether a cloud has made the machine for a self-scaling pool. */
export function isInstance(spec: ClusterSpec, { pool }: Partial<MachinePlace>): boolean {
  return selfScalingPools(spec).some(({ name }) => name === pool);
}

/** Unless it is a cloud's, as `core`, which is the user that boot documents make. */
export async function logIn(
  cluster: StoredCluster,
  place: Omit<MachinePlace, 'role' | 'pool'> & { pool?: string },
  task: Task,
  ssh?: SshSettings,
): Promise<Machine> {
  const { name, address, hostKey } = place;
  if (!address) throw new SlipwayError('node-unreachable', `${name} has reported no address.`);
  const { provider } = cluster;
  if (provider.instance && isInstance(cluster.record.spec, place)) {
    if (!hostKey) throw new SlipwayError('node-unreachable', `${name} has not finished joining.`);
    return provider.instance({ name, address, hostKey }, task.signal);
  }
  const target = `core@${isIP(address) === 6 ? `[${address}]` : address}`;
  return sshMachine(name, target, cluster.settings, { ssh, hostKey, signal: task.signal });
}

/** Those that the provider has. */
export function plannedMachines(spec: ClusterSpec): MachinePlace[] {
  if (machineOrigin(spec) === 'self-booting') return [];
  const { nodes, balancer } = topologyOf(spec);
  // Until DHCP has given one, the topology's is made up.
  const isUnplaced = (name: string): boolean => premisesOf(spec) !== undefined && !spec.addresses?.nodes[name];
  return [...nodes, ...(balancer ? [{ ...balancer, role: 'balancer', pool: '' } as const] : [])].map(
    ({ name, role, pool, address }) => ({ name, role, pool, address: isUnplaced(name) ? '' : address }),
  );
}

/** Asks the API, and notes where the machines are for a time when it cannot be asked. */
export async function takeCensus(cluster: StoredCluster, client: KubeClient, signal: AbortSignal): Promise<Census> {
  const bootstrap = await readBootstrapStatus(client, signal);
  const all = await list(client, '/api/v1/nodes', signal);
  // Once bootstrap is complete its Node is gone, and its address may be another's.
  const leftOut = bootstrap?.status === 'complete' ? undefined : bootstrap?.address;
  const census = { bootstrap, nodes: all.filter((node) => addressOf(node) !== leftOut) };
  await remember(cluster, newcomersIn(cluster.record.spec, census));
  return census;
}

/** Nothing, unless the API answers soon. */
export async function tryCensus(cluster: StoredCluster, signal?: AbortSignal): Promise<Census | undefined> {
  const client = await cluster.connect().catch(() => undefined);
  if (!client) return undefined;
  // Elsewhere, a silent resolver and a missing route may each have to be waited out first.
  const patience = timeLimit(machineOrigin(cluster.record.spec) === 'local' ? 5000 : 10_000, signal);
  try {
    return await takeCensus(cluster, client, patience);
  } catch {
    signal?.throwIfAborted();
    return undefined;
  } finally {
    client.close();
  }
}

/** The machines that came by themselves: those of the census, or without one those last seen. */
export async function newcomersOf(cluster: StoredCluster, census: Census | undefined): Promise<MachinePlace[]> {
  return census ? newcomersIn(cluster.record.spec, census) : lastSeen(cluster);
}

function newcomersIn(spec: ClusterSpec, { nodes, bootstrap }: Census): MachinePlace[] {
  const planned = new Set(plannedMachines(spec).map(({ name }) => name));
  const places = nodes
    .filter((node) => !planned.has(nameOf(node)))
    .map((node): MachinePlace => {
      const role = isControlPlane(node) ? 'control-plane' : 'worker';
      const pool = labelOf(node, poolLabel) ?? (role === 'worker' ? '' : role);
      const hostKey = textAt(node, 'metadata', 'annotations', 'slipway/ssh-host-key');
      return { name: nameOf(node), role, pool, address: addressOf(node), hostKey };
    })
    .sort((a, b) => a.role.localeCompare(b.role));
  const address = bootstrap?.teardown === 'done' ? undefined : bootstrap?.address;
  if (address && !places.some((place) => place.address === address))
    places.unshift({
      name: `${spec.name}-bootstrap`,
      role: 'bootstrap',
      pool: '',
      address,
      hostKey: bootstrap?.hostKey,
    });
  // A node words these itself, and they go to ssh.
  return places.map(({ hostKey = '', ...place }) => ({
    ...place,
    address: isIP(place.address) ? place.address : '',
    ...(/^[\w@.-]+ [\w+/=]+$/.test(hostKey) && { hostKey }),
  }));
}

export const lastSeenFormat = new StoredFormat(1, z.object({ machines: z.array(placeSchema) }));

function memoryOf({ folder }: StoredCluster): StoredFile<{ machines: MachinePlace[] }> {
  return lastSeenFormat.fileAt(join(folder.pathOf('provider'), 'last-seen.json'));
}

/** Only a help, so a damaged file counts as none. */
async function lastSeen(cluster: StoredCluster): Promise<MachinePlace[]> {
  const stored = await memoryOf(cluster)
    .read()
    .catch(() => undefined);
  return stored?.machines ?? [];
}

async function remember(cluster: StoredCluster, machines: MachinePlace[]): Promise<void> {
  if (isDeepStrictEqual(machines, await lastSeen(cluster))) return;
  // No lock is held, so the cluster may have been deleted meanwhile; and the folder may be read-only.
  if (!(await exists(cluster.folder.record.path))) return;
  await memoryOf(cluster)
    .write({ machines })
    .catch(() => {});
}

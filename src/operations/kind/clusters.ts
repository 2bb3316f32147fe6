import { basename } from 'node:path';
import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import { briefTask, quietTask } from '../../base/events.ts';
import type { Settings } from '../../base/settings.ts';
import { type Container, type Engine, type EngineName, engineNames, labels } from '../../providers/engine.ts';
import type { Machine } from '../../providers/provider.ts';
import { answeringEngine, chooseProvider } from '../../providers/providers.ts';
import { ClusterFolder } from '../folder.ts';
import { StoredCluster } from '../stored-cluster.ts';

export const balancerRole = 'external-load-balancer';

export interface KindNode {
  name: string;
  /** As in kind's label. */
  role: string;
  running: boolean;
  container?: Container;
}

/** A cluster as kind's tools see it, whoever made it. */
export interface KindCluster {
  name: string;
  /** In the order of their names, and with the balancer. None, if they were removed and only our folder is left. */
  nodes: KindNode[];
  /** slipway's id for it. One that kind made has none. */
  id: string | undefined;
  /** Unless its folder is under another home, or kind made it. */
  stored?: StoredCluster | undefined;
  engine?: Engine;
  machine(node: string): Promise<Machine>;
}

/** The engine that KIND_EXPERIMENTAL_PROVIDER asks for. */
export function askedEngine(env: NodeJS.ProcessEnv): EngineName | undefined {
  const asked = env.KIND_EXPERIMENTAL_PROVIDER;
  const known = engineNames.find((name) => name === asked);
  if (known || !asked) return known;
  const message = `KIND_EXPERIMENTAL_PROVIDER is "${asked}", but slipway drives only ${engineNames.join(' and ')}.`;
  throw new SlipwayError('unknown-provider', message, { kind: 'usage' });
}

/** This home's clusters with kind's conventions, on any provider unless one is asked for, and then the others on the chosen engine. */
export async function findClusters(
  settings: Settings,
  isToGo: (name: string) => boolean = () => false,
): Promise<KindCluster[]> {
  const [engine, stored] = await Promise.all([chosenEngine(settings), storedClusters(settings, isToGo)]);
  const labelled = engine ? await clustersOn(engine) : [];
  const own = stored.map(async (cluster): Promise<KindCluster> => {
    const { id, name, provider } = cluster.record;
    const itsEngine = await engineOf(provider, settings);
    if (!itsEngine) return fromFolder(cluster);
    const all = itsEngine === engine ? labelled : await clustersOn(itsEngine);
    return { ...(all.find((found) => found.id === id) ?? fromContainers(itsEngine, name, [])), id, stored: cluster };
  });
  const others = labelled.filter(({ id }) => !stored.some(({ record }) => record.id === id));
  return [...(await Promise.all(own)), ...others];
}

export async function existingClusters(settings: Settings): Promise<KindCluster[]> {
  const existing = (await findClusters(settings)).filter(({ nodes }) => nodes.length > 0);
  return existing.toSorted((a, b) => a.name.localeCompare(b.name));
}

export async function findCluster(name: string, settings: Settings): Promise<KindCluster | undefined> {
  return (await existingClusters(settings)).find((cluster) => cluster.name === name);
}

export async function runningMachine(cluster: KindCluster, { name, running }: KindNode): Promise<Machine> {
  if (running) return cluster.machine(name);
  const hint = cluster.stored && `"slipway start --name ${cluster.name}" starts what has stopped.`;
  throw new SlipwayError('node-stopped', `node "${name}" is not running`, { kind: 'infrastructure', hint });
}

export function leftAlone({ name }: KindCluster): SlipwayError {
  return new SlipwayError('made-by-kind', `cluster "${name}" was made by kind itself, so slipway leaves it alone`, {
    hint: `If you mean it, say --name ${name}`,
  });
}

async function chosenEngine(settings: Settings): Promise<Engine | undefined> {
  const provider = await chooseProvider(askedEngine(settings.env) ?? 'auto', settings);
  const engine = await engineOf(provider, settings);
  if (engine || !engineNames.some((name) => name === provider)) return engine;
  throw new SlipwayError('engine-unreachable', `${provider} does not answer`, {
    kind: 'infrastructure',
    hint: `Check that "${provider} info" works for this user.`,
  });
}

async function engineOf(provider: string, settings: Settings): Promise<Engine | undefined> {
  const name = engineNames.find((one) => one === provider);
  return name && answeringEngine(name, settings);
}

/** One folder that cannot be read hides no other cluster. Of one that `isToGo`, the nodes must not pass for another home's. */
async function storedClusters(settings: Settings, isToGo: (name: string) => boolean): Promise<StoredCluster[]> {
  const folders = await ClusterFolder.all(settings);
  const found = await Promise.all(
    folders.map((folder) => {
      const toDelete = isToGo(basename(folder.path));
      return StoredCluster.find(folder, settings, { toDelete }).catch((error: unknown) =>
        toDelete ? Promise.reject(error) : undefined,
      );
    }),
  );
  const asked = askedEngine(settings.env);
  const isMeant = ({ record }: StoredCluster): boolean =>
    record.spec.conventions === 'kind' && (asked ?? record.provider) === record.provider;
  return found.flatMap((cluster) => (cluster && isMeant(cluster) ? [cluster] : []));
}

async function clustersOn(engine: Engine): Promise<KindCluster[]> {
  const containers = await engine.containers(labels.kindCluster, quietTask());
  const nameOf = (container: Container): string => container.labels[labels.kindCluster] ?? '';
  return [...new Set(containers.map(nameOf))].map((name) =>
    fromContainers(
      engine,
      name,
      containers.filter((container) => nameOf(container) === name),
    ),
  );
}

function fromContainers(engine: Engine, name: string, containers: Container[]): KindCluster {
  const nodes = containers.map((container) => ({
    name: container.name,
    role: container.labels[labels.kindRole] ?? '',
    running: container.running,
    container,
  }));
  // Others add containers with a cluster's label, so one of ours among them tells.
  const id = containers.find((container) => container.labels[labels.id])?.labels[labels.id];
  return { name, id, engine, nodes: byName(nodes), machine: async (node) => engine.machine(node) };
}

async function fromFolder(stored: StoredCluster): Promise<KindCluster> {
  const { record, provider } = stored;
  const { nodes, balancer } = topologyOf(record.spec);
  // An engine that is down may still hold the cluster.
  const observed = await provider.observe(briefTask()).catch(() => undefined);
  const all = [...nodes, ...(balancer ? [{ ...balancer, role: balancerRole }] : [])].map(({ name, role }) => ({
    name,
    role,
    running: observed?.runningMachines.includes(name) ?? false,
  }));
  return { name: record.name, id: record.id, stored, nodes: byName(all), machine: (node) => provider.machine(node) };
}

function byName(nodes: KindNode[]): KindNode[] {
  return nodes.toSorted((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

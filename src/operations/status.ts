import { basename } from 'node:path';
import { briefTask } from '../base/events.ts';
import type { Json } from '../base/json.ts';
import { settingsFrom } from '../base/settings.ts';
import { conditionOf, isReady, nameOf, textAt } from '../kube/objects.ts';
import { nodesOf } from '../spec/nodes.ts';
import { machineOrigin } from '../spec/providers.ts';
import type { ClusterStatus, ClusterSummary, EnvironmentOptions, NodeInfo } from './api.ts';
import { apiFaults } from './api-faults.ts';
import { describeExpiry, earliestExpiry, rotateCommand } from './certificates/expiry.ts';
import { lifecycleOf } from './certificates/lifecycle.ts';
import { kubeletVersion } from './change/versions.ts';
import { deviceFaults, devicesOn } from './devices/offers.ts';
import { ClusterFolder } from './folder.ts';
import { ingressWarnings } from './ingress-warnings.ts';
import { unfinishedSteps } from './journal.ts';
import { type Census, newcomersOf, plannedMachines, tryCensus } from './machines.ts';
import { NameEntry } from './names.ts';
import { relayHasEnded } from './relay.ts';
import { StoredCluster } from './stored-cluster.ts';

export async function listClusters(options: EnvironmentOptions = {}): Promise<ClusterSummary[]> {
  const settings = settingsFrom(options.env);
  const summaries = (await ClusterFolder.all(settings)).map(async (folder): Promise<ClusterSummary[]> => {
    const name = basename(folder.path);
    const unreadable: ClusterSummary[] = [
      { name, state: 'unreadable', provider: '', kubernetes: '', nodeCount: 0, dir: folder.path },
    ];
    try {
      const cluster = await StoredCluster.find(folder, settings);
      if (cluster) return [(await observe(cluster, { isBrief: true })).summary];
      return (await new NameEntry(name, settings).orphan()) ? unreadable : [];
    } catch {
      return unreadable;
    }
  });
  return (await Promise.all(summaries)).flat();
}

interface Observed {
  summary: ClusterSummary;
  nodes: NodeInfo[];
  /** What the provider should be running, and is not. */
  down: string[];
  /** Absent unless the API answered. */
  census: Census | undefined;
}

/**
 * Of a staged cluster nothing is asked: it has no machines yet, and its endpoint may be anybody's.
 * If `isBrief`, a local cluster's API is not asked either, and nodes that joined by themselves are as last seen.
 */
export async function observe(cluster: StoredCluster, { isBrief = false } = {}): Promise<Observed> {
  const { record } = cluster;
  const isStaged = record.state === 'staged';
  const planned = plannedMachines(record.spec);
  // A cloud is not asked, as that takes credentials.
  const isAsked = !isStaged && !cluster.provider.cloud;
  const seen = isAsked ? await cluster.provider.observe(briefTask()) : undefined;
  const isStopped = planned.length > 0 && seen?.runningMachines.length === 0;
  const isKnown = isStaged || isStopped || (isBrief && machineOrigin(record.spec) === 'local');
  const census = isKnown ? undefined : await tryCensus(cluster);
  const reporting = new Set(census?.nodes.filter(isReporting).map(nameOf));
  const running = seen?.runningMachines ?? [...reporting];
  const down = seen || census ? planned.map(({ name }) => name).filter((name) => !running.includes(name)) : [];
  const nodes = [
    ...planned.map((place) => ({ ...place, running: running.includes(place.name) })),
    ...(await newcomersOf(cluster, census)).map(({ hostKey, ...place }) => ({
      ...place,
      running: reporting.has(place.name),
    })),
  ].filter((machine): machine is NodeInfo => machine.role === 'control-plane' || machine.role === 'worker');
  for (const object of census?.nodes ?? []) {
    const devices = devicesOn(object);
    const node = devices.length > 0 && nodes.find(({ name }) => name === nameOf(object));
    if (node) node.devices = devices;
  }
  if (seen?.portsPublished === false) down.push('The relay for its ports');
  if (await relayHasEnded(cluster.folder)) down.push('The relay for its load balancers');

  const created = (): ClusterSummary['state'] => {
    if (planned.length > 0 && seen) return isStopped ? 'stopped' : down.length > 0 ? 'degraded' : 'running';
    if (!census) return 'unreachable';
    return nodes.every(({ running }) => running) ? 'running' : 'degraded';
  };
  const states = { staged: 'staged', creating: 'unfinished', created: created(), deleting: 'deleting' } as const;
  const summary: ClusterSummary = {
    name: record.name,
    state: states[record.state],
    provider: record.provider,
    kubernetes: record.release.version,
    nodeCount: isStaged ? nodesOf(record.spec).length : nodes.length,
    dir: cluster.folder.path,
  };
  return { summary, nodes, down, census };
}

/** The node controller makes the condition Unknown when a kubelet has fallen silent. */
export function isReporting(node: Json): boolean {
  return ['True', 'False'].includes(textAt(conditionOf(node, 'Ready'), 'status'));
}

export async function clusterStatus(cluster: StoredCluster): Promise<ClusterStatus> {
  const { record } = cluster;
  const [observed, lifecycle] = await Promise.all([observe(cluster), lifecycleOf(cluster)]);
  const { summary, nodes, census } = observed;
  const ready = new Set(census?.nodes.filter(isReady).map(nameOf));
  const faults = summary.state === 'staged' ? [stagedFault(cluster)] : await faultsOf(cluster, observed, ready);
  const { certificates } = lifecycle;
  if (certificates?.expired && record.state === 'created')
    faults.unshift(describeExpiry(cluster, certificates).join(' '));
  else if (observed.down.length > 0 && record.state === 'created' && machineOrigin(record.spec) === 'local')
    faults.push(`"slipway start --name ${record.name}" starts what has stopped.`);
  const witness = nodes.find(({ name }) => ready.has(name))?.name;
  const ofIngress = census && record.state === 'created' ? await ingressWarnings(cluster, witness) : [];
  const kubeletOf = (name: string): string => {
    const node = census?.nodes.find((each) => nameOf(each) === name);
    const reported = textAt(node, 'status', 'nodeInfo', 'kubeletVersion').replace(/^v/, '');
    return reported || kubeletVersion(record, name);
  };
  return {
    ...summary,
    healthy: faults.length === 0,
    faults,
    ...lifecycle,
    warnings: [...lifecycle.warnings, ...ofIngress],
    server: cluster.record.server ?? null,
    ports: cluster.record.ports,
    nodes: nodes.map((node) => ({
      ...node,
      ready: node.running && ready.has(node.name),
      kubelet: kubeletOf(node.name),
    })),
  };
}

function stagedFault({ record: { name, spec } }: StoredCluster): string {
  return machineOrigin(spec) === 'self-booting'
    ? `No machine has been seen yet. Once you have booted them, run "slipway wait-for bootstrap-complete --name ${name}".`
    : `Only its files exist. "slipway create cluster --name ${name}" makes it from them.`;
}

async function faultsOf(cluster: StoredCluster, observed: Observed, ready: Set<string>): Promise<string[]> {
  const { summary, nodes, down, census } = observed;
  const { spec } = cluster.record;
  const bootsItself = machineOrigin(spec) === 'self-booting';
  const faults = down.map((name) => `${name} is not running.`);
  if (summary.state === 'unfinished') {
    const open = await unfinishedSteps(cluster.folder);
    const next = bootsItself ? ` "slipway wait-for install-complete --name ${summary.name}" sees it through.` : '';
    faults.unshift(`Creating it has not finished${open.length > 0 ? ` (open steps: ${open.join(', ')})` : ''}.${next}`);
  }
  if (census) {
    const unready = nodes.filter(({ name }) => !down.includes(name) && !ready.has(name));
    faults.push(...unready.map(({ name }) => `${name} is not Ready.`));
    faults.push(...deviceFaults(census.nodes.filter((node) => isReady(node) && !down.includes(nameOf(node)))));
    const wanted = nodesOf(spec).length;
    if (nodes.length < wanted) faults.push(`Only ${nodes.length} of the config's ${wanted} nodes have joined.`);
  }
  if (!bootsItself && !cluster.provider.cloud && !nodes.some(({ running }) => running)) return faults;
  const inside = await askApi(cluster);
  return [...faults, ...(inside.length > 0 || census ? inside : ['The API did not list its nodes in time.'])];
}

async function askApi(cluster: StoredCluster): Promise<string[]> {
  // Otherwise an earlier fault names it.
  const cure = (await earliestExpiry(cluster))?.expired ? '' : ` ${rotateCommand(cluster, false)} renews it.`;
  return apiFaults(() => cluster.connect(), cure);
}

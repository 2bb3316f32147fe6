import { topologyOf } from '../../assets/topology.ts';
import { briefTask, type Task } from '../../base/events.ts';
import { settingsFrom } from '../../base/settings.ts';
import { hasDataDisks } from '../../spec/cloud.ts';
import { type Device, deviceResource, devicesOf } from '../../spec/devices.ts';
import { machineOrigin, premisesOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { changeOf, destroys, type PlannedChange } from '../change/planned.ts';
import { driftOf, useAccessOf } from '../cloud/drift.ts';
import { disksToErase } from '../cloud/erase.ts';
import { creationInCloud } from '../cloud/plan.ts';
import { runContextOf } from '../options.ts';
import { findResumable } from '../stages/claim.ts';
import { runStep } from '../steps.ts';
import { openProvider, type StoredCluster } from '../stored-cluster.ts';
import type { ClusterChange, Plan, PlanOptions } from './api.ts';
import { observeCluster, storedOf } from './observe.ts';
import { changesIn, type Observed, planCourse } from './planner.ts';
import { askedOf, type Request, readRequest } from './request.ts';
import { withHostsNamed } from './specs.ts';
import { volumesOn } from './volumes.ts';

/** What an apply would do. It changes nothing, and takes no lock. */
export async function planCluster(options: PlanOptions = {}): Promise<Plan> {
  return planRequest(
    await readRequest({ ...options, tolerates: ['refused-field'] }, runContextOf(options).emit),
    options,
  );
}

export async function planRequest(request: Request, options: PlanOptions): Promise<Plan> {
  const { cluster } = request;
  if (cluster?.record.state !== 'created') return planCreation(request, options);
  const { spec } = cluster.record;
  const wanted = withHostsNamed(askedOf(cluster.record, request.spec), spec);
  useAccessOf(cluster, wanted);
  const run = async (task: Task): Promise<Plan> => {
    const [observed, drift] = await Promise.all([observeCluster(cluster, task), driftOf(cluster, wanted, task)]);
    const changes = changesIn(await planCourse(await storedOf(cluster), wanted, observed, request.resizes));
    const plan = await planOf(cluster, changes, { observed, wanted }, task);
    return { ...plan, changes: [...drift, ...plan.changes] };
  };
  return runStep(runContextOf(options), { id: 'plan', title: 'Look at the cluster', failure: 'infrastructure', run });
}

/** What a create would make, or has yet to. */
export async function planCreation(request: Request, options: PlanOptions): Promise<Plan> {
  const { spec, cluster } = request;
  if (machineOrigin(spec) === 'cloud') {
    const run = (task: Task): Promise<Plan> => creationInCloud(request, settingsFrom(options.env), task);
    const title = premisesOf(spec) ? 'Look at the platform' : 'Look at the cloud';
    return runStep(runContextOf(options), { id: 'plan', title, failure: 'infrastructure', run });
  }
  const begun =
    cluster?.record.state === 'staged' ? undefined : cluster && (await findResumable(request, cluster.settings));
  const running = (await begun?.provider.observe(briefTask()))?.runningMachines ?? [];
  const { nodes, balancer } = topologyOf(spec);
  const changes = [
    ...(machineOrigin(spec) === 'local' ? [changeOf('create', 'network', spec.name)] : []),
    ...nodes.map(({ name, host, group }) =>
      changeOf('create', 'machine', name, ...(host ? [`on ${host.ssh}`] : []), ...devicesOf(group).map(deviceText)),
    ),
    ...(balancer ? [changeOf('create', 'balancer', balancer.name)] : []),
  ].map((one) => (running.includes(one.name) ? { ...one, details: ['unfinished'] } : one));
  return { changes: changes.map(asShown), volumes: [] };
}

function deviceText({ kind, simulated }: Device): string {
  return `with ${simulated > 0 ? `${simulated} simulated ` : ''}${deviceResource[kind]}`;
}

function asShown({ former: _, type, ...change }: PlannedChange): ClusterChange {
  return {
    action: change.action,
    type: type === 'instance' ? 'machine' : type,
    name: change.name,
    details: change.details,
  };
}

/** The changes as users see them, with the volumes and disks that they cost. */
export async function planOf(
  cluster: StoredCluster,
  changes: PlannedChange[],
  { observed, wanted }: { observed: Observed; wanted?: ClusterSpec },
  task: Task,
): Promise<Plan> {
  const { record, folder, settings } = cluster;
  const named = (action: PlannedChange['action']): string[] =>
    changes.flatMap((one) => (one.type === 'machine' && one.action === action ? one.name : []));
  // Only the new config has the new hosts.
  const provider = wanted && premisesOf(wanted) ? openProvider(record, wanted, folder, settings) : cluster.provider;
  const erases = await disksToErase(provider, { made: named('create'), replaced: named('replace') }, task);
  return {
    ...(await withVolumes(cluster, changes, observed.nodes !== undefined, task)),
    ...(erases.length > 0 && { erases }),
  };
}

async function withVolumes(
  cluster: StoredCluster,
  changes: PlannedChange[],
  apiAnswers: boolean,
  task: Task,
): Promise<Plan> {
  const { spec } = cluster.record;
  const { nodes, controlPlanes } = topologyOf(spec);
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const shown = changes.map(asShown).map((change) => {
    if (!destroys(change)) return change;
    const node = byName.get(change.name);
    const host = node?.host;
    const holdsRegistry = spec.registry && change.name === controlPlanes[0].name;
    const more = [
      ...(host ? [`on ${host.ssh}`] : []),
      ...(node && hasDataDisks(node.group) ? ['with its data disks'] : []),
      ...(holdsRegistry ? ["with the registry's images"] : []),
    ];
    return { ...change, details: [...change.details, ...more] };
  });
  const doomed = changes.filter(destroys).map(({ name }) => name);
  if (doomed.length === 0) return { changes: shown, volumes: [] };
  if (!apiAnswers) {
    const message = 'The API does not answer, so the volumes that would be lost cannot be listed.';
    task.emit({ type: 'warning', code: 'volumes-unknown', message });
    return { changes: shown, volumes: [] };
  }
  const client = await cluster.connect();
  try {
    return { changes: shown, volumes: await volumesOn(client, doomed, task) };
  } finally {
    client.close();
  }
}

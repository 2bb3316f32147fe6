import type { Task } from '../../base/events.ts';
import { Applier } from '../../kube/apply.ts';
import { readManifests } from '../../spec/manifests.ts';
import { applyAddons, publishCluster } from '../change/addons.ts';
import { destroys, isOfGone, isSameChange, type PlannedChange } from '../change/planned.ts';
import { addonsVersion } from '../change/versions.ts';
import type { CheckPhase, CheckScope, WorkloadReport } from '../checks/api.ts';
import { type Guard, underChecks } from '../checks/guard.ts';
import { awaitDevices } from '../devices/wait.ts';
import { addControlPlane, addWorkers, markAsGoal } from './add-nodes.ts';
import { addPlugins, removePlugins } from './device-plugins.ts';
import { manifestLabel } from './differences.ts';
import {
  deleteBalancer,
  ensureBalancer,
  repointKubelets,
  updateCertificate,
  updateIngress,
  updatePorts,
} from './endpoint.ts';
import { deleteInstance, deletePool, updatePool } from './pools.ts';
import { deleteNode, replaceNode } from './remove-nodes.ts';
import { restartDrained, startNodes, updateControlPlane } from './restart-nodes.ts';
import type { Work } from './work.ts';

/** Changes that are made together. */
interface Job {
  changes: PlannedChange[];
  /** Set if it restarts something that serves, and so is watched by the checks. */
  phase?: CheckPhase | undefined;
  run(): Promise<void>;
}

/** Makes the changes in their order, and strikes each off what the record owes. Gives the checks' report, if they ran. */
export async function carryOut(work: Work, changes: PlannedChange[]): Promise<WorkloadReport | undefined> {
  let report: WorkloadReport | undefined;
  const watching = async (scope: CheckScope, watched: (guard: Guard) => Promise<void>): Promise<void> => {
    const losingDisks = changes.filter(destroys).map(({ name }) => name);
    report = await underChecks(work.change, scope, { ...work.options, losingDisks }, watched);
  };
  const perform = async (job: Job): Promise<void> => {
    await job.run();
    // A node that has left is in the spec until the next stage, and must not be taken for a lost one.
    await work.account({ done: job.changes.filter(({ action, type }) => action !== 'delete' || type !== 'machine') });
  };

  const jobs = jobsOf(work, changes, (restarts) => watching('node', restarts));
  const [first, last] = [jobs.findIndex(({ phase }) => phase), jobs.findLastIndex(({ phase }) => phase)];
  const watched = jobs.slice(first, last + 1);
  for (const job of jobs.slice(0, Math.max(first, 0))) await perform(job);
  const phases = [...new Set(watched.map(({ phase = 'node' }) => phase))];
  if (phases[0]) {
    await watching(phases.length > 1 ? 'cluster' : phases[0], async (guard) => {
      for (const [index, job] of watched.entries()) {
        const { phase = 'node' } = job;
        await (index > 0 && phase === (watched[index - 1]?.phase ?? 'node') ? guard.require() : guard.enter(phase));
        await perform(job);
      }
    });
  }
  for (const job of jobs.slice(last + 1)) await perform(job);
  return report;
}

type Watching = (restarts: () => Promise<void>) => Promise<void>;

function jobsOf(work: Work, changes: PlannedChange[], watching: Watching): Job[] {
  const jobs: Job[] = [];
  for (let rest = changes; rest[0]; ) {
    const job = jobFor(work, rest[0], rest, watching);
    jobs.push(job);
    rest = rest.filter((one) => !job.changes.some((taken) => isSameChange(one, taken)));
  }
  return jobs;
}

function needsDrain({ action, type }: PlannedChange): boolean {
  return type === 'kubelet' || (type === 'machine' && (action === 'update' || action === 'reboot'));
}

/** The nodes that will be drained. */
export function drainedBy(changes: PlannedChange[]): string[] {
  return [
    ...new Set(changes.filter((one) => needsDrain(one) || (destroys(one) && !isOfGone(one))).map(({ name }) => name)),
  ];
}

/** The job that makes `next`, and with it whatever of `rest` goes along. */
function jobFor(work: Work, next: PlannedChange, rest: PlannedChange[], watching: Watching): Job {
  const { action, type, name } = next;
  const alone = (run: Job['run'], phase?: CheckPhase): Job => ({ changes: [next], phase, run });
  const together = (run: (names: string[]) => Promise<void>, fits = (_: PlannedChange): boolean => true): Job => {
    const changes = rest.filter((one) => one.action === action && one.type === type && fits(one));
    return { changes, run: () => run(changes.map((one) => one.name)) };
  };
  if (needsDrain(next)) {
    const changes = rest.filter((one) => one.name === name && needsDrain(one));
    return { changes, phase: 'node', run: () => restartDrained(work, name, changes) };
  }
  switch (type) {
    case 'machine': {
      const isWorker = (one: PlannedChange): boolean => work.node(one.name).role === 'worker';
      if (action === 'start') return together((names) => startNodes(work, names));
      if (action === 'delete') return alone(() => deleteNode(work, next));
      if (action === 'replace') return alone(() => replaceNode(work, next), isOfGone(next) ? undefined : 'node');
      return isWorker(next)
        ? together((names) => addWorkers(work, names), isWorker)
        : alone(() => addControlPlane(work, name));
    }
    case 'pool':
      return alone(() => (action === 'delete' ? deletePool(work, name) : updatePool(work, next)));
    case 'instance':
      return alone(() => deleteInstance(work, next));
    case 'node':
      return together(async (names) => {
        if (action === 'create') await repointKubelets(work, names);
        await markNodes(work, names, rest);
      });
    case 'control-plane':
      return alone(() => updateControlPlane(work, next), 'control-plane');
    case 'certificate':
      return alone(() => updateCertificate(work, name));
    case 'kubeconfig':
      return together((names) => repointKubelets(work, names));
    case 'ingress':
      return together((names) => updateIngress(work, names, rest));
    case 'balancer':
      return alone(() => (action === 'delete' ? deleteBalancer(work, name) : ensureBalancer(work, next)));
    case 'ports':
      return alone(() => updatePorts(work, watching));
    case 'addons':
      // On an engine, the control plane boots again without a drain as the balancer goes, which no check would pass.
      return alone(() => updateAddons(work), rest.some((one) => one.type === 'balancer') ? undefined : 'node');
    case 'device-plugin':
      return together((names) => (action === 'delete' ? removePlugins(work) : addPlugins(work, names)));
    case 'settings':
      return alone(() => work.step('settings', "Publish the cluster's settings", (task) => publish(work, task)));
    case 'manifests':
      return alone(() => applyManifests(work));
    default:
      throw new RangeError(`no change of a ${type} can be made`);
  }
}

function markNodes(work: Work, names: string[], changes: PlannedChange[]): Promise<void> {
  const step = { id: 'node', title: (name: string): string => `Label and taint ${name}` };
  return work.stepsFor(names, step, async ({ name }, { inputs }, task) => {
    const former = changes.find((one) => one.type === 'node' && one.name === name && one.former)?.former;
    await markAsGoal(work, inputs, name, former, task);
    // Its labels choose its device plugins.
    await awaitDevices(work.change.client, { spec: work.goal, nodes: [name] }, task);
  });
}

/** The spec that the cluster holds, and what a stock `kubeadm join` reads. */
export function publish({ change }: Work, task: Task): Promise<void> {
  return change.withAssets(change.cluster.record.release.version, (assets) => publishCluster(change, assets, task));
}

function updateAddons(work: Work): Promise<void> {
  const { change } = work;
  return work.step('addons', 'Apply add-ons', (task) =>
    change.withAssets(addonsVersion(change.cluster.record), (assets) =>
      applyAddons(change, assets, task, { publish: false }),
    ),
  );
}

/** Only those that the config has gained, so that what the user has since done to the others stands. */
function applyManifests(work: Work): Promise<void> {
  const { change } = work;
  return work.step('manifests', 'Apply your manifests', async (task) => {
    const { spec, owed = [] } = change.cluster.record;
    const labels = owed.flatMap(({ type, details }) => (type === 'manifests' ? details : []));
    const objects = await readManifests(spec.manifests.filter((one) => labels.includes(manifestLabel(one))));
    await new Applier(change.client).applyAll(objects, task);
  });
}

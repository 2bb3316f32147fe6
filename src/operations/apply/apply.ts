import { manifestsToApply } from '../../assets/manifests.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { someOf } from '../../base/words.ts';
import { nodesOf } from '../../spec/nodes.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { type Change, withChange } from '../change/change.ts';
import { destroys } from '../change/planned.ts';
import { addonsVersion } from '../change/versions.ts';
import type { WorkloadReport } from '../checks/api.ts';
import { mendDrift, useAccessOf } from '../cloud/drift.ts';
import { requireConsent } from '../cloud/erase.ts';
import { withAddresses } from '../cloud/hardware.ts';
import { create } from '../create/create.ts';
import { runContextOf } from '../options.ts';
import { runStep } from '../steps.ts';
import { openProvider, StoredCluster } from '../stored-cluster.ts';
import type { ApplyOptions, ApplyResult, DisruptionOptions, Plan, ScaleOptions } from './api.ts';
import { carryOut, publish } from './carry-out.ts';
import { observeCluster, storedOf } from './observe.ts';
import { planCreation, planOf } from './plan.ts';
import { type Course, changesIn, planCourse } from './planner.ts';
import { reachHosts, requireAddressFree, requirePossible } from './preconditions.ts';
import { conclude, repair, resume } from './repair.ts';
import { askedOf, type Request, readRequest, scaledRequest } from './request.ts';
import { withHostsNamed } from './specs.ts';
import { Work } from './work.ts';

export interface Approval {
  /** The plan that the user agreed to. No other machine is then deleted or replaced. */
  approved?: Plan | undefined;
}

/** Makes the cluster what the config says, and creates it if there is none. */
export async function applyConfig(options: ApplyOptions = {}): Promise<ApplyResult> {
  return applyRequest(await readRequest(options, runContextOf(options).emit), options);
}

export async function scalePool(cluster: StoredCluster, options: ScaleOptions): Promise<ApplyResult> {
  if (cluster.record.state !== 'created') throw cluster.unfinished();
  return applyRequest(await scaledRequest(cluster, options), options);
}

export async function applyRequest(request: Request, options: ApplyOptions & Approval): Promise<ApplyResult> {
  const { cluster, spec, folder, rehearses } = request;
  if (cluster?.record.state === 'created')
    return withChange(cluster, 'apply', options, (change) => applyTo(change, request, options));
  // With no config, a mistyped name would get a cluster.
  if (!cluster && options.config === undefined) await StoredCluster.open(options);
  const plan = await planCreation(request, options);
  const { env, onEvent, signal, timeoutMs, confirmErase } = options;
  const dir = options.dir && !rehearses ? folder.path : undefined;
  await create({ env, onEvent, signal, timeoutMs, confirmErase, spec, dir, rehearses, keepOnFailure: true });
  return plan;
}

/** Even with nothing to change it concludes, as an earlier run may have been killed just short of that. */
async function applyTo(
  change: Change,
  { spec: config, resizes }: Request,
  options: DisruptionOptions & Approval,
): Promise<ApplyResult> {
  const { cluster } = change;
  const askedSpec = askedOf(cluster.record, config);
  useAccessOf(cluster, askedSpec);
  // First, as a rule or a balancer that is gone may be what keeps the API from answering.
  const mended = await mendDrift(change, askedSpec);
  const run = (task: Task): ReturnType<typeof prepare> => prepare(change, { spec: askedSpec, resizes }, options, task);
  const { course, plan } = await runStep(change.context, {
    id: 'plan',
    title: 'Look at the cluster',
    failure: 'infrastructure',
    run,
  });
  await requireConsent(plan.erases ?? [], options, change.context.emit);
  const work = new Work(change, options, course.goal);
  let leftOver = cluster.record.owed ?? [];
  let checks: WorkloadReport | undefined;
  await repair(new Work(change, options), course.repairs);
  for (const { spec: planned, owed, changes } of course.stages) {
    const spec = await withAddresses(cluster, planned);
    await cluster.update({ spec, askedSpec, owed: owed.length > 0 ? owed : undefined });
    // An edit of the user's that clashes with the new spec shows before any node is touched.
    await change.withAssets(addonsVersion(cluster.record), (assets) => manifestsToApply(assets));
    checks = (await carryOut(work, await resume(work, leftOver, changes))) ?? checks;
    leftOver = [];
  }
  const isUpgrading = (cluster.record.upgrades?.at(-1)?.state ?? 'finished') !== 'finished';
  // Only manifests can change where machines boot by themselves, and those are in no published spec.
  const isPublished =
    plan.changes.some(({ type }) => type === 'settings') || machineOrigin(askedSpec) === 'self-booting';
  await conclude(work, plan.changes, isUpgrading || isPublished ? undefined : (task) => publish(work, task));
  return { ...plan, changes: [...mended, ...plan.changes], checks };
}

async function prepare(
  change: Change,
  { spec: asked, resizes }: Pick<Request, 'spec' | 'resizes'>,
  options: DisruptionOptions & Approval,
  task: Task,
): Promise<{ course: Course; plan: Plan }> {
  const { cluster } = change;
  const { record, folder, settings } = cluster;
  const named = withHostsNamed(asked, record.spec);
  const names = nodesOf(named).map(({ name }) => name);
  const observed = await observeCluster(cluster, task);
  await reachHosts(cluster, names, observed.machines, task);
  await requireAddressFree(cluster, named, task);
  const hasNew = names.some((name) => observed.machines.get(name) !== 'running');
  const settled = hasNew ? await openProvider(record, named, folder, settings).settle?.(task) : undefined;
  const course = await planCourse(await storedOf(cluster), settled ?? named, observed, resizes);
  const changes = changesIn(course);
  await requirePossible(new Work(change, options), changes, observed, task);
  const plan = await planOf(cluster, changes, { observed, wanted: course.goal }, task);
  requireApproved(plan, options);
  return { course, plan };
}

export function requireApproved({ changes }: Plan, { approved }: Approval): void {
  const agreed = approved?.changes.filter(destroys).map(({ name }) => name);
  const more = changes.filter((one) => destroys(one) && agreed && !agreed.includes(one.name)).map(({ name }) => name);
  if (more.length === 0) return;
  throw new SlipwayError('plan-changed', `Since the plan was shown, ${someOf(more)} has come to need clearing too.`, {
    hint: 'No machine was changed. Run the command again.',
  });
}

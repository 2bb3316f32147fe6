import type { Assets } from '../../assets/graph.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { briefTask, quietTask } from '../../base/events.ts';
import { settingsFrom } from '../../base/settings.ts';
import type { Release } from '../../release/release.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { refreshOutput } from '../aks-engine/output.ts';
import type { CreateOptions } from '../api.ts';
import { warnOfUnbundled } from '../bundle/cloud-images.ts';
import { cloudTimeoutMs, isOfSomeMachines, timeoutFor } from '../cloud/hardware.ts';
import { addPoolSteps } from '../cloud/pool-steps.ts';
import { provision } from '../cloud/provision.ts';
import { assetsOf, writeFiles } from '../cluster-files.ts';
import { destroy } from '../delete.ts';
import { explainFailure, explainRefusal } from '../diagnose/explain.ts';
import { handOverStep } from '../hand-over.ts';
import { journalledContext } from '../journal.ts';
import { nameInUse } from '../names.ts';
import { findResumable } from '../stages/claim.ts';
import { findWanted, type StageOptions } from '../stages/config.ts';
import { plannedServer, writeKubeconfig } from '../stages/early-kubeconfig.ts';
import { metadataAsset } from '../stages/metadata.ts';
import { observe } from '../status.ts';
import { type RunContext, runStep, type Step, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { bringUpSelfBooting, requireBootable, type SelfBootingOptions } from '../waits/create.ts';
import { type Beginning, begin } from './begin.ts';
import { addCloudAddonsStep } from './cloud-addons-step.ts';
import { addClusterSteps } from './cluster-steps.ts';
import { addHeadStartStep } from './head-start.ts';
import { addMachineSteps } from './machine-steps.ts';
import type { Access } from './ports-step.ts';
import { addRegistryStep } from './registry-step.ts';
import { addRestartSteps } from './restart-steps.ts';

/** What the command line may ask for besides the library's options. */
export interface CreateRequest extends CreateOptions, StageOptions, SelfBootingOptions {
  /** How long to wait for the cluster to serve before going on with a warning. With 0, nothing is waited for. */
  serveWithinMs?: number | undefined;
  /** Told of the cluster once it has a folder, for a caller that wants it even if the create fails. */
  onBegun?: ((cluster: StoredCluster) => void) | undefined;
}

/** Hosts elsewhere must first be sent their programs. */
const givenHostsTimeoutMs = 30 * 60_000;

export async function create(request: CreateRequest): Promise<{ cluster: StoredCluster; isNew: boolean }> {
  const settings = settingsFrom(request.env);
  const { context, journal } = journalledContext(request);
  const wanted = await findWanted(request, settings, context.emit);
  const origin = machineOrigin(wanted.spec);
  if (origin === 'given') context.timeoutMs = request.timeoutMs ?? givenHostsTimeoutMs;
  if (origin === 'cloud') context.timeoutMs = request.timeoutMs ?? cloudTimeoutMs;
  const found = await findResumable(wanted, settings);
  if (found && (await isUpAlready(found))) {
    context.emit({ type: 'notice', message: `Cluster ${found.record.name} runs with this config. Nothing changed.` });
    return { cluster: found, isNew: false };
  }
  if (origin === 'self-booting') requireBootable(wanted.spec);

  const beginning = await begin(wanted, found, settings, context, request).catch((error: unknown) => {
    throw explainRefusal(error);
  });
  const { cluster, lock, isNew } = beginning;
  try {
    request.onBegun?.(cluster);
    journal.open(cluster.folder);
    if (origin === 'cloud') context.timeoutMs = request.timeoutMs ?? (await timeoutFor(cluster, cloudTimeoutMs));
    context.emit({ type: 'notice', message: announcement(beginning) });
    await bringUp(beginning, request, context);
    await refreshOutput(cluster, context.emit);
    await cluster.update({ state: 'created' });
    return { cluster, isNew };
  } catch (cause) {
    // It says all that is known, and no machine has Kubernetes yet.
    const isOfBoot = cause instanceof SlipwayError && isOfSomeMachines(cause);
    const keeps = request.keepOnFailure || !isNew || isOfBoot;
    const isUntouched = cluster.record.state === 'staged';
    const isInterrupt = cause instanceof SlipwayError && cause.kind === 'interrupted';
    const error =
      isUntouched || isInterrupt || isOfBoot
        ? cause
        : await explainFailure(cluster, cause, context, { keepArchive: keeps });
    if (keeps) throw isUntouched ? error : withWayOn(error, cluster);
    await destroy(cluster, { emit: context.emit, timeoutMs: origin === 'cloud' ? cloudTimeoutMs : 60_000 }).catch(
      (failure: unknown) =>
        context.emit({
          type: 'warning',
          code: 'not-cleaned-up',
          message: `The cluster is still there: ${messageOf(failure)}`,
        }),
    );
    throw error;
  } finally {
    journal.close();
    await cluster.provider.releaseReserved(briefTask());
    await lock.release();
  }
}

/** A local cluster that runs is in the way, as one who asks for it again expects a fresh one. */
async function isUpAlready(cluster: StoredCluster): Promise<boolean> {
  const { state, name, spec } = cluster.record;
  if (state !== 'created') return false;
  const origin = machineOrigin(spec);
  const isRunning = (await observe(cluster)).summary.state === 'running';
  if (isRunning && origin === 'local') throw nameInUse(name);
  if (isRunning || origin !== 'self-booting') return isRunning;
  throw new SlipwayError('cluster-down', `The cluster ${name} is installed, but not all of it is running.`, {
    kind: 'infrastructure',
    hint: `slipway cannot start its machines. "slipway doctor --name ${name}" looks for the cause.`,
  });
}

function announcement({ cluster: { record }, programs, isNew }: Beginning): string {
  if (!programs) return `Starting what has stopped of cluster ${record.name}`;
  const origin = programs.source === 'cache' ? 'the cache' : programs.source;
  const what = `Kubernetes ${record.release.version} from ${origin}, provider ${record.provider}`;
  return `${isNew || record.state === 'staged' ? 'Creating' : 'Carrying on with'} cluster ${record.name}: ${what}`;
}

async function bringUp(beginning: Beginning, request: CreateRequest, context: RunContext): Promise<void> {
  const { cluster, programs, madeFolder, isNew } = beginning;
  if (programs && cluster.provider.cloud) await provision(cluster, context);
  const assets = await assetsOf(cluster, context.emit);
  await assets.settling(async () => {
    const bootsItself = machineOrigin(cluster.record.spec) === 'self-booting';
    // Where nobody can have edited anything, the files are made while the machines start.
    const isFresh = madeFolder && cluster.record.state === 'creating' && !bootsItself;
    const { added } =
      programs && !isFresh
        ? await writeFiles(cluster, assets, context, { isNew })
        : { added: cluster.record.spec.manifests };
    if (cluster.record.state === 'staged') await cluster.update({ state: 'creating' });
    if (!programs || !bootsItself)
      return install(beginning, assets, { ...request, hasAdded: added.length > 0, isFresh }, context);

    await cluster.update({ server: await plannedServer(cluster.record) });
    await writeKubeconfig(cluster, assets, context.emit);
    await cluster.provider.ensurePrograms(programs.release, quietTask(context.signal));
    await bringUpSelfBooting({ cluster, assets, release: programs.release, context }, request);
    const { kubeconfig } = request;
    if (kubeconfig !== false) await runStep(context, handOverStep(cluster, kubeconfig));
  });
}

/** For machines that slipway can reach. */
async function install(
  { cluster, programs }: Beginning,
  assets: Assets,
  options: CreateRequest & { hasAdded: boolean; isFresh: boolean },
  context: RunContext,
): Promise<void> {
  if (programs) warnOfUnbundled(cluster.record.spec, programs.release, context.emit);
  const steps = new Steps();
  const installing = async (release: Release): Promise<{ ports: Step<Access>; last: Step<unknown>[] }> => {
    const machines = addMachineSteps(steps, cluster, assets, release);
    const addPools = (joinable: Step<unknown>): Step<unknown>[] =>
      addPoolSteps(steps, { cluster, assets, release }, machines, joinable);
    const last = addClusterSteps(steps, assets, machines, { ...options, addPools });
    if (options.isFresh) await addHeadStartStep(steps, cluster, assets.inputs, machines, last);
    const extras = [addCloudAddonsStep, addRegistryStep].flatMap((add) => add(steps, cluster, assets, machines));
    return { ports: machines.ports, last: [...last, ...extras] };
  };
  const { ports, last } = programs ? await installing(programs.release) : addRestartSteps(steps, cluster, assets);
  if (programs) {
    const run = (): Promise<string> => assets.get(metadataAsset(cluster.record));
    steps.add({ id: 'assets/metadata', title: 'Write metadata.json', needs: [ports], failure: 'other', run });
  }
  const { kubeconfig } = options;
  if (kubeconfig !== false) steps.add({ ...handOverStep(cluster, kubeconfig), needs: last });
  try {
    await steps.run(context);
  } finally {
    ports.valueIfDone?.client.close();
  }
}

function withWayOn(error: unknown, { record, folder }: StoredCluster): unknown {
  if (!(error instanceof SlipwayError)) return error;
  const lines = [
    error.hint,
    `The cluster is kept: "slipway create cluster --name ${record.name}" carries on, "slipway delete cluster --name ${record.name}" removes it.`,
    `Its log is ${folder.pathOf('log')}`,
  ];
  return error.with({ hint: lines.filter(Boolean).join('\n') });
}

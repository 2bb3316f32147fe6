import { SlipwayError } from '../../base/errors.ts';
import { tryLock } from '../../base/lock.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterSelector, ProgressOptions } from '../api.ts';
import { explainFailure } from '../diagnose/explain.ts';
import { handOverStep } from '../hand-over.ts';
import { journalledContext, unfinishedSteps } from '../journal.ts';
import { manifestsOnDisk } from '../manifests-on-disk.ts';
import { warnOfLateManifests } from '../stages/written-documents.ts';
import { runStep } from '../steps.ts';
import { StoredCluster } from '../stored-cluster.ts';
import { type BootstrapLimits, type BootstrapResult, waitForBootstrap } from './bootstrap.ts';
import { type ComponentReport, type InstallOptions, waitForInstall } from './install.ts';
import { type TeardownOptions, type TeardownResult, tearDownBootstrap, teardownAdvice } from './teardown.ts';
import { Watcher } from './watcher.ts';

type Options = ClusterSelector & ProgressOptions;

export interface InstallResult {
  name: string;
  server: string;
  kubeconfig: string;
  /** Null unless the user's kubeconfig has it. */
  context: string | null;
  components: ComponentReport[];
}

export function waitForBootstrapComplete(
  options: Options & BootstrapLimits,
): Promise<{ name: string } & BootstrapResult> {
  return watching(options, async (watcher) => {
    await warnOfLateManifests(watcher.cluster, watcher.context.emit);
    const result = await explained(watcher, waitForBootstrap(watcher, options));
    return { name: watcher.cluster.record.name, ...result };
  });
}

export function destroyBootstrap(
  options: Options & TeardownOptions,
): Promise<{ name: string; advice: string } & TeardownResult> {
  return watching(options, async (watcher) => {
    const result = await tearDownBootstrap(watcher, options);
    return { name: watcher.cluster.record.name, ...result, advice: teardownAdvice(result) };
  });
}

export function waitForInstallComplete(
  options: Options & InstallOptions & { kubeconfig?: string | false | undefined },
): Promise<InstallResult> {
  return watching(options, async (watcher) => {
    const { cluster, context } = watcher;
    const installed = { manifests: () => manifestsOnDisk(cluster, context.emit), hasPodNetwork: true };
    const components = await explained(watcher, waitForInstall(watcher, installed, options));
    const wasFree = await unlessLocked(cluster, async () => {
      await markCreated(watcher);
      if (options.kubeconfig !== false) await runStep(context, handOverStep(cluster, options.kubeconfig));
    });
    const message = "Another slipway command holds the cluster's folder, so the record and the context are left to it.";
    if (!wasFree) context.emit({ type: 'notice', message });
    const { name, server = '', kubeconfigFiles } = cluster.record;
    const contextName = kubeconfigFiles.length > 0 ? cluster.contextName : null;
    return { name, server, kubeconfig: cluster.folder.kubeconfig, context: contextName, components };
  });
}

async function watching<T>(
  { onEvent, signal, ...selector }: Options,
  work: (watcher: Watcher) => Promise<T>,
): Promise<T> {
  const cluster = await StoredCluster.open(selector);
  const { context, journal } = journalledContext({ onEvent, signal });
  journal.open(cluster.folder);
  const watcher = new Watcher(cluster, context, { onAnswer: () => markBegun(cluster) });
  try {
    return await work(watcher);
  } finally {
    watcher.close();
    journal.close();
  }
}

function explained<T>({ cluster, context }: Watcher, wait: Promise<T>): Promise<T> {
  return wait.catch(async (error: unknown) => {
    const hasNoMachines = cluster.record.state === 'staged' && machineOrigin(cluster.record.spec) !== 'self-booting';
    const isPlain = error instanceof SlipwayError && ['interrupted', 'cluster-deleted'].includes(error.code);
    throw hasNoMachines || isPlain ? error : await explainFailure(cluster, error, context);
  });
}

/** Machines run with these keys now, so no stage may make others. */
async function markBegun(cluster: StoredCluster): Promise<void> {
  const isStaged = (): boolean => cluster.record.state === 'staged';
  if (isStaged())
    await unlessLocked(cluster, async () => (isStaged() ? cluster.update({ state: 'creating' }) : undefined));
}

/** A create that was cut short may have more to do than the components show, and would never do it afterwards. */
async function markCreated({ cluster, context }: Watcher): Promise<void> {
  const { state, spec, name } = cluster.record;
  if (state === 'created') return;
  const open = machineOrigin(spec) === 'self-booting' ? [] : await unfinishedSteps(cluster.folder);
  if (open.every((step) => step === 'kubeconfig' || step.startsWith('wait/')))
    return cluster.update({ state: 'created' });
  const message = `Its create was cut short. "slipway create cluster --name ${name}" does what is left.`;
  context.emit({ type: 'warning', code: 'cluster-unfinished', message });
}

/** Holds the lock only for a change to the record, which it first reads again. Gives false if another has it. */
async function unlessLocked(cluster: StoredCluster, change: () => Promise<void>): Promise<boolean> {
  const lock = await tryLock(cluster.folder.path);
  try {
    await cluster.reload();
    if (lock) await change();
    return lock !== undefined;
  } finally {
    await lock?.release();
  }
}

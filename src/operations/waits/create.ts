import { lacksAddon, runsKubeProxy } from '../../assets/manifests.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { clouds, lackingToMake, providerNameOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { writeBootDocuments } from '../boot-documents.ts';
import { gatherCluster } from '../diagnose/gather.ts';
import { manifestsOnDisk } from '../manifests-on-disk.ts';
import type { Stage } from '../stages/stage.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { waitForBootstrap } from './bootstrap.ts';
import { waitForInstall } from './install.ts';
import { tearDownBootstrap, teardownAdvice } from './teardown.ts';
import { Watcher } from './watcher.ts';

export interface SelfBootingOptions {
  /** Leave the bootstrap machine running. */
  keepBootstrap?: boolean | undefined;
  /** Gather the machines' logs before the bootstrap machine goes. */
  gatherBootstrap?: boolean | undefined;
  /** For each wait, in place of its own limit. */
  timeoutMs?: number | undefined;
}

/** For a create to call before it makes or fetches anything. */
export function requireBootable(spec: ClusterSpec): void {
  const platform = providerNameOf(spec.provider);
  if (platform === 'none') return;
  const lacking = lackingToMake(spec);
  const message = clouds.some((cloud) => cloud === platform)
    ? `slipway makes no machines on ${platform} for a cluster that has boot documents or an API endpoint of your own. For it to make them, start from a new folder and a config with no endpoint.`
    : `slipway makes no machines on ${platform} ${lacking ? `without ${lacking}` : 'for a cluster that has boot documents'}.`;
  throw new SlipwayError('cannot-make-machines', message, {
    kind: 'infrastructure',
    hint: [
      'Boot them yourself from "slipway create ignition-configs" or "create cloud-init", and follow with "slipway wait-for".',
      'Or rehearse the cluster on this host, with --provider embedded, docker or podman.',
    ].join('\n'),
  });
}

/** A create whose machines the user boots: the boot documents, both waits, and the bootstrap machine's end. */
export async function bringUpSelfBooting(
  { cluster, assets, release, context }: Stage,
  { keepBootstrap, gatherBootstrap, timeoutMs }: SelfBootingOptions,
): Promise<void> {
  const { spec, name } = cluster.record;
  // As in openshift-install, any value counts, even "false".
  const { OPENSHIFT_INSTALL_PRESERVE_BOOTSTRAP, OPENSHIFT_INSTALL_GATHER_BOOTSTRAP } = cluster.settings.env;
  const say = (message: string): void => context.emit({ type: 'notice', message });
  const { nextSteps } = await writeBootDocuments(cluster, assets, release, { ...context, timeoutMs: undefined });
  say(`${nextSteps}\nBoot the machines now. The slipway commands above are run for you, unless you stop this one.`);

  const watcher = new Watcher(cluster, context);
  try {
    const { bootstrapMachine, unapplied } = await waitForBootstrap(watcher, { apiTimeoutMs: timeoutMs, timeoutMs });
    if (gatherBootstrap || OPENSHIFT_INSTALL_GATHER_BOOTSTRAP) await gatherLogs(cluster, context);
    const endBootstrap = async (): Promise<void> => {
      if (!bootstrapMachine) return;
      if (!keepBootstrap && !OPENSHIFT_INSTALL_PRESERVE_BOOTSTRAP)
        return say(teardownAdvice(await tearDownBootstrap(watcher)));
      const message = `The bootstrap machine at ${bootstrapMachine} is kept, and holds the cluster's keys until "slipway destroy bootstrap --name ${name}".`;
      context.emit({ type: 'warning', code: 'bootstrap-kept', message });
    };
    // A manifest may wait for an operator, and that for the workers.
    if (!unapplied) await endBootstrap();
    // What the user brings may be installed only after create returns.
    const hasPodNetwork = spec.networking.cni !== 'none' && runsKubeProxy(assets.inputs) && !(await lacksAddon(assets));
    const manifests = (): Promise<JsonObject[]> => manifestsOnDisk(cluster, context.emit);
    await waitForInstall(watcher, { manifests, hasPodNetwork }, { timeoutMs });
    if (unapplied) await endBootstrap();
  } finally {
    watcher.close();
  }
}

/** Logs that cannot be had cost the user no cluster. */
async function gatherLogs(cluster: StoredCluster, context: RunContext): Promise<void> {
  try {
    const { archive } = await gatherCluster(cluster, {}, context);
    context.emit({ type: 'notice', message: `The machines' logs are in ${archive}` });
  } catch (error) {
    if (context.signal?.aborted) throw error;
    context.emit({ type: 'warning', code: 'not-gathered', message: `No logs were gathered: ${messageOf(error)}` });
  }
}

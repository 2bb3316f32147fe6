import { join } from 'node:path';
import type { AssetInputs, Assets } from '../../assets/graph.ts';
import { superAdminClient } from '../../assets/pki.ts';
import { type Emit, quietTask, timeLimit } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import { isDamage } from '../../base/stored.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Release } from '../../release/release.ts';
import type { WaitOptions } from '../api.ts';
import { removeLeftoverChecks } from '../checks/namespaces.ts';
import { timeoutFor } from '../cloud/hardware.ts';
import { assetsOf } from '../cluster-files.ts';
import { obtainRelease } from '../fetch.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { whileHeld } from './held.ts';
import { OperationLease } from './lease.ts';
import { assetVersions } from './versions.ts';

const stepTimeoutMs = 10 * 60_000;

/** The right to change a created cluster, and the means. */
export class Change {
  private readonly releases = new Map<string, Promise<Release>>();

  constructor(
    readonly cluster: StoredCluster,
    readonly context: RunContext,
    public client: KubeClient,
  ) {}

  /** For when the keys or the server's URL have changed. */
  async reconnect(): Promise<void> {
    const old = this.client;
    this.client = await this.cluster.connect(this.context.emit);
    old.close();
  }

  /** The assets as the record's spec and this version make them. Their files follow, so there is one such work at a time. */
  async withAssets<T>(version: string | AssetInputs['versions'], work: (assets: Assets) => Promise<T>): Promise<T> {
    const versions = typeof version === 'string' ? assetVersions(this.cluster.record, version) : version;
    // That files are made again is no news here.
    const emit: Emit = (event) => this.context.emit(event.type === 'notice' ? { ...event, type: 'debug' } : event);
    const assets = await assetsOf(this.cluster, emit, versions);
    return assets.settling(() => work(assets));
  }

  /** A minor or an exact version, fetched if need be and ready for the provider's machines. */
  release(version: string): Promise<Release> {
    const release = this.releases.get(version) ?? this.obtain(version);
    this.releases.set(version, release);
    return release;
  }

  private async obtain(version: string): Promise<Release> {
    const { provider, settings } = this.cluster;
    const { release } = await obtainRelease(provider, version, settings, this.context);
    await provider.ensurePrograms(release, quietTask(this.context.signal));
    return release;
  }
}

/**
 * Holds the folder's lock and the cluster's Lease around `work`, and journals it. The timeout holds for each step.
 * Unless `counts` is false, earlier copies of the folder are stale from now on.
 */
export async function withChange<T>(
  cluster: StoredCluster,
  operation: string,
  options: WaitOptions & { counts?: boolean },
  work: (change: Change) => Promise<T>,
): Promise<T> {
  const usual = (cluster.provider.cloud ? 3 : 1) * stepTimeoutMs;
  const timed = { ...options, timeoutMs: options.timeoutMs ?? (await timeoutFor(cluster, usual)) };
  return whileHeld(cluster, ['created'], timed, (context) =>
    underLease(cluster, { operation, counts: options.counts ?? true }, context, work),
  );
}

async function underLease<T>(
  cluster: StoredCluster,
  { operation, counts }: { operation: string; counts: boolean },
  context: RunContext,
  work: (change: Change) => Promise<T>,
): Promise<T> {
  const lease = new OperationLease(cluster, (): KubeClient => change.client, operation);
  const signal = context.signal ? AbortSignal.any([context.signal, lease.lost]) : lease.lost;
  const change = new Change(cluster, { ...context, signal }, await connectMending(cluster, context.emit));
  try {
    await lease.acquire(counts);
    const result = await work(change);
    // A run that only finishes a killed one may set up no checks of its own. Not every change needs an API.
    if (counts) await removeLeftoverChecks(change.client, context.emit, timeLimit(3000, signal)).catch(() => {});
    return result;
  } finally {
    await lease.release();
    change.client.close();
  }
}

/** slipway's own certificate is made again if it was removed, as one that is damaged has to be. */
function connectMending(cluster: StoredCluster, emit: Emit): Promise<KubeClient> {
  return cluster.connect(emit).catch(async (error: unknown) => {
    if (!isDamage(error) || (await exists(join(cluster.folder.pathOf('assets'), superAdminClient.path)))) throw error;
    const assets = await assetsOf(cluster, emit);
    await assets.settling(() => assets.get(superAdminClient));
    return cluster.connect(emit);
  });
}

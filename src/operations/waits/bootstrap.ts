import { join } from 'node:path';
import { joinToken } from '../../assets/boot/admission.ts';
import { SlipwayError } from '../../base/errors.ts';
import { readIfPresent } from '../../base/files.ts';
import { Pending } from '../../base/wait.ts';
import type { BootstrapStatus } from '../../kube/bootstrap.ts';
import { isControlPlane } from '../../kube/objects.ts';
import { waitMinutesOf } from '../../spec/providers.ts';
import { newcomersOf } from '../machines.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { durationText } from './patience.ts';
import type { Watcher } from './watcher.ts';

const minutes = 60_000;

export interface BootstrapLimits {
  apiTimeoutMs?: number | undefined;
  /** Counted from when the API answers. */
  timeoutMs?: number | undefined;
}

export interface BootstrapResult {
  /** The bootstrap machine's address, while there is one. */
  bootstrapMachine: string | null;
  /** What keeps it from applying the last of the added manifests, if anything does. */
  unapplied: string | null;
}

export async function waitForBootstrap(watcher: Watcher, limits: BootstrapLimits): Promise<BootstrapResult> {
  const { cluster } = watcher;
  const { apiTimeoutMs = 20 * minutes, timeoutMs = waitMinutesOf(cluster.record.spec).bootstrap * minutes } = limits;
  const late =
    (what: string, limitMs: number, flag: string) =>
    (state: string): never => {
      throw new SlipwayError('timed-out', `${what} within ${durationText(limitMs)}. It was waiting for ${state}.`, {
        hint: `"slipway wait-for bootstrap-complete --name ${cluster.record.name}" waits again; ${flag} gives it longer.`,
      });
    };
  const started = Date.now();
  await watcher.until<true>({
    id: 'wait/api',
    what: 'the API',
    at: cluster.record.server,
    failure: 'bootstrap',
    limitMs: apiTimeoutMs,
    probe: async () => true,
    async onError(): Promise<void> {
      // A single node needs no token, and machines that were seen once may have joined in time.
      const needsToken = cluster.record.spec.controlPlane.count > 1 && cluster.record.state !== 'created';
      if (needsToken && watcher.hasLasted(started) && (await newcomersOf(cluster, undefined)).length === 0)
        await requireLiveToken(cluster);
    },
    onTimeout: late('The API did not answer', apiTimeoutMs, '--api-timeout'),
  });
  return watcher.until<BootstrapResult>({
    id: 'wait/bootstrap',
    what: 'bootstrap to complete',
    failure: 'bootstrap',
    limitMs: timeoutMs,
    async probe({ bootstrap, nodes }) {
      if (isBootstrapped(watcher, bootstrap))
        return {
          bootstrapMachine: (bootstrap?.teardown !== 'done' && bootstrap?.address) || null,
          unapplied: unappliedIn(bootstrap) ?? null,
        };
      if (bootstrap?.address && nodes.filter(isControlPlane).length < cluster.record.spec.controlPlane.count)
        await requireLiveToken(cluster);
      return new Pending(bootstrapState(bootstrap));
    },
    onTimeout: late('Bootstrap did not complete', timeoutMs, '--timeout'),
  });
}

async function requireLiveToken({ folder, record }: StoredCluster): Promise<void> {
  const file = join(folder.pathOf('assets'), joinToken.path);
  const text = await readIfPresent(file);
  const expiresAt = text && joinToken.read(text, file).expiresAt;
  if (!expiresAt || Date.parse(expiresAt) > Date.now()) return;
  const message = `The boot documents' token expired at ${expiresAt}, before the control planes had joined.`;
  throw new SlipwayError('token-expired', message, {
    hint: `"slipway create ignition-configs --name ${record.name}" (or "create cloud-init") makes new documents. Boot the machines from those.`,
  });
}

/** Throws if it never will be. A cluster that was once complete needs no ConfigMap to say so. */
export function isBootstrapped({ cluster }: Watcher, bootstrap: BootstrapStatus | undefined): boolean {
  if (bootstrap?.status !== 'failed')
    return bootstrap ? bootstrap.status === 'complete' : cluster.record.state === 'created';
  throw new SlipwayError('bootstrap-failed', `Bootstrap failed: ${bootstrap.message ?? 'the machine gave no reason'}`, {
    kind: 'bootstrap',
  });
}

/** Once bootstrap is complete, a message means that the first machine has yet to get an added manifest applied. */
export function unappliedIn(bootstrap: BootstrapStatus | undefined): string | undefined {
  return bootstrap?.status === 'complete' && !bootstrap.teardown ? bootstrap.message : undefined;
}

/** To follow "waiting for". */
export function bootstrapState(bootstrap: BootstrapStatus | undefined): string {
  if (!bootstrap) return 'the ConfigMap kube-system/bootstrap';
  const { message } = bootstrap;
  return /^waiting for (.+)/s.exec(message ?? '')?.[1] ?? `the first machine${message ? ` (${message})` : ''}`;
}

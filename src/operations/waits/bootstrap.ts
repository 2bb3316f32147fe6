import { SlipwayError } from '../../base/errors.ts';
import { Pending } from '../../base/wait.ts';
import { type BootstrapStatus, bootstrapPath } from '../../kube/bootstrap.ts';
import { machineOrigin, providerNameOf } from '../../spec/providers.ts';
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
}

/** `onAnswer` is called once the API has shown that the machines run. */
export async function waitForBootstrap(
  watcher: Watcher,
  limits: BootstrapLimits,
  onAnswer?: () => Promise<void>,
): Promise<BootstrapResult> {
  const { cluster } = watcher;
  const isSlow = ['baremetal', 'vsphere'].includes(providerNameOf(cluster.record.spec.provider));
  const { apiTimeoutMs = 20 * minutes, timeoutMs = (isSlow ? 60 : 45) * minutes } = limits;
  const late =
    (what: string, limitMs: number, flag: string) =>
    (state: string): never => {
      throw new SlipwayError('timed-out', `${what} within ${durationText(limitMs)}. It was waiting for ${state}.`, {
        hint: `"slipway wait-for bootstrap-complete --name ${cluster.record.name}" waits again; ${flag} gives it longer.`,
      });
    };
  await watcher.until<true>({
    id: 'wait/api',
    what: cluster.record.server ? `the API at ${cluster.record.server}` : 'the API',
    failure: 'bootstrap',
    limitMs: apiTimeoutMs,
    probe: async () => true,
    onTimeout: late('The API did not answer', apiTimeoutMs, '--api-timeout'),
  });
  await onAnswer?.();
  return watcher.until<BootstrapResult>({
    id: 'wait/bootstrap',
    what: 'bootstrap to complete',
    failure: 'bootstrap',
    limitMs: timeoutMs,
    async probe({ bootstrap }) {
      if (!isBootstrapped(watcher, bootstrap)) return new Pending(bootstrapState(bootstrap));
      return { bootstrapMachine: (bootstrap?.teardown !== 'done' && bootstrap?.address) || null };
    },
    onTimeout: late('Bootstrap did not complete', timeoutMs, '--timeout'),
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

/** To follow "waiting for". */
export function bootstrapState(bootstrap: BootstrapStatus | undefined): string {
  if (!bootstrap) return 'the ConfigMap kube-system/bootstrap';
  return bootstrap.message?.replace(/^waiting for /i, '').replace(/\.$/, '') ?? 'the control planes';
}

export interface TeardownResult {
  /** `wiped` its keys and powered off; stayed `silent`, as one that is gone already does; or there was `none`. */
  outcome: 'wiped' | 'silent' | 'none';
  address: string | null;
}

/** Asks the bootstrap machine to wipe its keys and power off. */
export async function tearDownBootstrap(watcher: Watcher, timeoutMs: number = minutes): Promise<TeardownResult> {
  const { name, spec } = watcher.cluster.record;
  if (machineOrigin(spec) !== 'self-booting') return { outcome: 'none', address: null };
  const refusal = (reason: string): SlipwayError =>
    new SlipwayError(
      'bootstrap-incomplete',
      `The bootstrap machine stays, as the cluster may still need it: ${reason}.`,
      {
        hint: `"slipway wait-for bootstrap-complete --name ${name}" tells when it may go.`,
      },
    );
  let asked: string | undefined;
  return watcher.until<TeardownResult>({
    id: 'wait/teardown',
    what: 'the bootstrap machine to wipe its keys',
    failure: 'bootstrap',
    limitMs: timeoutMs,
    async probe({ bootstrap, client, signal }) {
      if (bootstrap?.status === 'failed') throw refusal('bootstrap has failed');
      if (!isBootstrapped(watcher, bootstrap)) throw refusal(`bootstrap is waiting for ${bootstrapState(bootstrap)}`);
      const { address, teardown } = bootstrap ?? {};
      if (!address) return { outcome: 'none', address: null };
      if (teardown === 'done') return { outcome: 'wiped', address };
      const body = { data: { teardown: 'requested' } };
      if (!teardown)
        await client.text('PATCH', bootstrapPath, { body, contentType: 'application/merge-patch+json', signal });
      asked = address;
      return new Pending(`an answer from ${address}`);
    },
    onTimeout(state) {
      if (asked) return { outcome: 'silent', address: asked };
      throw refusal(`slipway could not ask ${state}`);
    },
  });
}

/** What has happened, and what is left for the user to do. */
export function teardownAdvice({ outcome, address }: TeardownResult): string {
  if (outcome === 'none') return 'This cluster has no bootstrap machine, so there is nothing to do.';
  const happened =
    outcome === 'wiped'
      ? 'has wiped its keys and is powering off.'
      : "did not answer, so it may be gone already. If it is not, its disk still holds the cluster's keys.";
  return [
    `The bootstrap machine at ${address} ${happened}`,
    'Left for you: take it out of your balancer if you have one (ports 6443 and 22623), and delete it.',
    "Delete each copy of its boot document too, which holds the cluster's keys.",
  ].join('\n');
}

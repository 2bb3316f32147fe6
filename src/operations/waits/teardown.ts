import { SlipwayError } from '../../base/errors.ts';
import { Pending } from '../../base/wait.ts';
import { bootstrapPath } from '../../kube/bootstrap.ts';
import { mergePatch } from '../../kube/client.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { bootstrapState, isBootstrapped, unappliedIn } from './bootstrap.ts';
import type { Watcher } from './watcher.ts';

export interface TeardownResult {
  /** `wiped` its keys and powered off; stayed `silent`, as one that is gone already does; or there was `none`. */
  outcome: 'wiped' | 'silent' | 'none';
  address: string | null;
}

export interface TeardownOptions {
  timeoutMs?: number | undefined;
  /** Even if it has yet to apply an added manifest. */
  force?: boolean | undefined;
}

/** Asks the bootstrap machine to wipe its keys and power off. */
export async function tearDownBootstrap(
  watcher: Watcher,
  { timeoutMs = 60_000, force }: TeardownOptions = {},
): Promise<TeardownResult> {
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
  let unapplied: string | undefined;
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
      unapplied = force ? undefined : unappliedIn(bootstrap);
      if (unapplied) return new Pending(bootstrapState(bootstrap));
      const body = { data: { teardown: 'requested' } };
      if (!teardown) await client.text('PATCH', bootstrapPath, { body, contentType: mergePatch, signal });
      asked = address;
      return new Pending(`an answer from ${address}`);
    },
    onTimeout(state) {
      if (asked) return { outcome: 'silent', address: asked };
      if (unapplied) {
        const message = `The bootstrap machine stays, as it has yet to apply an added manifest: ${unapplied}`;
        const hint = 'Run this again later; or give --force, and apply the manifest yourself.';
        throw new SlipwayError('manifests-unapplied', message, { hint });
      }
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

import type { Assets } from '../../assets/graph.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Release } from '../../release/releases.ts';
import { providerNameOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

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
  throw new SlipwayError('platform-unsupported', `slipway cannot make machines on ${platform} yet.`, {
    kind: 'infrastructure',
    hint: [
      'Boot them yourself from "slipway create ignition-configs" or "create cloud-init", and follow with "slipway wait-for".',
      'Or rehearse the cluster on this host, with --provider embedded, docker or podman.',
    ].join('\n'),
  });
}

/** A create whose machines the user boots: the boot documents, both waits, and the bootstrap machine's end. */
export async function bringUpSelfBooting(
  { cluster }: { cluster: StoredCluster; assets: Assets; release: Release; context: RunContext },
  _options: SelfBootingOptions,
): Promise<void> {
  requireBootable(cluster.record.spec);
  throw new SlipwayError('provider-missing', 'Waiting for machines that boot by themselves is not built yet.');
}

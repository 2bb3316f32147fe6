import type { Assets } from '../../assets/graph.ts';
import { editableManifests } from '../../assets/manifests.ts';
import { mergeEdits } from '../../assets/merge.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { assetsOf } from '../cluster-files.ts';
import type { ClusterRecord } from '../record.ts';
import { StoredCluster } from '../stored-cluster.ts';

/**
 * The manifests of an install-config were written for machines that slipway makes, and now the user is to boot them.
 * That changes slipway's text with no change of the config, so the user's edits move to the new text.
 */
export async function carryEdits(seen: ClusterRecord | undefined, cluster: StoredCluster, now: Assets): Promise<void> {
  const { folder, record, settings } = cluster;
  if (seen?.state !== 'staged' || !seen.bootedSpec || machineOrigin(record.spec) !== 'self-booting') return;
  const before = await assetsOf(new StoredCluster(folder, seen, settings), () => {});
  for (const manifest of editableManifests) {
    const [base, fresh] = [await manifest.make(before.inputs, before), await manifest.make(now.inputs, now)];
    await now.store?.rebase(manifest, { base, fresh }, (edited) => mergeEdits(base, edited, fresh));
  }
}

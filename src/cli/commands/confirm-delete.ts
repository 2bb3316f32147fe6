import { isDamage } from '../../base/stored.ts';
import { deletionText } from '../../operations/cloud/volumes.ts';
import type { StoredCluster } from '../../operations/stored-cluster.ts';
import { confirm } from '../confirm.ts';
import type { SelectorFlags } from '../options.ts';
import { printable } from '../output.ts';
import { selectedCluster } from './selected.ts';

type Flags = SelectorFlags & { keepVolumes?: boolean; force?: boolean };

/** What a delete would do to machines of the user's own, if there can be any. */
async function planFor(cluster: StoredCluster, { keepVolumes = false }: Flags): Promise<string | undefined> {
  const { record, folder } = cluster;
  const { name, spec, state } = record;
  const origin = (await import('../../spec/providers.ts')).machineOrigin(spec);
  if (origin === 'self-booting') {
    const { hasBootDocuments } = await import('../../operations/stages/written-documents.ts');
    if (state === 'staged' && !(await hasBootDocuments(folder))) return undefined;
    return `Deleting ${name} removes its CA and its kubeconfig from ${folder.path}. Machines that have booted run on, and slipway can no longer reach their API or add to them.`;
  }
  const { cloud } = cluster.provider;
  if (cloud) return deletionText(name, cloud, cluster, keepVolumes);
  if (origin === 'local' || state === 'staged') return undefined;
  return [
    `Deleting ${name} removes Kubernetes, etcd's data, and every pod, image and local volume from:`,
    ...[spec.controlPlane, ...spec.pools].flatMap((group) => group.hosts ?? []).map(({ ssh }) => `  ${ssh}`),
  ].join('\n');
}

async function planForRemains({ name, dir, keepVolumes = false }: Flags): Promise<string | undefined> {
  const remains = await (await import('../../operations/cloud/remains.ts')).Remains.selected({ name, dir });
  if (!remains) return undefined;
  const { identity, cloud } = remains;
  // The delete would go by the cluster's own folder, which may know more of where it is.
  const original = await selectedCluster({ name: identity.name }, { toDelete: true }).catch(() => undefined);
  if (original?.record.id !== identity.id) return deletionText(identity.name, cloud, undefined, keepVolumes);
  const folder = `The cluster's own folder, ${original.folder.path}, goes with its keys and snapshots.`;
  return [await planFor(original, { keepVolumes }), folder].filter(Boolean).join('\n');
}

/** Shows what a delete would cost the user's own machines, and asks. A cluster that is known to have none passes. */
export async function confirmDelete(flags: Flags): Promise<void> {
  const plan = await selectedCluster(flags, { toDelete: true }).then(
    (cluster) => planFor(cluster, flags),
    // The delete itself reports a cluster that is missing, or that cannot be read and is not forced.
    (error: unknown) =>
      flags.force && isDamage(error)
        ? `${error.message}\nA forced delete removes the cluster's keys and snapshots. Machines that are not local run on, and slipway can no longer reach their API.`
        : planForRemains(flags),
  );
  if (plan) await confirm(printable(plan), 'Nothing was deleted.');
}

import { Assets } from '../../assets/graph.ts';
import { type Manifests, manifestsToApply } from '../../assets/manifests.ts';
import { topologyOf } from '../../assets/topology.ts';
import type { Emit } from '../../base/events.ts';
import { nodeFiles } from '../../node/files.ts';
import { runtimeFiles } from '../../node/runtime-files.ts';
import { componentVersions } from '../../release/release.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { type RunContext, runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { type Described, metadataAsset } from './metadata.ts';

/** The caller holds the folder's lock, and settles them. */
export async function assetsOf({ folder, record, provider }: StoredCluster, emit: Emit): Promise<Assets> {
  const { spec, release, state, rehearses } = record;
  const inputs = {
    spec,
    topology: topologyOf(spec),
    versions: { kubernetes: release.version, etcd: componentVersions(release.packages).etcd },
    traits: await provider.machineTraits(),
  };
  const options = { clusterFolder: folder.path, borrowsFrom: rehearses, frozen: state === 'created', emit };
  return new Assets(folder.pathOf('assets'), inputs, options);
}

/** All that the user may edit or add to, but for boot documents. */
export async function stagedFiles(record: Described, assets: Assets, emit?: Emit): Promise<Manifests> {
  const { spec, topology } = assets.inputs;
  // A machine that boots by itself makes its own files.
  const nodes = machineOrigin(spec) === 'self-booting' ? [] : topology.nodes;
  const [manifests] = await Promise.all([
    manifestsToApply(assets, emit),
    assets.get(metadataAsset(record)),
    ...nodes.flatMap((node) => [nodeFiles(assets, node), runtimeFiles(assets, node, {})]),
  ]);
  return manifests;
}

/** Brings those files up to date and reads them, so that a fault in one shows before any machine is touched. */
export function writeFiles({ record }: StoredCluster, assets: Assets, context: RunContext): Promise<Manifests> {
  return runStep(context, {
    id: 'assets',
    title: 'Write manifests, certificates and configs',
    failure: 'other',
    run: (task) => assets.settling(() => stagedFiles(record, assets, task.emit)),
  });
}

import { Assets } from '../../assets/graph.ts';
import { type Manifests, manifestsToApply } from '../../assets/manifests.ts';
import { topologyOf } from '../../assets/topology.ts';
import type { Emit } from '../../base/events.ts';
import { nodeFiles } from '../../node/files.ts';
import { componentVersions } from '../../release/release.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { type RunContext, runStep } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { metadataAsset } from './metadata.ts';

/** The caller holds the folder's lock, and settles them. */
export async function assetsOf({ folder, record, provider }: StoredCluster, emit: Emit): Promise<Assets> {
  const { spec, release, state, rehearses } = record;
  const inputs = {
    spec,
    topology: topologyOf(spec),
    versions: { kubernetes: release.version, etcd: componentVersions(release.packages).etcd },
    traits: await provider.machineTraits(),
  };
  const options = { clusterFolder: folder.path, addedFrom: rehearses, frozen: state === 'created', emit };
  return new Assets(folder.pathOf('assets'), inputs, options);
}

/** Brings up to date, and reads, all that the user may have edited or added. */
export async function writeFiles({ record }: StoredCluster, assets: Assets, context: RunContext): Promise<Manifests> {
  // A machine that boots by itself makes its own files.
  const nodes = machineOrigin(record.spec) === 'self-booting' ? [] : assets.inputs.topology.nodes;
  const [manifests] = await runStep(context, {
    id: 'assets',
    title: 'Write manifests, certificates and configs',
    failure: 'other',
    run: (task) =>
      assets.settling(() =>
        Promise.all([
          manifestsToApply(assets, task.emit),
          assets.get(metadataAsset(record)),
          ...nodes.map((node) => nodeFiles(assets, node)),
        ]),
      ),
  });
  return manifests;
}

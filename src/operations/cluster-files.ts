import { type AssetInputs, Assets } from '../assets/graph.ts';
import { type Manifests, manifestsToApply } from '../assets/manifests.ts';
import { topologyOf } from '../assets/topology.ts';
import type { Emit } from '../base/events.ts';
import { nodeFiles } from '../node/files.ts';
import { runtimeFiles } from '../node/runtime-files.ts';
import { machineOrigin } from '../spec/providers.ts';
import { assetVersions } from './change/versions.ts';
import { type Described, metadataAsset } from './stages/metadata.ts';
import { type RunContext, runStep } from './steps.ts';
import type { StoredCluster } from './stored-cluster.ts';

/** The caller holds the folder's lock, and settles them. Those of a created cluster stay as they are, unless `versions` are given. */
export async function assetsOf(
  { folder, record, provider }: StoredCluster,
  emit: Emit,
  versions?: AssetInputs['versions'],
): Promise<Assets> {
  const { spec, state, rehearses } = record;
  const inputs = {
    spec,
    topology: topologyOf(spec),
    versions: versions ?? assetVersions(record),
    traits: await provider.machineTraits(),
  };
  const frozen = state === 'created' && !versions;
  return new Assets(folder.pathOf('assets'), inputs, {
    clusterFolder: folder.path,
    borrowsFrom: rehearses,
    frozen,
    emit,
  });
}

/** What the user finds in the cluster's folder, but for boot documents. */
export async function folderFiles(record: Described, assets: Assets, emit?: Emit): Promise<Manifests> {
  const [manifests] = await Promise.all([manifestsToApply(assets, emit), assets.get(metadataAsset(record))]);
  return manifests;
}

/** Each node's certificates and configs. A machine that boots by itself makes its own. */
export function machineFiles(assets: Assets): Promise<unknown> {
  const { spec, topology } = assets.inputs;
  const nodes = machineOrigin(spec) === 'self-booting' ? [] : topology.nodes;
  // Of the runtime's files, those that are kept are the same for a whole group. The rest has a route to every node.
  const firsts = nodes.filter(({ index }) => index === 0);
  return Promise.all([
    ...nodes.map((node) => nodeFiles(assets, node)),
    ...firsts.map((node) => runtimeFiles(assets, node, {})),
  ]);
}

/**
 * Brings those files up to date and reads them, so that a fault in one shows before any machine is touched.
 * Nobody can have edited the nodes' files of a new cluster, so those may be left to be made while the machines start.
 */
export async function writeFiles(
  { record }: StoredCluster,
  assets: Assets,
  context: RunContext,
  { isNew = false } = {},
): Promise<Manifests> {
  const [manifests] = await runStep(context, {
    id: 'assets',
    title: "Write the cluster's files",
    failure: 'other',
    run: (task) =>
      assets.settling(() => Promise.all([folderFiles(record, assets, task.emit), isNew || machineFiles(assets)])),
  });
  return manifests;
}

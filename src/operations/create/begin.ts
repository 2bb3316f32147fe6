import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Lock } from '../../base/lock.ts';
import type { Settings } from '../../base/settings.ts';
import { providers } from '../../providers/providers.ts';
import { type Release, Releases } from '../../release/releases.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { obtainRelease } from '../fetch.ts';
import { type ClusterFolder, type ClusterRecord, nameInUse, removeIfEmpty } from '../folder.ts';
import { machineNames, networkOf } from '../infrastructure.ts';
import { quietTask, type RunContext } from '../steps.ts';
import { StoredCluster } from '../stored-cluster.ts';

export interface Beginning {
  cluster: StoredCluster;
  release: Release;
  /** Where the release came from. */
  source: string;
  lock: Lock;
  isNew: boolean;
}

/** Does all that can refuse a create before anything is made, then takes the folder and the ports. */
export async function begin(
  spec: ClusterSpec,
  folder: ClusterFolder,
  settings: Settings,
  context: RunContext,
): Promise<Beginning> {
  await providers[spec.provider](spec.name, folder.pathOf('provider'), settings).checkHost();
  const wanted = (await resumable(spec, folder, settings))?.record.release.version ?? spec.kubernetes;
  const { release, source } = await obtainRelease(new Releases(settings), wanted, context);

  await folder.make();
  const lock = await folder.lock();
  let cluster: StoredCluster | undefined;
  try {
    // Another command may have been at the folder while we held no lock.
    const existing = await resumable(spec, folder, settings);
    if (!existing) await folder.requireUnused();
    cluster = existing ?? new StoredCluster(folder, newRecord(spec, release), settings);
    await cluster.provider.reserve(networkOf(spec, topologyOf(spec)));
    await folder.claimName(spec.name, settings);
    await cluster.update({ state: 'creating' });
    return { cluster, release, source, lock, isNew: !existing };
  } catch (error) {
    await cluster?.provider.releaseReserved();
    await removeIfEmpty(folder.path);
    await lock.release();
    throw error;
  }
}

/** The cluster in the folder, if create may carry on with it: it has this spec, and is unfinished or has stopped. */
async function resumable(
  spec: ClusterSpec,
  folder: ClusterFolder,
  settings: Settings,
): Promise<StoredCluster | undefined> {
  const cluster = await StoredCluster.find(folder, settings);
  if (!cluster) return undefined;
  const { name, state } = cluster.record;
  const isSame = isDeepStrictEqual(structuredClone(await cluster.spec()), structuredClone(spec));
  if (state === 'created') {
    const { runningMachines } = await cluster.provider.observe(quietTask());
    if (!isSame || machineNames(topologyOf(spec)).every((machine) => runningMachines.includes(machine)))
      throw nameInUse(name);
  }
  if (isSame) return cluster;
  throw new SlipwayError('cluster-exists', `An unfinished cluster named ${name} exists, made from another config.`, {
    hint: `"slipway delete cluster --name ${name}" removes it; "slipway create cluster --name ${name}" carries on with it.`,
  });
}

function newRecord(spec: ClusterSpec, { version, kubernetes, nodeImage }: Release): ClusterRecord {
  return {
    id: `${spec.name}-${randomBytes(4).toString('hex')}`,
    name: spec.name,
    provider: spec.provider,
    state: 'creating',
    createdAt: new Date().toISOString(),
    ports: [],
    kubeconfigFiles: [],
    spec,
    release: { version, source: kubernetes.source, packages: [...kubernetes.packages, ...nodeImage.packages] },
  };
}

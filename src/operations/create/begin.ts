import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import { quietTask, type Task } from '../../base/events.ts';
import type { Lock } from '../../base/lock.ts';
import type { Settings } from '../../base/settings.ts';
import { chooseProvider } from '../../providers/providers.ts';
import type { Release } from '../../release/releases.ts';
import { nodeSubnetChoices } from '../../spec/addresses.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { obtainRelease } from '../fetch.ts';
import { ClusterFolder } from '../folder.ts';
import { networkOf } from '../infrastructure.ts';
import { NameEntry, nameInUse } from '../names.ts';
import type { ClusterIdentity, ClusterRecord } from '../record.ts';
import { observe } from '../status.ts';
import type { RunContext } from '../steps.ts';
import { openProvider, StoredCluster } from '../stored-cluster.ts';

export interface Beginning {
  cluster: StoredCluster;
  /** What to install, and where it came from. A cluster that only has to start again needs nothing. */
  programs: { release: Release; source: string } | undefined;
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
  const seen = (await resumable(spec, folder, settings))?.record;
  const identity = seen ?? (await newIdentity(spec, settings));
  const provider = openProvider(identity, spec, folder, settings);
  await provider.checkHost();
  const wanted = seen?.release.version ?? spec.kubernetes;
  const programs = seen?.state === 'created' ? undefined : await obtainRelease(provider, wanted, settings, context);

  const madeFolder = await folder.make();
  const lock = await folder.lock();
  let cluster: StoredCluster | undefined;
  try {
    cluster = await resumable(spec, folder, settings);
    if (cluster?.record.id !== seen?.id || cluster?.record.state !== seen?.state) throw folder.busy();
    if (!cluster) {
      if (!programs) throw folder.busy();
      await folder.requireUnused();
      const ownsFolder = madeFolder || folder.path === ClusterFolder.named(spec.name, settings).path;
      cluster = new StoredCluster(folder, newRecord(identity, spec, programs.release, ownsFolder), settings);
    }
    await reserve(cluster, !seen, { ...quietTask(), emit: context.emit });
    await new NameEntry(spec.name, settings).claim(folder, cluster.record);
    if (!seen) await folder.record.write(cluster.record);
    return { cluster, programs, lock, isNew: !seen };
  } catch (error) {
    await cluster?.provider.releaseReserved(quietTask());
    if (madeFolder) await folder.removeIfEmpty();
    await lock.release();
    throw error;
  }
}

/** Clusters on one engine cannot share a range, so a new one with the default range may be given another. */
async function reserve(cluster: StoredCluster, isNew: boolean, task: Task): Promise<void> {
  const { spec } = cluster.record;
  const specs = isNew ? nodeSubnetChoices(spec.networking).map((range) => withNodeSubnet(spec, range)) : [spec];
  const chosen = await cluster.provider.reserve(
    specs.map((one) => networkOf(one, topologyOf(one))),
    task,
  );
  cluster.record.spec = specs[chosen] ?? spec;
}

function withNodeSubnet(spec: ClusterSpec, nodeSubnet: string): ClusterSpec {
  return { ...spec, networking: { ...spec.networking, nodeSubnet } };
}

/** Whether `stored` is what a create makes of `spec`, once it has chosen a provider and a range. */
function isMadeFrom(spec: ClusterSpec, stored: ClusterSpec): boolean {
  const range = nodeSubnetChoices(spec.networking).find((choice) => choice === stored.networking.nodeSubnet);
  const settled = {
    ...withNodeSubnet(spec, range ?? spec.networking.nodeSubnet),
    provider: spec.provider === 'auto' ? stored.provider : spec.provider,
  };
  // Through JSON, as the stored one has been.
  return isDeepStrictEqual(stored, JSON.parse(JSON.stringify(settled)));
}

/** The cluster in the folder, if create may carry on with it: it has this spec, and is unfinished or has stopped. */
async function resumable(
  spec: ClusterSpec,
  folder: ClusterFolder,
  settings: Settings,
): Promise<StoredCluster | undefined> {
  const cluster = await StoredCluster.find(folder, settings);
  if (!cluster) {
    if (await new NameEntry(spec.name, settings).orphan()) throw nameInUse(spec.name);
    return undefined;
  }
  const { name, state } = cluster.record;
  const isSame = isMadeFrom(spec, cluster.record.spec);
  if (state === 'deleting') throw nameInUse(name);
  if (state === 'created' && (!isSame || (await observe(cluster)).summary.state === 'running')) throw nameInUse(name);
  if (isSame) return cluster;
  throw new SlipwayError('cluster-exists', `An unfinished cluster named ${name} exists, made from another config.`, {
    hint: `"slipway delete cluster --name ${name}" removes it; "slipway create cluster --name ${name}" carries on with it.`,
  });
}

async function newIdentity({ name, provider }: ClusterSpec, settings: Settings): Promise<ClusterIdentity> {
  return { id: `${name}-${randomBytes(4).toString('hex')}`, name, provider: await chooseProvider(provider, settings) };
}

function newRecord(identity: ClusterIdentity, spec: ClusterSpec, release: Release, ownsFolder: boolean): ClusterRecord {
  const { version, kubernetes, nodeImage } = release;
  return {
    ...identity,
    state: 'creating',
    createdAt: new Date().toISOString(),
    ownsFolder,
    ports: [],
    kubeconfigFiles: [],
    spec: { ...spec, provider: spec.provider === 'auto' ? identity.provider : spec.provider },
    release: { version, source: kubernetes.source, packages: [...kubernetes.packages, ...nodeImage.packages] },
  };
}

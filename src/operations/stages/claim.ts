import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { SlipwayError } from '../../base/errors.ts';
import type { Lock } from '../../base/lock.ts';
import type { Settings } from '../../base/settings.ts';
import { chooseProvider } from '../../providers/providers.ts';
import { nodeSubnetChoices } from '../../spec/addresses.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { storedSpec } from '../../spec/stored.ts';
import { differsInAccessOnly } from '../apply/cloud-refusals.ts';
import { ClusterFolder } from '../folder.ts';
import { NameEntry, nameInUse } from '../names.ts';
import type { ClusterIdentity, ClusterRecord } from '../record.ts';
import { StoredCluster } from '../stored-cluster.ts';
import type { Wanted } from './config.ts';

/** The cluster in the folder, if a create may go on with it: it is only staged, or it has this spec. */
export async function findResumable({ spec, folder }: Wanted, settings: Settings): Promise<StoredCluster | undefined> {
  const cluster = await StoredCluster.find(folder, settings);
  const entry = new NameEntry(spec.name, settings);
  const isByName = folder.path === ClusterFolder.named(spec.name, settings).path;
  if (!cluster) {
    if (isByName) await entry.vacate();
    if (isByName && (await entry.orphan())) throw nameInUse(spec.name);
    return undefined;
  }
  const { name, state, askedSpec } = withLoginOf(spec, cluster.record);
  const isSame = [cluster.record.spec, askedSpec].some((stored) => stored && isMadeFrom(spec, stored));
  if (state === 'staged') {
    if (isSame || !isByName || !(await folder.isLink())) return cluster;
    // Another config, with no folder named, must not be staged over a folder of the user's.
    await entry.vacate();
    return undefined;
  }
  if (state === 'deleting' || (state === 'created' && !isSame)) throw nameInUse(name);
  if (isSame) return cluster;
  throw new SlipwayError('cluster-exists', `An unfinished cluster named ${name} exists, made from another config.`, {
    hint: `"slipway delete cluster --name ${name}" removes it; "slipway create cluster --name ${name}" carries on with it.`,
  });
}

/** A login that has failed or expired must not stand in the way of finishing a cloud's cluster. */
export function withLoginOf(wanted: ClusterSpec, record: ClusterRecord): ClusterRecord {
  const { state, spec, askedSpec } = record;
  if (state !== 'creating' || !askedSpec || !differsInAccessOnly(spec, wanted)) return record;
  const { provider } = wanted;
  return { ...record, spec: { ...spec, provider }, askedSpec: { ...askedSpec, provider } };
}

/** Whether `stored` is what a create makes of `spec`, once it has chosen a provider and a range. */
export function isMadeFrom(spec: ClusterSpec, stored: ClusterSpec): boolean {
  const range = nodeSubnetChoices(spec.networking).find((choice) => choice === stored.networking.nodeSubnet);
  const settled = {
    ...withNodeSubnet(spec, range ?? spec.networking.nodeSubnet),
    provider: spec.provider === 'auto' ? stored.provider : spec.provider,
  };
  // Through JSON, as the stored one has been.
  return isDeepStrictEqual(stored, JSON.parse(JSON.stringify(settled)));
}

export function withNodeSubnet(spec: ClusterSpec, nodeSubnet: string): ClusterSpec {
  return { ...spec, networking: { ...spec.networking, nodeSubnet } };
}

/** A staged cluster keeps its id for as long as it keeps its name. */
export async function identityFor(
  { name, provider }: ClusterSpec,
  seen: ClusterRecord | undefined,
  settings: Settings,
): Promise<ClusterIdentity> {
  if (seen && seen.state !== 'staged') return seen;
  const id = seen?.name === name ? seen.id : `${name}-${randomBytes(4).toString('hex')}`;
  return { id, name, provider: await chooseProvider(provider, settings) };
}

/** The version to fetch: the exact one of the record, unless the config now asks for another. */
export function versionFor(spec: ClusterSpec, seen: ClusterRecord | undefined): string {
  return seen?.spec.kubernetes === spec.kubernetes ? seen.release.version : spec.kubernetes;
}

/** All that a new or staged cluster's record is made from. */
export interface Draft {
  identity: ClusterIdentity;
  /** The spec as the provider has settled it. */
  settled: ClusterSpec;
  release: ClusterRecord['release'];
}

export interface Claim {
  cluster: StoredCluster;
  lock: Lock;
  madeFolder: boolean;
}

/**
 * Makes and locks the folder, and makes sure that it still holds what was `seen`. With a draft, the cluster has a new
 * record, which `commit` is to write. If that fails, the folder is let go.
 */
export async function claimFolder(
  wanted: Wanted,
  { seen, draft }: { seen: ClusterRecord | undefined; draft: Draft | undefined },
  settings: Settings,
  commit: (claim: Claim) => Promise<void>,
): Promise<Claim> {
  const { folder } = wanted;
  const madeFolder = await folder.make();
  const lock = await folder.lock();
  try {
    const now = await folder.record.read();
    if (now?.id !== seen?.id || now?.state !== seen?.state) throw folder.busy();
    if (!now) await folder.requireUnused();
    const ownsFolder =
      now?.ownsFolder ?? (madeFolder || folder.path === ClusterFolder.named(wanted.spec.name, settings).path);
    const record = draft ? stagedRecord(wanted, draft, ownsFolder, now) : now && withLoginOf(wanted.spec, now);
    if (!record) throw folder.busy();
    if (!draft && record !== now) await folder.record.write(record);
    const claim = { cluster: new StoredCluster(folder, record, settings), lock, madeFolder };
    await commit(claim);
    if (now && now.id !== record.id) await new NameEntry(now.name, settings).release(now.id);
    return claim;
  } catch (error) {
    if (madeFolder) await folder.removeIfEmpty();
    await lock.release();
    throw error;
  }
}

function stagedRecord(
  { spec, bootedSpec, rehearses }: Wanted,
  { identity, settled, release }: Draft,
  ownsFolder: boolean,
  earlier: ClusterRecord | undefined,
): ClusterRecord {
  const provider = settled.provider === 'auto' ? identity.provider : settled.provider;
  return {
    ...identity,
    state: 'staged',
    createdAt: earlier?.createdAt ?? new Date().toISOString(),
    ownsFolder,
    server: earlier?.server,
    ports: [],
    kubeconfigFiles: [],
    // As it will be read back, so that files made from it now and later are alike down to the order of keys.
    spec: storedSpec.parse(JSON.parse(JSON.stringify({ ...settled, provider }))),
    askedSpec: settled === spec ? undefined : spec,
    bootedSpec,
    rehearses,
    release,
  };
}

// The files of aks-engine's layout in a cluster's folder. They are copies: slipway itself goes by its record and assets.
import { rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Asset } from '../../assets/graph.ts';
import { adminClient, clusterCa, controlPlaneCertificates, etcdCa, readKeyPair } from '../../assets/pki.ts';
import { topologyOf } from '../../assets/topology.ts';
import type { KeyPair } from '../../assets/x509.ts';
import { digestOf } from '../../base/digest.ts';
import { messageOf } from '../../base/errors.ts';
import type { Emit } from '../../base/events.ts';
import { exists, readIfPresent, writeAtomically } from '../../base/files.ts';
import { isJsonObject, type JsonObject } from '../../base/json.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { fromYaml } from '../../base/yaml.ts';
import { kubeconfigText } from '../../kube/kubeconfig.ts';
import { azureMachine, azureSettings } from '../../spec/azure.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { ClusterFolder } from '../folder.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { follow, type Standing } from './follow.ts';
import { kubeconfigIn, outputEntries } from './layout.ts';
import { readModel } from './model-file.ts';

const jsonObject = z.custom<JsonObject>(isJsonObject);
const ledgerSchema = z.object({
  /** The model of the cluster as it is, whatever the user has since made of apimodel.json. */
  model: jsonObject,
  /** By name, the profiles that addpool was given. */
  pools: z.record(z.string(), jsonObject),
  /** The digest of each file that was written. A delete acts on these paths. */
  files: z.record(z.string().regex(/^(kubeconfig\/)?\w[\w.-]*$/), z.string()),
});
export type OutputLedger = z.infer<typeof ledgerSchema>;

export const aksEngineOutputFormat = new StoredFormat(1, ledgerSchema);

export function outputLedger(folder: ClusterFolder): StoredFile<OutputLedger> {
  const hint = 'Remove it. slipway then leaves apimodel.json and the keys beside it as they are.';
  return aksEngineOutputFormat.fileAt(join(folder.pathOf('assets'), 'aks-engine.json'), hint);
}

export const asJson = (value: unknown, indent = 2): string => `${JSON.stringify(value, null, indent)}\n`;

/** By aks-engine's names. It has one CA, and so no name for etcd's. */
export function keyPairsOf(spec: ClusterSpec): [string, Asset<KeyPair>][] {
  const masters = topologyOf(spec).nodes.filter(({ role }) => role === 'control-plane');
  const [first, ...others] = masters.map(controlPlaneCertificates);
  return Object.entries({
    ca: clusterCa,
    etcdca: etcdCa,
    kubectlClient: adminClient,
    apiserver: first?.apiserver,
    client: first?.['apiserver-kubelet-client'],
    etcdserver: first?.['etcd/server'],
    etcdclient: first?.['apiserver-etcd-client'],
    ...Object.fromEntries([first, ...others].map((own, index) => [`etcdpeer${index}`, own?.['etcd/peer']])),
  }).filter((entry): entry is [string, Asset<KeyPair>] => entry[1] !== undefined);
}

/** Writes `files`, the keys and the kubeconfig. The caller holds the folder's lock. */
export async function writeOutput(
  cluster: StoredCluster,
  ledger: OutputLedger,
  files: Record<string, string>,
): Promise<void> {
  const { folder } = cluster;
  const all = Object.entries({ ...files, ...(await keyFiles(cluster)) });
  for (const [name, text] of all) {
    const path = join(folder.path, name);
    if ((await readIfPresent(path)) !== text) await writeAtomically(path, text);
  }
  const digests = Object.fromEntries(all.map(([name, text]) => [name, digestOf(text)]));
  await outputLedger(folder).write({ ...ledger, files: { ...ledger.files, ...digests } });
}

/** Nothing while the location is open. */
export async function kubeconfigOf({ record, provider }: StoredCluster): Promise<string | undefined> {
  const location = (await provider.cloud?.whereabouts())?.location;
  return location && record.server ? kubeconfigIn(location) : undefined;
}

async function keyFiles(cluster: StoredCluster): Promise<Record<string, string>> {
  const { folder, record } = cluster;
  const files: Record<string, string> = {};
  for (const [name, { path }] of keyPairsOf(record.spec)) {
    const file = join(folder.pathOf('assets'), path);
    const text = await readIfPresent(file);
    if (text === undefined) continue;
    const { certPem, keyPem } = readKeyPair(text, file);
    Object.assign(files, { [`${name}.crt`]: certPem, [`${name}.key`]: keyPem });
  }
  const kubeconfig = await kubeconfigOf(cluster);
  const name = azureSettings(record.spec).dnsPrefix;
  if (kubeconfig) files[kubeconfig] = asJson(fromYaml(kubeconfigText({ ...(await cluster.adminEntry()), name })));
  return files;
}

export function standingOf(
  { record: { spec, release } }: StoredCluster,
  profiles: OutputLedger['pools'] = {},
): Standing {
  const pools = spec.pools.map((pool) => {
    const { size, set } = azureMachine(pool);
    const availabilityProfile = set === 'scaleSet' ? 'VirtualMachineScaleSets' : 'AvailabilitySet';
    const profile = Object.entries(profiles[pool.name] ?? { vmSize: size, availabilityProfile });
    const rest = profile.filter(([key]) => !/^(name|count)$/i.test(key));
    return { name: pool.name, count: pool.count, ...Object.fromEntries(rest) };
  });
  return { version: release.version, masters: spec.controlPlane.count, pools };
}

/** Brings the layout in line with the cluster, if its folder has one. It never fails. The caller holds the lock. */
export async function refreshOutput(cluster: StoredCluster, emit: Emit): Promise<void> {
  const warn = (error: unknown): undefined => {
    const message = `apimodel.json or the keys beside it may be out of date: ${messageOf(error)}`;
    emit({ type: 'warning', code: 'output-not-updated', message });
  };
  try {
    const ledger = await outputLedger(cluster.folder).read();
    if (!ledger) return;
    const file = join(cluster.folder.path, outputEntries.model);
    const found = (await exists(file)) ? await readModel(file).catch(warn) : ledger.model;
    const standing = standingOf(cluster, ledger.pools);
    const model = follow(ledger.model, ledger.model, standing);
    const edited = found && follow(found, ledger.model, standing);
    const isOwn = isDeepStrictEqual(edited, model);
    // It gets no digest, and so outlasts a delete.
    if (edited && !isOwn && !isDeepStrictEqual(edited, found)) await writeAtomically(file, asJson(edited));
    await writeOutput(cluster, { ...ledger, model }, isOwn ? { [outputEntries.model]: asJson(model) } : {});
  } catch (error) {
    warn(error);
  }
}

/** Gives the paths of the files that the user has edited, which stay. */
export async function removeOutput(folder: ClusterFolder): Promise<string[]> {
  const ledger = await outputLedger(folder)
    .read()
    .catch(() => undefined);
  const edited: string[] = [];
  for (const [name, digest] of Object.entries(ledger?.files ?? {})) {
    const path = join(folder.path, name);
    const text = await readIfPresent(path);
    if (text !== undefined && digestOf(text) !== digest) edited.push(name);
    else await rm(path, { force: true });
  }
  if (ledger) await rmdir(join(folder.path, outputEntries.kubeconfigs)).catch(() => {});
  return edited;
}

import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { SlipwayError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { settingsFrom } from '../../base/settings.ts';
import { azureSettings } from '../../spec/azure.ts';
import { isOnAzure } from '../../spec/providers.ts';
import type { WaitOptions } from '../api.ts';
import { ClusterFolder } from '../folder.ts';
import { runContextOf } from '../options.ts';
import { StoredCluster } from '../stored-cluster.ts';
import { isDeployed, notOurs, outputEntries } from './layout.ts';
import { readModel } from './model-file.ts';
import { outputLedger } from './output.ts';
import { type AccessFlags, cloudIn, misuse, signInEnv } from './sign-in.ts';

export interface ExistingFlags extends AccessFlags {
  apiModel?: string | undefined;
  deploymentDir?: string;
}

/** The created cluster whose apimodel.json is named, if slipway made it and it is where the flags say. */
export async function openExisting(
  flags: ExistingFlags,
  options: WaitOptions & { takesEdits: boolean },
): Promise<StoredCluster> {
  const file = flags.apiModel ?? (flags.deploymentDir && join(flags.deploymentDir, outputEntries.model));
  if (!file) throw misuse("--api-model must name the apimodel.json in the cluster's output directory.");
  const settings = settingsFrom(signInEnv(flags, process.env));
  const folder = ClusterFolder.at({ dir: dirname(file) }, settings);
  const cluster = await StoredCluster.find(folder, settings);
  if (!cluster || basename(file) !== outputEntries.model || !isOnAzure(cluster.record.spec)) {
    if (isDeployed(JSON.stringify(await readModel(file)))) throw notOurs(folder.path);
    throw new SlipwayError('cluster-not-found', `${file} is not the apimodel.json of a cluster on Azure.`, {
      kind: 'usage',
      hint: 'Name the one in the output directory that deploy or generate wrote. A copy of the file alone will not do.',
    });
  }
  await requirePlace(cluster, flags);
  if (cluster.record.state !== 'created') throw cluster.unfinished();
  if (!options.takesEdits && (await editedModel(cluster))) {
    const message = `Your edits of ${file} are not applied. "upgrade --force" applies them, also with the version that the cluster has.`;
    runContextOf(options).emit({ type: 'warning', code: 'model-edited', message });
  }
  return cluster;
}

/** A script with the wrong variables must not act on this cluster. */
export async function requirePlace({ record, provider }: StoredCluster, flags: AccessFlags): Promise<void> {
  const { resourceGroup, cloud } = azureSettings(record.spec);
  const { location, account } = (await provider.cloud?.whereabouts()) ?? {};
  const pairs = {
    location: [flags.location, location],
    'resource-group': [flags.resourceGroup, resourceGroup],
    'subscription-id': [flags.subscriptionId, account],
    'azure-env': [cloudIn(flags), cloud.name],
    'identity-system': [flags.identitySystem, cloud.identitySystem?.replace('entra', 'azure_ad')],
  };
  for (const [flag, [given, own]] of Object.entries(pairs)) {
    if (given && own && given.toLowerCase() !== own.toLowerCase())
      throw misuse(`--${flag} is ${given}, but that of the cluster ${record.name} is ${own}.`);
  }
}

export function modelFileOf({ folder }: StoredCluster): string {
  return join(folder.path, outputEntries.model);
}

/** Its apimodel.json, if that is not as slipway left it. */
export async function editedModel(cluster: StoredCluster): Promise<JsonObject | undefined> {
  const [model, ledger] = await Promise.all([readModel(modelFileOf(cluster)), outputLedger(cluster.folder).read()]);
  return isDeepStrictEqual(model, ledger?.model) ? undefined : model;
}

import { dirname, join } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import { settingsFrom } from '../base/settings.ts';
import { ForeignCluster } from './aks-engine/foreign/cluster.ts';
import { outputEntries } from './aks-engine/layout.ts';
import type { ClusterSelector } from './api.ts';
import { ClusterFolder } from './folder.ts';
import { StoredCluster } from './stored-cluster.ts';

/** What `status`, `check`, `gather` and `doctor` take. */
export type Examined = StoredCluster | ForeignCluster;

export interface ExaminedSelector extends ClusterSelector {
  /** An `apimodel.json`, in place of the folder that it is in. */
  apiModel?: string | undefined;
  /** These two pick the way into a cluster that aks-engine made. */
  kubeconfig?: string | undefined;
  location?: string | undefined;
}

export async function openExamined(options: ExaminedSelector): Promise<Examined> {
  const { apiModel, kubeconfig, location } = options;
  const settings = settingsFrom(options.env);
  const dir = apiModel === undefined ? options.dir : dirname(apiModel);
  const folder = ClusterFolder.at({ name: options.name, dir }, settings);
  const isOurs = (await folder.record.read()) !== undefined;
  const isNamed = apiModel !== undefined || (dir !== undefined && kubeconfig !== undefined);
  if (!isOurs && (isNamed || (await folder.isForeign()))) {
    const model = apiModel ?? join(folder.path, outputEntries.model);
    return ForeignCluster.open({ model, kubeconfig, location }, settings);
  }
  if (kubeconfig === undefined) return StoredCluster.open({ ...options, dir });
  throw new SlipwayError('invalid-option', '--kubeconfig is only for a cluster that aks-engine made.', {
    kind: 'usage',
    hint: 'Name its apimodel.json with --api-model, or leave --kubeconfig out.',
  });
}

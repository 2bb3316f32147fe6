// How a machine that a cloud adds to a pool becomes a node. Its user data has a credential that does not expire and
// cannot join. It can read the cluster's settings, and a join token that the approver replaces twice a day.
import type { JsonObject } from '../../base/json.ts';
import { readResource } from '../../base/resources.ts';
import { newToken, poolTokenId, tokenSecret, tokenSecretName } from '../../kube/join-token.ts';
import { configMap, namespace, roleFor } from '../addons/objects.ts';
import type { Asset, Assets } from '../graph.ts';
import { clusterCa } from '../pki.ts';
import { apiUrl } from '../topology.ts';
import { trusted } from '../trust.ts';
import { nodeSettingsObject } from './admission.ts';
import { bootFiles, bootUnit, firstBootPath, servedBundleUrl } from './documents.ts';
import { cloudConfig } from './formats.ts';
import { bootFolder, nodeSettingsSecret, planPath } from './plan.ts';

const poolsGroup = 'system:bootstrappers:slipway:pools';
const bundleConfigMap = 'slipway-pool-bundle';

export const poolCredentialLabel = 'slipway/pool-credential';

export const poolCredential: Asset<string> = {
  path: 'boot/pool-credential',
  madeFrom: () => null,
  make: () => `${newToken()}\n`,
  read: (text) => text.trim(),
};

export async function poolConfig(pool: string, assets: Assets): Promise<JsonObject> {
  const { address, port } = assets.inputs.topology.api;
  const [caPem, token] = await Promise.all([trusted(assets, clusterCa), assets.get(poolCredential)]);
  const script = `${bootFolder}/pool-boot.sh`;
  const digestUrl = `${apiUrl({ address, port })}/api/v1/namespaces/${namespace}/configmaps/${bundleConfigMap}`;
  const bundleUrl = servedBundleUrl(address);
  const variables = { BUNDLE_URL: bundleUrl, BUNDLE_PLACE: bundleUrl, no_proxy: address };
  return cloudConfig({
    users: [],
    units: [bootUnit(script, planPath, digestUrl, firstBootPath)],
    files: [
      { path: script, content: await readResource('pool-boot.sh'), mode: 0o644 },
      ...(await bootFiles({ role: 'instance', pool, api: { address, port }, caPem, token }, variables)),
    ],
  });
}

export async function poolCredentialObject(assets: Assets): Promise<JsonObject> {
  const fields = { description: 'In the user data of self-scaling pools', 'auth-extra-groups': poolsGroup };
  return tokenSecret(await assets.get(poolCredential), fields, { [poolCredentialLabel]: 'true' });
}

/** What such a machine reads. The digest of the control planes' bundle lets it begin, and so comes last. */
export async function poolAdmission(assets: Assets, bundleSha256: string): Promise<JsonObject[]> {
  const reading = (resource: string, ...resourceNames: string[]): JsonObject => ({
    apiGroups: [''],
    resources: [resource],
    resourceNames,
    verbs: ['get'],
  });
  return [
    nodeSettingsObject(assets.inputs),
    ...roleFor('slipway:pools', { kind: 'Group', name: poolsGroup }, [
      reading('secrets', nodeSettingsSecret, tokenSecretName(poolTokenId)),
      reading('configmaps', bundleConfigMap),
    ]),
    await poolCredentialObject(assets),
    configMap(bundleConfigMap, { sha256: bundleSha256 }),
  ];
}

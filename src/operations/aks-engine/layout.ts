// aks-engine's output folder, whoever wrote it.
import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { exists, readIfPresent } from '../../base/files.ts';

export const outputEntries = {
  model: 'apimodel.json',
  template: 'azuredeploy.json',
  parameters: 'azuredeploy.parameters.json',
  kubeconfigs: 'kubeconfig',
} as const;

export function kubeconfigIn(location: string): string {
  return `${outputEntries.kubeconfigs}/kubeconfig.${location}.json`;
}

export function sshKeyOf(user: string): string {
  return `${user}_rsa`;
}

/** aks-engine writes the keys into the model, and slipway never does. */
export function isDeployed(modelText: string): boolean {
  return /"kubeConfigPrivateKey":\s*"[^"]/i.test(modelText);
}

/** For a folder that holds no cluster of slipway's. A model alone may be somebody's input, unless it has been given keys. */
export async function holdsForeignCluster(dir: string): Promise<boolean> {
  const model = await readIfPresent(join(dir, outputEntries.model));
  if (model === undefined) return false;
  const others = [outputEntries.template, outputEntries.kubeconfigs].map((entry) => exists(join(dir, entry)));
  return isDeployed(model) || (await Promise.all(others)).includes(true);
}

export function notOurs(dir: string): SlipwayError {
  return new SlipwayError(
    'made-by-aks-engine',
    `aks-engine made the cluster in ${dir}, and slipway changes neither such a cluster nor its folder.`,
    {
      kind: 'usage',
      hint: [
        '"slipway status", "check", "gather" and "doctor" take it with --dir, and "slipway aks-engine get-logs" works on it.',
        'To move, deploy a new cluster to another folder, with another dnsPrefix: see docs/aks-engine.md.',
      ].join('\n'),
    },
  );
}

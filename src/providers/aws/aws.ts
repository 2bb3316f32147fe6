import { cloudSecretName } from '../../spec/cloud-integration.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { cloudProvider } from '../cloud/provider.ts';
import type { ClusterOnHost, Provider } from '../provider.ts';
import { selfBootingProvider } from '../self-booting.ts';

export function awsProvider(cluster: ClusterOnHost): Provider {
  const { id, spec } = cluster;
  if (spec && machineOrigin(spec) !== 'cloud') return selfBootingProvider(cluster);
  const provider = cloudProvider(cluster, async (known) =>
    (await import('./platform.ts')).openPlatform(cluster, known),
  );
  if (!spec) return provider;
  const files = async (): Promise<Record<string, string>> =>
    (await import('../../spec/aws-integration.ts')).awsSecretFiles(spec, id);
  return { ...provider, cloudSecret: { name: cloudSecretName, files } };
}

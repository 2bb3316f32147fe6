import { cloudSecretName } from '../../spec/cloud-integration.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { cloudProvider } from '../cloud/provider.ts';
import type { ClusterOnHost, Provider } from '../provider.ts';
import { selfBootingProvider } from '../self-booting.ts';

export function gcpProvider(cluster: ClusterOnHost): Provider {
  const { id, spec } = cluster;
  if (!spec || machineOrigin(spec) !== 'cloud') return selfBootingProvider(cluster);
  return {
    ...cloudProvider(cluster, async () => (await import('./description.ts')).openPlatform(cluster, spec)),
    cloudSecret: { name: cloudSecretName, files: async () => (await import('./place.ts')).secretFiles(id, spec) },
  };
}

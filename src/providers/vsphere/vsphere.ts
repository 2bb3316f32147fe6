import { cloudSecretName } from '../../spec/cloud-integration.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { cloudProvider } from '../cloud/provider.ts';
import type { ClusterOnHost, Provider } from '../provider.ts';
import { selfBootingProvider } from '../self-booting.ts';

export function vsphereProvider(cluster: ClusterOnHost): Provider {
  const { spec } = cluster;
  if (!spec || machineOrigin(spec) !== 'cloud') return selfBootingProvider(cluster);
  return {
    ...cloudProvider(cluster, async () => (await import('./description.ts')).openPlatform(cluster, spec)),
    cloudSecret: {
      name: cloudSecretName,
      files: async (current, task) => (await import('./secret.ts')).secretFiles(cluster, spec, current, task),
    },
  };
}

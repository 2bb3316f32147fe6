import { machineOrigin } from '../../spec/providers.ts';
import { cloudProvider } from '../cloud/provider.ts';
import type { ClusterOnHost, Provider } from '../provider.ts';
import { selfBootingProvider } from '../self-booting/self-booting.ts';

export function azureProvider(cluster: ClusterOnHost): Provider {
  // An install-config's machines are the user's to boot.
  if (cluster.spec && machineOrigin(cluster.spec) !== 'cloud') return selfBootingProvider(cluster);
  return cloudProvider(cluster, async (spec) => (await import('./platform.ts')).openPlatform(cluster, spec));
}

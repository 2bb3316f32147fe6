import { machineOrigin } from '../../spec/providers.ts';
import { cloudProvider } from '../cloud/provider.ts';
import type { ClusterOnHost, Provider } from '../provider.ts';
import { selfBootingProvider } from '../self-booting.ts';

export function baremetalProvider(cluster: ClusterOnHost): Provider {
  const { spec } = cluster;
  if (!spec || machineOrigin(spec) !== 'cloud') return selfBootingProvider(cluster);
  return cloudProvider(cluster, async (known) => (await import('./platform.ts')).openPlatform(cluster, known));
}

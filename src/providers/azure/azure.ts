import type { Task } from '../../base/events.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { cloudProvider } from '../cloud/provider.ts';
import type { ClusterOnHost, Provider } from '../provider.ts';
import { selfBootingProvider } from '../self-booting.ts';
import { AzureAccess } from './access.ts';
import type { Cloud } from './cloud/connect.ts';
import { azureDataDisks } from './integration/data-disks.ts';
import { azureSecret } from './integration/secret.ts';

export function azureProvider(cluster: ClusterOnHost): Provider {
  const { id: owner, spec, settings } = cluster;
  // An install-config's machines are the user's to boot.
  if (spec && machineOrigin(spec) !== 'cloud') return selfBootingProvider(cluster);
  const provider = cloudProvider(cluster, async (known) =>
    (await import('./platform.ts')).openPlatform(cluster, known),
  );
  if (!spec) return provider;
  const signedIn = async (task: Task): Promise<Cloud & { location: string | undefined }> => {
    const access = await AzureAccess.open(cluster, spec);
    return { ...(await access.cloud(task)), location: access.azure.location };
  };
  return {
    ...provider,
    cloudSecret: azureSecret({ owner, spec, env: settings.env }, signedIn),
    dataDisks: azureDataDisks((_, task) => signedIn(task)),
  };
}

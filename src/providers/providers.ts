import { SlipwayError } from '../base/errors.ts';
import type { Settings } from '../base/settings.ts';
import { localProviders, type ProviderChoice, type ProviderName, providerNameOf } from '../spec/providers.ts';
import { awsProvider } from './aws/aws.ts';
import { azureProvider } from './azure/azure.ts';
import { baremetalProvider } from './baremetal/baremetal.ts';
import { EngineClient } from './container/client.ts';
import { ContainerProvider } from './container/container.ts';
import { docker } from './container/docker.ts';
import { podman } from './container/podman.ts';
import { EmbeddedProvider } from './embedded/embedded.ts';
import { type Engine, type EngineName, engineNames } from './engine.ts';
import { gcpProvider } from './gcp/gcp.ts';
import type { ClusterOnHost, Provider } from './provider.ts';
import { selfBootingProvider } from './self-booting.ts';
import { sshProvider } from './ssh/ssh.ts';
import { vsphereProvider } from './vsphere/vsphere.ts';

export { dataDisksOfModel } from './azure/integration/aks-engine.ts';
export { sshMachine } from './ssh/connection.ts';

export const providers: Record<ProviderName, (cluster: ClusterOnHost) => Provider> = {
  embedded: (cluster) =>
    new EmbeddedProvider(cluster.id, cluster.folder, cluster.settings, cluster.kernelAccess, cluster.spec),
  docker: (cluster) => new ContainerProvider(clientsOf(cluster.settings).docker, cluster),
  podman: (cluster) => new ContainerProvider(clientsOf(cluster.settings).podman, cluster),
  ssh: sshProvider,
  none: selfBootingProvider,
  baremetal: (cluster) => baremetalProvider(cluster),
  // Merely to name one here would have the command line evaluate its module.
  aws: (cluster) => awsProvider(cluster),
  azure: (cluster) => azureProvider(cluster),
  gcp: (cluster) => gcpProvider(cluster),
  vsphere: (cluster) => vsphereProvider(cluster),
};

/** An engine is slow to describe itself, so one operation asks it once. */
const clients = new WeakMap<Settings, Record<EngineName, EngineClient>>();

function clientsOf(settings: Settings): Record<EngineName, EngineClient> {
  const known = clients.get(settings) ?? {
    docker: new EngineClient(docker, settings.env),
    podman: new EngineClient(podman, settings.env),
  };
  clients.set(settings, known);
  return known;
}

/** The engine, if it is installed and answers. */
export function answeringEngine(name: EngineName, settings: Settings): Promise<Engine | undefined> {
  const client = clientsOf(settings)[name];
  return client.info().then(
    () => client,
    () => undefined,
  );
}

/** What `auto` means here: SLIPWAY_PROVIDER, else the first engine that answers, else `embedded`. */
export async function chooseProvider(choice: ProviderChoice, settings: Settings): Promise<ProviderName> {
  const named = providerNameOf(choice);
  if (named !== 'auto') return named;
  const wanted = settings.env.SLIPWAY_PROVIDER || named;
  const known = localProviders.find((name) => name === wanted);
  if (known) return known;
  if (wanted !== 'auto') {
    const message = `SLIPWAY_PROVIDER is "${wanted}", which is none of ${localProviders.join(', ')}.`;
    throw new SlipwayError('unknown-provider', message, { kind: 'usage' });
  }
  for (const name of engineNames) if (await answeringEngine(name, settings)) return name;
  return 'embedded';
}

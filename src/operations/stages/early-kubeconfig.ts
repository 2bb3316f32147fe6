import { type AddressInfo, createServer } from 'node:net';
import { hasCloudBalancer } from '../../assets/cloud-balancer.ts';
import type { Assets } from '../../assets/graph.ts';
import { adminClient, clusterCa, superAdminClient } from '../../assets/pki.ts';
import { apiUrl, publicApiUrl } from '../../assets/topology.ts';
import { trusted } from '../../assets/trust.ts';
import type { Emit } from '../../base/events.ts';
import { type KubeconfigEntry, kubeconfigText } from '../../kube/kubeconfig.ts';
import { reachedAt } from '../../spec/addresses.ts';
import { nodesOf } from '../../spec/nodes.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterRecord } from '../record.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { updateKubeconfig } from './auth-folder.ts';

/** Where a staged cluster's API will be, if that can be known. Where any port will do, one is chosen now. */
export async function plannedServer(record: ClusterRecord): Promise<string | undefined> {
  const { spec } = record;
  const { address, port, endpoint, virtualAddress } = spec.networking.apiServer;
  if (machineOrigin(spec) === 'local')
    return apiUrl({ address: reachedAt(address), port: port || plannedPort(record) || (await freePort()) });
  if (spec.addresses && hasCloudBalancer(spec))
    return (spec.addresses.public ? spec.addresses.public.name : spec.addresses.api) && publicApiUrl(spec);
  const [first] = nodesOf(spec);
  const own = first && (first.host?.address ?? spec.addresses?.nodes[first.name]);
  return (endpoint ?? virtualAddress ?? own) ? publicApiUrl(spec) : undefined;
}

/** 0 if there is none. */
export function plannedPort({ server }: ClusterRecord): number {
  return server ? Number(new URL(server).port) : 0;
}

function freePort(): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = createServer().on('error', reject);
    server.listen(0, '127.0.0.1', () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => resolve(port));
    });
  });
}

/** Makes the keys with which the user and slipway will reach the API, and gives the user theirs. */
export async function writeKubeconfig(
  cluster: StoredCluster,
  assets: Assets,
  emit: Emit,
): Promise<KubeconfigEntry | undefined> {
  const [caPem, admin] = await Promise.all([
    trusted(assets, clusterCa),
    assets.get(adminClient),
    assets.get(superAdminClient),
  ]);
  const { server } = cluster.record;
  const entry = server ? { name: cluster.contextName, server, caPem, ...admin } : undefined;
  await updateKubeconfig(cluster.folder, entry ? kubeconfigText(entry) : '', emit);
  return entry;
}

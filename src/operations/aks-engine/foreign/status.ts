import { X509Certificate } from 'node:crypto';
import { messageOf } from '../../../base/errors.ts';
import { isReady, textAt } from '../../../kube/objects.ts';
import { fieldAt } from '../../../spec/assignments.ts';
import type { ClusterStatus } from '../../api.ts';
import { apiFaults } from '../../api-faults.ts';
import type { Expiry } from '../../certificates/api.ts';
import { expiresSoon } from '../../certificates/expiry.ts';
import { isReporting } from '../../status.ts';
import { outputEntries } from '../layout.ts';
import { propertyText } from '../model-file.ts';
import type { ForeignCluster, ForeignNode } from './cluster.ts';

/** From its API alone. */
export async function foreignStatus(cluster: ForeignCluster): Promise<ClusterStatus> {
  const { name, dir, model, connection } = cluster;
  const faults: string[] = [];
  const seen = await cluster.nodes(AbortSignal.timeout(15_000)).catch((error: unknown) => {
    faults.push(`The API could not be asked: ${messageOf(error)}`);
  });
  const nodes = (seen ?? []).map(({ name, role, pool, address, object }) => ({
    ...{ name, role, pool, address },
    running: isReporting(object),
    ready: isReady(object),
    kubelet: textAt(object, 'status', 'nodeInfo', 'kubeletVersion').replace(/^v/, ''),
  }));
  faults.push(...nodes.filter(({ ready }) => !ready).map((node) => `${node.name} is not Ready.`));
  if (seen) faults.push(...missingMasters(cluster, seen), ...(await apiFaults(() => cluster.connect(), '')));

  const certificates = earliestExpiry(cluster);
  const expiry = `${certificates?.file} ${certificates?.expired ? 'expired' : 'expires'} at ${certificates?.expiresAt}.`;
  if (certificates?.expired) faults.unshift(expiry);
  const isDue = certificates && expiresSoon(certificates);
  return {
    name,
    state: seen ? (nodes.every(({ running }) => running) ? 'running' : 'degraded') : 'unreachable',
    provider: 'aks-engine',
    kubernetes: nodes[0]?.kubelet ?? propertyText(model, 'orchestratorProfile', 'orchestratorVersion'),
    nodeCount: nodes.length,
    dir,
    healthy: faults.length === 0,
    faults,
    warnings: isDue ? [expiry] : [],
    certificates,
    rotation: null,
    upgrade: null,
    behind: [],
    server: connection.server,
    ports: [],
    nodes,
  };
}

/** Pools are not counted, as an autoscaler changes them and leaves the model as it is. */
function missingMasters({ model }: ForeignCluster, nodes: ForeignNode[]): string[] {
  const wanted = Number(fieldAt(model, 'properties', 'masterProfile', 'count'));
  const { length } = nodes.filter(({ role }) => role === 'control-plane');
  return length < wanted ? [`Only ${length} of the API model's ${wanted} masters have joined.`] : [];
}

function earliestExpiry({ model }: ForeignCluster): Expiry | null {
  const fields = ['ca', 'apiServer', 'client', 'kubeConfig', 'etcdServer', 'etcdClient'].map(
    (of) => `${of}Certificate`,
  );
  const expiries = fields.flatMap((field) => {
    try {
      const end = new Date(new X509Certificate(propertyText(model, 'certificateProfile', field)).validTo);
      const file = `${field} in ${outputEntries.model}`;
      return { file, isAuthority: field === 'caCertificate', expiresAt: end.toISOString(), expired: end < new Date() };
    } catch {
      // It is absent, or in a key vault.
      return [];
    }
  });
  return expiries.sort((a, b) => a.expiresAt.localeCompare(b.expiresAt))[0] ?? null;
}

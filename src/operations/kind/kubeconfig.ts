import { isIPv6 } from 'node:net';
import * as z from 'zod';
import { apiPort } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import { readIfPresent } from '../../base/files.ts';
import { run } from '../../base/process.ts';
import type { Settings } from '../../base/settings.ts';
import { fromYaml } from '../../base/yaml.ts';
import { type KubeconfigEntry, kubeconfigText } from '../../kube/kubeconfig.ts';
import { mergeKubeconfig } from '../../kube/user-kubeconfig.ts';
import { balancerRole, findCluster, type KindCluster, runningMachine } from './clusters.ts';

const pem = z.string().transform((data) => Buffer.from(data, 'base64').toString());
const adminConfig = z.object({
  clusters: z.tuple([z.object({ cluster: z.object({ server: z.string(), 'certificate-authority-data': pem }) })]),
  users: z.tuple([z.object({ user: z.object({ 'client-certificate-data': pem, 'client-key-data': pem }) })]),
});

export interface KubeconfigRequest {
  name: string;
  /** For a container on the nodes' network. */
  internal?: boolean | undefined;
}

export async function getKubeconfig(request: KubeconfigRequest, settings: Settings): Promise<string> {
  return kubeconfigText(await entryFor(request, settings));
}

export async function exportKubeconfig(
  request: KubeconfigRequest & { kubeconfig?: string | undefined },
  settings: Settings,
): Promise<void> {
  await mergeKubeconfig(await entryFor(request, settings), { path: request.kubeconfig, env: settings.env });
}

/** From our folder, else from a control plane. Only in the first case does `server` lead to the API from the host. */
export async function adminEntry(cluster: KindCluster): Promise<KubeconfigEntry> {
  const kept = cluster.stored && (await readIfPresent(cluster.stored.folder.kubeconfig));
  const text = kept ?? (await readFromNode(cluster));
  const parsed = adminConfig.safeParse(parseIfYaml(text));
  if (!parsed.success)
    throw new SlipwayError('invalid-kubeconfig', `cluster "${cluster.name}" has no usable kubeconfig`);
  const [{ cluster: api }] = parsed.data.clusters;
  const [{ user }] = parsed.data.users;
  return {
    name: `kind-${cluster.name}`,
    server: api.server,
    caPem: api['certificate-authority-data'],
    certPem: user['client-certificate-data'],
    keyPem: user['client-key-data'],
  };
}

async function entryFor({ name, internal }: KubeconfigRequest, settings: Settings): Promise<KubeconfigEntry> {
  const cluster = await findCluster(name, settings);
  const withRole = (role: string) => cluster?.nodes.find((node) => node.role === role);
  const front = withRole(balancerRole) ?? withRole('control-plane');
  if (!cluster || !front) {
    throw new SlipwayError(
      'cluster-not-found',
      `could not locate any control plane nodes for cluster named '${name}'`,
      {
        hint: 'Choose another cluster with --name.',
      },
    );
  }
  const entry = await adminEntry(cluster);
  if (internal) return { ...entry, server: `https://${front.name}:${apiPort}` };
  const known = cluster.stored?.record.server;
  if (known || !cluster.engine || !front.container) return { ...entry, server: known ?? entry.server };
  const { address, port } = await cluster.engine.hostEndpoint(front.container, apiPort);
  const host = ['0.0.0.0', '::'].includes(address) ? 'localhost' : isIPv6(address) ? `[${address}]` : address;
  return { ...entry, server: `https://${host}:${port}` };
}

async function readFromNode(cluster: KindCluster): Promise<string> {
  const controlPlanes = cluster.nodes.filter(({ role }) => role === 'control-plane');
  const node = controlPlanes.find(({ running }) => running) ?? controlPlanes[0];
  if (!node) return '';
  const { wrap, env } = await runningMachine(cluster, node);
  return run(wrap(['cat', '/etc/kubernetes/admin.conf']), { env, purpose: `read the kubeconfig of ${node.name}` });
}

/** The parser's complaint would quote the key. */
function parseIfYaml(text: string): unknown {
  try {
    return fromYaml(text);
  } catch {
    return undefined;
  }
}

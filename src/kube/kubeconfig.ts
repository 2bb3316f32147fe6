import { toYaml } from '../base/yaml.ts';

/** One way into a cluster. `name` names the cluster, the user and the context alike. */
export interface KubeconfigEntry {
  name: string;
  server: string;
  caPem: string;
  certPem: string;
  keyPem: string;
}

/** A whole kubeconfig that needs no other file. It holds the private key. */
export function kubeconfigText({ certPem, keyPem, ...cluster }: KubeconfigEntry): string {
  return kubeconfigFor(cluster, { 'client-certificate-data': base64(certPem), 'client-key-data': base64(keyPem) });
}

/** A kubeconfig of one cluster, for a user who signs in as `user` says. */
export function kubeconfigFor(
  { name, server, caPem }: Pick<KubeconfigEntry, 'name' | 'server' | 'caPem'>,
  user: Record<string, string>,
): string {
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(caPem) } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

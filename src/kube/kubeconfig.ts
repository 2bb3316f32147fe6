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
export function kubeconfigText({ name, server, caPem, certPem, keyPem }: KubeconfigEntry): string {
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(caPem) } }],
    users: [{ name, user: { 'client-certificate-data': base64(certPem), 'client-key-data': base64(keyPem) } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const foreignSecret = 'Zq8~foreign.principal-Secret41';

/** A folder as aks-engine leaves it, for an old version with retired settings, whose kubeconfig leads to `server`. */
export function writeForeignOutput(dir, { server, caPem, certPem, keyPem }, properties = {}) {
  const model = {
    apiVersion: 'vlabs',
    location: 'local',
    properties: {
      orchestratorProfile: {
        orchestratorType: 'Kubernetes',
        orchestratorVersion: '1.17.11',
        kubernetesConfig: { containerRuntime: 'docker', kubeletConfig: { '--network-plugin': 'kubenet' } },
      },
      masterProfile: { count: 1, dnsPrefix: 'legacy', vmSize: 'Standard_D2_v2', distro: 'aks-ubuntu-16.04' },
      agentPoolProfiles: [{ name: 'linuxpool', count: 1, vmSize: 'Standard_D2_v2' }],
      linuxProfile: { adminUsername: 'azureuser' },
      servicePrincipalProfile: { clientId: '0a0a0a0a-1111-2222-3333-444444444444', secret: foreignSecret },
      certificateProfile: { caCertificate: caPem, kubeConfigCertificate: certPem, kubeConfigPrivateKey: keyPem },
      ...properties,
    },
  };
  const [ca, cert, key] = [caPem, certPem, keyPem].map((pem) => Buffer.from(pem).toString('base64'));
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'legacy',
    clusters: [{ name: 'legacy', cluster: { server, 'certificate-authority-data': ca } }],
    contexts: [{ name: 'legacy', context: { cluster: 'legacy', user: 'legacy-admin' } }],
    users: [{ name: 'legacy-admin', user: { 'client-certificate-data': cert, 'client-key-data': key } }],
  };
  const files = {
    'apimodel.json': JSON.stringify(model, null, 2),
    'azuredeploy.json': '{"resources": []}',
    'azuredeploy.parameters.json': '{"parameters": {}}',
    'kubeconfig/kubeconfig.local.json': JSON.stringify(kubeconfig, null, 4),
    'ca.crt': caPem,
    'kubectlClient.crt': certPem,
    'kubectlClient.key': keyPem,
  };
  mkdirSync(join(dir, 'kubeconfig'), { recursive: true, mode: 0o700 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text, { mode: 0o600 });
  return { dir, model: join(dir, 'apimodel.json'), kubeconfig: join(dir, 'kubeconfig/kubeconfig.local.json') };
}

/** Equal for as long as nothing in the folder is written, added or removed, even for a moment. */
export function fingerprintOf(dir) {
  return ['.', ...readdirSync(dir, { recursive: true }).sort()].map((name) => {
    const status = statSync(join(dir, name));
    const content = status.isFile() ? readFileSync(join(dir, name)) : '';
    return `${name} ${status.mtimeMs} ${createHash('sha256').update(content).digest('hex')}`;
  });
}

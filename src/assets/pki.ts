import { createPrivateKey, createPublicKey, generateKeyPair, X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';
import { SlipwayError } from '../base/errors.ts';
import type { Asset, AssetInputs } from './graph.ts';
import { certificateNamesIn, clusterConfiguration } from './kubeadm.ts';
import { addressesOf, type PlacedNode } from './topology.ts';
import type { CertificateRequest, KeyPair } from './x509.ts';

export const damagedKeyHint =
  'Restore it from a backup. Unless it is an authority\'s, you can remove it instead, and "slipway rotate-certs" makes another.';

/** A certificate and its key share one file, so that neither can exist without the other. */
export function readKeyPair(text: string, file: string): KeyPair {
  const block = (label: string): string => {
    const found = new RegExp(`-----BEGIN ${label}-----[^-]+-----END ${label}-----`).exec(text);
    if (!found)
      throw new SlipwayError('damaged-file', `${file} holds no ${label.toLowerCase()}.`, { hint: damagedKeyHint });
    return `${found[0]}\n`;
  };
  return { certPem: block('CERTIFICATE'), keyPem: block('PRIVATE KEY') };
}

export function expiryOf({ certPem }: KeyPair, file: string): number {
  try {
    return Date.parse(new X509Certificate(certPem).validTo);
  } catch (cause) {
    throw new SlipwayError('damaged-file', `The certificate in ${file} cannot be read.`, {
      hint: damagedKeyHint,
      cause,
    });
  }
}

export interface Authority extends Asset<KeyPair> {
  commonName: string;
}

function authority(name: string, commonName: string, takesUsers = false): Authority {
  return {
    commonName,
    path: `pki/${name}.pem`,
    lasting: true,
    read: readKeyPair,
    async make({ spec }, assets): Promise<string> {
      const given = takesUsers ? spec.certificateAuthority : undefined;
      if (given) {
        const key = createPrivateKey(given.privateKey).export({ type: 'pkcs8', format: 'pem' });
        return `${new X509Certificate(given.certificate)}${key}`;
      }
      const { certPem, keyPem } = await assets.certificates.make({ authority: commonName });
      return certPem + keyPem;
    },
  };
}

function certificate(
  path: string,
  issuer: Asset<KeyPair>,
  request: (inputs: AssetInputs) => CertificateRequest,
): Asset<KeyPair> {
  return {
    path: `${path}.pem`,
    read: readKeyPair,
    madeFrom: async (inputs, assets) => [request(inputs), (await assets.get(issuer)).certPem],
    expiresAt: expiryOf,
    async make(inputs, assets): Promise<string> {
      const { certPem, keyPem } = await assets.certificates.make({
        request: request(inputs),
        issuer: await assets.get(issuer),
      });
      return certPem + keyPem;
    },
  };
}

function client(path: string, issuer: Asset<KeyPair>, commonName: string, organization?: string): Asset<KeyPair> {
  return certificate(path, issuer, () => ({ commonName, organization, usages: ['client'] }));
}

export const clusterCa = authority('ca', 'kubernetes', true);
export const frontProxyCa = authority('front-proxy-ca', 'front-proxy-ca');
export const etcdCa = authority('etcd-ca', 'etcd-ca');
export const authorities = [clusterCa, frontProxyCa, etcdCa];

export const adminGroup = 'kubeadm:cluster-admins';
/** The user's. Its rights come from a binding, so they can be taken away. */
export const adminClient = client('pki/admin', clusterCa, 'kubernetes-admin', adminGroup);
/** slipway's own, which needs no binding to exist. */
export const superAdminClient = client('pki/super-admin', clusterCa, 'kubernetes-super-admin', 'system:masters');

/** RSA, as some who verify service account tokens know only RS256. */
export const serviceAccountKey: Asset<{ keyPem: string; publicPem: string }> = {
  path: 'pki/service-account.pem',
  lasting: true,
  read: (keyPem) => ({ keyPem, publicPem: createPublicKey(keyPem).export({ type: 'spki', format: 'pem' }).toString() }),
  async make(): Promise<string> {
    const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
    return privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
  },
};

export function kubeletCertificates(node: PlacedNode): Record<'client' | 'server', Asset<KeyPair>> {
  const identity = { commonName: `system:node:${node.name}`, organization: 'system:nodes' };
  const folder = `nodes/${node.name}/pki`;
  return {
    client: certificate(`${folder}/kubelet-client`, clusterCa, () => ({ ...identity, usages: ['client'] })),
    server: certificate(`${folder}/kubelet`, clusterCa, () => ({
      ...identity,
      usages: ['server'],
      names: [node.name, ...addressesOf(node)],
    })),
  };
}

export function componentClient(node: PlacedNode, component: 'controller-manager' | 'scheduler'): Asset<KeyPair> {
  return client(`nodes/${node.name}/pki/${component}`, clusterCa, `system:kube-${component}`);
}

function ownNames(node: PlacedNode): string[] {
  return [node.name, ...addressesOf(node), 'localhost', '127.0.0.1', '::1'];
}

export function loopbackCertificate(node: PlacedNode): Asset<KeyPair> {
  return certificate(`nodes/${node.name}/pki/loopback`, clusterCa, () => ({
    commonName: node.name,
    usages: ['server'],
    names: ownNames(node),
  }));
}

/** By their names under /etc/kubernetes/pki, as kubeadm would make them. */
export function controlPlaneCertificates(node: PlacedNode): Record<string, Asset<KeyPair>> {
  const path = (name: string): string => `nodes/${node.name}/pki/${name}`;
  const etcdMember = (name: string, field: string): Asset<KeyPair> =>
    certificate(path(`etcd-${name}`), etcdCa, (inputs) => ({
      commonName: node.name,
      usages: ['server', 'client'],
      names: [...ownNames(node), ...certificateNamesIn(clusterConfiguration(inputs), ['etcd', 'local', field])],
    }));
  return {
    ca: clusterCa,
    'front-proxy-ca': frontProxyCa,
    'etcd/ca': etcdCa,
    apiserver: certificate(path('apiserver'), clusterCa, (inputs) => ({
      commonName: 'kube-apiserver',
      usages: ['server'],
      names: apiServerNames(node, inputs),
    })),
    'apiserver-kubelet-client': client(
      path('apiserver-kubelet-client'),
      clusterCa,
      'kube-apiserver-kubelet-client',
      adminGroup,
    ),
    'apiserver-etcd-client': client(path('apiserver-etcd-client'), etcdCa, 'kube-apiserver-etcd-client'),
    'front-proxy-client': client(path('front-proxy-client'), frontProxyCa, 'front-proxy-client'),
    'etcd/server': etcdMember('server', 'serverCertSANs'),
    'etcd/peer': etcdMember('peer', 'peerCertSANs'),
    'etcd/healthcheck-client': client(path('etcd-healthcheck-client'), etcdCa, 'kube-etcd-healthcheck-client'),
  };
}

function apiServerNames(node: PlacedNode, inputs: AssetInputs): string[] {
  const { api, apiServiceAddress } = inputs.topology;
  const service = 'kubernetes.default.svc';
  return [
    ...[node.name, ...addressesOf(node), api.name, ...addressesOf(api), apiServiceAddress],
    ...['kubernetes', 'kubernetes.default', service, `${service}.${inputs.spec.networking.dnsDomain}`],
    ...certificateNamesIn(clusterConfiguration(inputs), ['apiServer', 'certSANs']),
  ];
}

import { dnsRelayConfig, needsDnsRelay } from '../assets/dns-relay.ts';
import type { Asset, Assets } from '../assets/graph.ts';
import { balancerCaPath, haproxyConfig } from '../assets/haproxy.ts';
import { kubeadmConfig, loopbackCertificatePath, staticPodPatchesFolder } from '../assets/kubeadm.ts';
import { kubeletConfig, kubeletPkiFolder } from '../assets/kubelet.ts';
import * as pki from '../assets/pki.ts';
import { apiUrl, type PlacedNode } from '../assets/topology.ts';
import { bridgeOf, trusted } from '../assets/trust.ts';
import type { KeyPair } from '../assets/x509.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import { kubeconfigFor, kubeconfigText } from '../kube/kubeconfig.ts';
import { programsFolder } from '../release/layout.ts';
import { covers } from '../spec/node-paths.ts';
import { readable, secret } from './entries.ts';
import { kubeletConfigPath, kubeletService } from './kubelet-service.ts';
import { scriptEntry, scriptsFolder } from './scripts.ts';
import { staticPodPatches } from './static-pod-patches.ts';
import { serviceUnit } from './units.ts';

const home = '/etc/kubernetes';
const rootKubeconfig = '/root/.kube/config';
/** The kubelet renews its certificate by moving this link. */
const currentKubeletClient = `${kubeletPkiFolder}/kubelet-client-current.pem`;
export const signerPatchPath = `${staticPodPatchesFolder}/kube-controller-manager-signer+json.json`;

/** A node's part of Kubernetes, where kubeadm would have put it. */
export async function nodeFiles(assets: Assets, node: PlacedNode): Promise<ArchiveEntry[]> {
  const parts = await Promise.all([
    kubeletCredentials(assets, node),
    kubeletSettings(assets, node),
    node.role === 'control-plane' ? controlPlaneFiles(assets, node) : [],
  ]);
  return parts.flat();
}

/** All that the static pods are rendered from, and read. */
export async function controlPlaneFiles(assets: Assets, node: PlacedNode): Promise<ArchiveEntry[]> {
  return (await Promise.all([controlPlaneKeys(assets, node), controlPlaneConfigs(assets, node)])).flat();
}

export async function balancerFiles(assets: Assets): Promise<ArchiveEntry[]> {
  const config = '/etc/haproxy/haproxy.cfg';
  const addresses = assets.inputs.topology.controlPlanes.map(({ address }) => address);
  return [
    readable(config, await assets.get(haproxyConfig)),
    readable(balancerCaPath, await trusted(assets, pki.clusterCa)),
    await scriptEntry('balancer-boot.sh'),
    // With a master process, a reload loses no connection.
    serviceUnit('haproxy', {
      command: ['/usr/sbin/haproxy', '-W', '-db', '-f', config],
      settings: [
        `ExecStartPre=-/bin/bash ${scriptsFolder}/balancer-boot.sh ${addresses.join(' ')}`,
        'ExecReload=/bin/sh -c "kill -USR2 $MAINPID"',
      ],
    }),
  ];
}

async function dnsRelayFiles(assets: Assets): Promise<ArchiveEntry[]> {
  const config = `${home}/slipway/dns-relay.conf`;
  const coreDns = `${programsFolder(assets.inputs.versions.kubernetes)}/bin/coredns`;
  return [
    readable(config, await assets.get(dnsRelayConfig)),
    serviceUnit('dns-relay', { command: [coreDns, '-conf', config] }),
    { path: '/etc/systemd/system/kubelet.service.wants/dns-relay.service', linkTo: '../dns-relay.service' },
  ];
}

/** The kubelet's unit and configs, and those of the services that start with it. */
export async function kubeletSettings(assets: Assets, node: PlacedNode): Promise<ArchiveEntry[]> {
  const [trust, config] = await Promise.all([kubeletTrust(assets), assets.get(kubeletConfig(node))]);
  return [
    ...trust,
    readable(kubeletConfigPath, config),
    ...kubeletService(assets.inputs, node),
    ...(node.role === 'control-plane' && needsDnsRelay(assets.inputs) ? await dnsRelayFiles(assets) : []),
  ];
}

export async function kubeletKeys(assets: Assets, node: PlacedNode): Promise<ArchiveEntry[]> {
  return (await Promise.all([kubeletTrust(assets), kubeletCredentials(assets, node)])).flat();
}

async function kubeletTrust(assets: Assets): Promise<ArchiveEntry[]> {
  const caPem = await trusted(assets, pki.clusterCa);
  const kubeconfig = kubeconfigFor(
    { name: 'default', server: apiUrl(assets.inputs.topology.api), caPem },
    { 'client-certificate': currentKubeletClient, 'client-key': currentKubeletClient },
  );
  return [readable(`${home}/pki/ca.crt`, caPem), secret(`${home}/kubelet.conf`, kubeconfig)];
}

async function kubeletCredentials(assets: Assets, node: PlacedNode): Promise<ArchiveEntry[]> {
  const certificates = pki.kubeletCertificates(node);
  const [bridge, client, server] = await Promise.all([
    bridgeOf(assets, pki.clusterCa),
    assets.get(certificates.client),
    assets.get(certificates.server),
  ]);
  return [
    secret(`${kubeletPkiFolder}/kubelet-client-first.pem`, client.certPem + client.keyPem),
    { path: currentKubeletClient, linkTo: 'kubelet-client-first.pem' },
    readable(`${kubeletPkiFolder}/kubelet.crt`, server.certPem + bridge),
    secret(`${kubeletPkiFolder}/kubelet.key`, server.keyPem),
  ];
}

async function controlPlaneKeys(assets: Assets, node: PlacedNode): Promise<ArchiveEntry[]> {
  const pairs = Object.entries(pki.controlPlaneCertificates(node)).map(async ([name, asset]) => {
    const { certPem, keyPem } = await assets.get(asset);
    const bridge = name === 'apiserver' ? await bridgeOf(assets, pki.clusterCa) : '';
    const certificates = asset.lasting ? await trusted(assets, asset) : certPem + bridge;
    return [readable(`${home}/pki/${name}.crt`, certificates), secret(`${home}/pki/${name}.key`, keyPem)];
  });
  const [signing, ...files] = await Promise.all([assets.get(pki.serviceAccountKey), signerFiles(assets), ...pairs]);
  return [
    ...files.flat(),
    secret(`${home}/pki/sa.key`, signing.keyPem),
    readable(`${home}/pki/sa.pub`, signing.publicPem),
  ];
}

/** The controller manager signs only from a file with one certificate, and ca.crt has two while the CA is replaced. */
async function signerFiles(assets: Assets): Promise<ArchiveEntry[]> {
  const [{ certPem }, all] = await Promise.all([assets.get(pki.clusterCa), trusted(assets, pki.clusterCa)]);
  const flag = 'cluster-signing-cert-file';
  if (all === certPem || flag in (assets.inputs.spec.flags.controllerManager ?? {})) return [];
  const path = `${home}/pki/signer.crt`;
  const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: `--${flag}=${path}` }];
  return [readable(path, certPem), readable(signerPatchPath, JSON.stringify(patch))];
}

async function controlPlaneConfigs(assets: Assets, node: PlacedNode): Promise<ArchiveEntry[]> {
  const { spec, topology, versions, traits } = assets.inputs;
  const kubeconfig = async (name: string, api: { address: string }, client: Asset<KeyPair>): Promise<ArchiveEntry> => {
    const [caPem, pair] = await Promise.all([trusted(assets, pki.clusterCa), assets.get(client)]);
    return secret(`${home}/${name}.conf`, kubeconfigText({ name: spec.name, server: apiUrl(api), caPem, ...pair }));
  };
  const hasOwnKubeconfig =
    traits.ownSystem || node.group.mounts.some(({ nodePath }) => covers(nodePath, rootKubeconfig));
  return Promise.all([
    kubeconfig('admin', topology.api, pki.adminClient),
    kubeconfig('super-admin', topology.api, pki.superAdminClient),
    kubeconfig('controller-manager', node, pki.componentClient(node, 'controller-manager')),
    kubeconfig('scheduler', node, pki.componentClient(node, 'scheduler')),
    assets.get(kubeadmConfig(node)).then((config) => secret(`${home}/slipway/kubeadm.yaml`, config)),
    assets
      .get(pki.loopbackCertificate(node))
      .then((pair) => secret(loopbackCertificatePath, pair.certPem + pair.keyPem)),
    ...(hasOwnKubeconfig ? [] : [{ path: rootKubeconfig, linkTo: `${home}/admin.conf` }]),
    ...staticPodPatches(versions),
  ]);
}

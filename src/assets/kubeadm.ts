import { type JsonObject, listAt, valueAt } from '../base/json.ts';
import { toYaml } from '../base/yaml.ts';
import { imageRepository } from '../release/layout.ts';
import type { KubeadmPatch, Taint } from '../spec/spec.ts';
import { type Asset, type AssetInputs, textAsset } from './graph.ts';
import { applyKubeadmPatches } from './kubeadm-patches.ts';
import { forKubeadmOf } from './kubeadm-versions.ts';
import { apiPort, type PlacedNode } from './topology.ts';

const apiVersion = 'kubeadm.k8s.io/v1beta4';
export const criSocket = 'unix:///run/containerd/containerd.sock';
export const controlPlaneTaint: Taint = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };
export const staticPodPatchesFolder = '/etc/kubernetes/slipway/patches';

type Flags = Record<string, string>;

function argsOf(flags: Flags): JsonObject[] {
  return Object.entries(flags).map(([name, value]) => ({ name, value }));
}

export function patchesFor(inputs: AssetInputs, node: PlacedNode): KubeadmPatch[] {
  return [...inputs.spec.kubeadmPatches, ...node.group.kubeadmPatches];
}

/** As the cluster publishes it, and with `etcdFlags` as a founding control plane needs it. */
export function clusterConfiguration(inputs: AssetInputs, etcdFlags: Flags = {}): JsonObject {
  const { spec, topology, versions } = inputs;
  const { podSubnet, serviceSubnet, dnsDomain, apiServer } = spec.networking;
  const gates = Object.entries(spec.featureGates).map((gate) => gate.join('='));
  const common: Flags = gates.length > 0 ? { 'feature-gates': gates.join(',') } : {};
  const published = apiServer.address === '0.0.0.0' ? [] : [apiServer.address];
  const document = {
    apiVersion,
    kind: 'ClusterConfiguration',
    clusterName: spec.name,
    kubernetesVersion: `v${versions.kubernetes}`,
    controlPlaneEndpoint: `${topology.apiAddress}:${apiPort}`,
    imageRepository,
    encryptionAlgorithm: 'ECDSA-P256',
    networking: { podSubnet, serviceSubnet, dnsDomain },
    apiServer: {
      certSANs: [...new Set(['localhost', '127.0.0.1', ...published, ...apiServer.extraNames])],
      extraArgs: argsOf({
        ...common,
        'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt',
        ...spec.flags.apiServer,
      }),
    },
    controllerManager: { extraArgs: argsOf({ ...common, ...spec.flags.controllerManager }) },
    scheduler: { extraArgs: argsOf({ ...common, ...spec.flags.scheduler }) },
    // kubeadm chooses etcd's flags by this tag.
    etcd: { local: { imageTag: versions.etcd, extraArgs: argsOf({ ...etcdFlags, ...spec.flags.etcd }) } },
  };
  return applyKubeadmPatches(document, [...spec.kubeadmPatches, ...spec.controlPlane.kubeadmPatches]);
}

export function certificateNamesIn(configuration: JsonObject, path: string[]): string[] {
  return listAt(configuration, ...path).map(String);
}

/** As with kubeadm, the first control plane takes InitConfiguration patches, and every other node JoinConfiguration's. */
export function nodeConfiguration(inputs: AssetInputs, node: PlacedNode): JsonObject {
  const { spec, topology } = inputs;
  const keepsWorkloadsOff = node.role === 'control-plane' && topology.nodes.some(({ role }) => role === 'worker');
  const taints = [...(keepsWorkloadsOff ? [controlPlaneTaint] : []), ...node.group.taints];
  const document = {
    apiVersion,
    kind: node.name === topology.controlPlanes[0].name ? 'InitConfiguration' : 'JoinConfiguration',
    nodeRegistration: {
      taints: taints.map((taint) => ({ ...taint })),
      kubeletExtraArgs: argsOf({ 'node-ip': node.address, ...spec.flags.kubelet }),
    },
  };
  return applyKubeadmPatches(document, patchesFor(inputs, node));
}

/** Whether a kubeadm patch turns an add-on off, in either of kubeadm's ways. */
export function isAddonSkipped(inputs: AssetInputs, addon: 'coredns' | 'kube-proxy'): boolean {
  const skipped = listAt(nodeConfiguration(inputs, inputs.topology.controlPlanes[0]), 'skipPhases');
  const disabled = valueAt(clusterConfiguration(inputs), addon === 'coredns' ? 'dns' : 'proxy', 'disabled');
  return disabled === true || skipped.includes('addon') || skipped.includes(`addon/${addon}`);
}

export function initConfiguration(node: PlacedNode): JsonObject {
  return {
    apiVersion,
    kind: 'InitConfiguration',
    localAPIEndpoint: { advertiseAddress: node.address, bindPort: apiPort },
    nodeRegistration: { name: node.name, criSocket },
    patches: { directory: staticPodPatchesFolder },
  };
}

export function kubeadmText(inputs: AssetInputs, ...documents: JsonObject[]): string {
  return toYaml(...documents.map((document) => forKubeadmOf(inputs.versions.kubernetes, document)));
}

/** What kubeadm renders a control plane's static pods from. Every member knows the others, so none waits to join. */
export function kubeadmConfig(node: PlacedNode): Asset<string> {
  return textAsset(`nodes/${node.name}/kubeadm.yaml`, (inputs) => {
    const members = inputs.topology.controlPlanes.map(({ name, address }) => `${name}=https://${address}:2380`);
    return kubeadmText(
      inputs,
      initConfiguration(node),
      clusterConfiguration(inputs, { 'initial-cluster': members.join(',') }),
    );
  });
}

import { asText, type JsonObject, listAt, valueAt } from '../base/json.ts';
import { toYaml } from '../base/yaml.ts';
import { imageRepository } from '../release/layout.ts';
import { familiesOf, reachedAt } from '../spec/addresses.ts';
import { publishedNames } from '../spec/cloud.ts';
import { applyKubeadmPatches } from '../spec/kubeadm-patches.ts';
import { hasCloudController } from '../spec/providers.ts';
import type { KubeadmPatch, Taint } from '../spec/spec.ts';
import { hostAndPort } from '../spec/subnet.ts';
import { hasCloudBalancer } from './cloud-balancer.ts';
import { type Asset, type AssetInputs, textAsset } from './graph.ts';
import { forKubeadmOf } from './kubeadm-versions.ts';
import { apiPort, hasWorkers, type PlacedNode } from './topology.ts';

const apiVersion = 'kubeadm.k8s.io/v1beta4';
export const criSocket = 'unix:///run/containerd/containerd.sock';
export const controlPlaneTaint: Taint = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };
export const staticPodPatchesFolder = '/etc/kubernetes/slipway/patches';
/** For the controller manager and the scheduler, which would each spend a while making one that nobody can verify. */
export const loopbackCertificatePath = '/etc/kubernetes/pki/loopback.pem';
/** In place of the default under /usr, which may be read-only. */
export const volumePluginsFolder = '/var/lib/kubelet/volume-plugins';

type Flags = Record<string, string>;

function argsOf(flags: Flags): JsonObject[] {
  return Object.entries(flags).map(([name, value]) => ({ name, value }));
}

/** In a container's command, the kubelet would expand `$(NAME)` and halve `$$`. */
export function forContainer(flags: Flags): Flags {
  return Object.fromEntries(Object.entries(flags).map(([name, value]) => [name, value.replace(/\$(?=[$(])/g, '$$$$')]));
}

export function patchesFor(inputs: AssetInputs, node: PlacedNode): KubeadmPatch[] {
  return [...inputs.spec.kubeadmPatches, ...node.group.kubeadmPatches];
}

/** Every member knows the others from the start, so none waits to join. */
function foundingEtcdFlags({ topology: { controlPlanes }, traits }: AssetInputs): Flags {
  const members = controlPlanes.map(({ name, address }) => `${name}=https://${hostAndPort(address, 2380)}`);
  // A lone member waits out an election too, though it has nobody to lose to. On real hosts, others may join it.
  return {
    'initial-cluster': members.join(','),
    ...(members.length === 1 && !traits.ownSystem && { 'heartbeat-interval': '40', 'election-timeout': '200' }),
  };
}

/** At the default of 20 requests a second, making the controllers' own service accounts takes five seconds. */
const controllerRate: Flags = { 'kube-api-qps': '200', 'kube-api-burst': '400' };

/**
 * Told to stop, an API server leaves the `kubernetes` Service and fails its readiness, but serves on until every
 * balancer has noticed. Ours takes 1.5 s. Open watches, which would then hold it for a minute, are ended.
 */
function gracefulEnd({ spec }: AssetInputs): Flags {
  const { endpoint, virtualAddress } = spec.networking.apiServer;
  const hasSlowBalancer = hasCloudBalancer(spec) || (endpoint !== undefined && virtualAddress === undefined);
  return {
    'shutdown-watch-termination-grace-period': '1s',
    ...(spec.controlPlane.count > 1 && { 'shutdown-delay-duration': hasSlowBalancer ? '20s' : '3s' }),
  };
}

/** A cloud's controller gives each node its id and addresses, and only then does the node take pods. */
function cloudFlags({ spec }: AssetInputs): Flags {
  return hasCloudController(spec) ? { 'cloud-provider': 'external' } : {};
}

/** As the cluster publishes it, or, with `founder`, as one of the control planes that it begins with needs it. */
export function clusterConfiguration(inputs: AssetInputs, { founder = false } = {}): JsonObject {
  const { spec, topology, versions, traits } = inputs;
  const { podSubnet, serviceSubnet, dnsDomain, apiServer } = spec.networking;
  const gates = Object.entries(spec.featureGates).map((gate) => gate.join('='));
  const common: Flags = gates.length > 0 ? { 'feature-gates': gates.join(',') } : {};
  const serving: Flags = founder
    ? { 'tls-cert-file': loopbackCertificatePath, 'tls-private-key-file': loopbackCertificatePath }
    : {};
  const document = {
    apiVersion,
    kind: 'ClusterConfiguration',
    clusterName: spec.name,
    kubernetesVersion: `v${versions.kubernetes}`,
    controlPlaneEndpoint: hostAndPort(topology.api.address, topology.api.port),
    imageRepository,
    encryptionAlgorithm: 'ECDSA-P256',
    networking: { podSubnet, serviceSubnet, dnsDomain },
    apiServer: {
      certSANs: [
        ...new Set([
          'localhost',
          '127.0.0.1',
          reachedAt(apiServer.address),
          ...(apiServer.endpoint ? [topology.api.name] : []),
          ...(spec.addresses?.public?.name ? [spec.addresses.public.name] : []),
          ...publishedNames(spec),
          ...apiServer.extraNames,
        ]),
      ],
      extraArgs: argsOf({
        ...common,
        'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt',
        ...gracefulEnd(inputs),
        ...forContainer(spec.flags.apiServer),
      }),
    },
    controllerManager: {
      extraArgs: argsOf({
        ...common,
        ...serving,
        ...controllerRate,
        ...cloudFlags(inputs),
        ...(traits.ownSystem && { 'flex-volume-plugin-dir': volumePluginsFolder }),
        ...forContainer(spec.flags.controllerManager),
      }),
    },
    scheduler: {
      extraArgs: argsOf({ ...common, ...serving, ...forContainer(spec.flags.scheduler) }),
      extraVolumes: founder
        ? [
            {
              name: 'serving-certificate',
              hostPath: loopbackCertificatePath,
              mountPath: loopbackCertificatePath,
              readOnly: true,
              pathType: 'File',
            },
          ]
        : [],
    },
    // kubeadm chooses etcd's flags by this tag.
    etcd: {
      local: {
        imageTag: versions.etcd,
        extraArgs: argsOf({ ...(founder && foundingEtcdFlags(inputs)), ...forContainer(spec.flags.etcd) }),
      },
    },
  };
  return applyKubeadmPatches(document, [...spec.kubeadmPatches, ...spec.controlPlane.kubeadmPatches]);
}

export function certificateNamesIn(configuration: JsonObject, path: string[]): string[] {
  return listAt(configuration, ...path).map(asText);
}

/** As with kubeadm, the first control plane takes InitConfiguration patches, and every other node JoinConfiguration's. */
export function nodeConfiguration(inputs: AssetInputs, node: PlacedNode): JsonObject {
  const { spec, topology } = inputs;
  const keepsWorkloadsOff = node.role === 'control-plane' && hasWorkers(inputs);
  const taints = [...(keepsWorkloadsOff ? [controlPlaneTaint] : []), ...node.group.taints];
  const addresses = familiesOf(spec.networking).map((family) => node[family]);
  const document = {
    apiVersion,
    kind: node.name === topology.controlPlanes[0].name ? 'InitConfiguration' : 'JoinConfiguration',
    nodeRegistration: {
      taints: taints.map((taint) => ({ ...taint })),
      kubeletExtraArgs: argsOf({ 'node-ip': addresses.join(','), ...cloudFlags(inputs), ...spec.flags.kubelet }),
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

/** What kubeadm renders a control plane's static pods from. */
export function kubeadmConfig(node: PlacedNode): Asset<string> {
  return textAsset(`nodes/${node.name}/kubeadm.yaml`, (inputs) =>
    kubeadmText(inputs, initConfiguration(node), clusterConfiguration(inputs, { founder: true })),
  );
}

/** Where a kubeadm patch has put it. etcd's own `--data-dir` may differ. */
export function etcdDataFolder(inputs: AssetInputs): string {
  const folder = valueAt(clusterConfiguration(inputs), 'etcd', 'local', 'dataDir');
  return typeof folder === 'string' && folder !== '' ? folder : '/var/lib/etcd';
}

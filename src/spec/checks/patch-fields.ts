import { asText, isJsonObject, type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { errorAt, type Finding, warningAt } from '../findings.ts';
import { patchesOf } from './patches.ts';
import type { Subject } from './subject.ts';

/** The nodes hold only slipway's programs, images and keys, so a cluster with one of these could not start. */
const fixedFields = [
  'kubernetesVersion',
  'imageRepository',
  'certificatesDir',
  'etcd.external',
  'etcd.local.imageRepository',
  'etcd.local.imageTag',
];

/** slipway makes the add-ons and the certificates itself. */
const unreadFields = [
  'dns.imageRepository',
  'dns.imageTag',
  'certificateValidityPeriod',
  'caCertificateValidityPeriod',
];

/** kubeadm passes over any other, such as the `schedulerExtraArgs` of its first versions. */
const clusterSections = [
  ...['kind', 'apiVersion', 'metadata', 'clusterName', 'kubernetesVersion', 'controlPlaneEndpoint', 'imageRepository'],
  ...['apiServer', 'controllerManager', 'scheduler', 'etcd', 'dns', 'proxy', 'networking', 'featureGates'],
  ...['certificatesDir', 'encryptionAlgorithm', 'certificateValidityPeriod', 'caCertificateValidityPeriod'],
];

/** No node runs `kubeadm init` or `kubeadm join`, so this is all that is read of their documents. */
const readNodeFields = [
  'kind',
  'apiVersion',
  'metadata',
  'patches.directory',
  'nodeRegistration.kubeletExtraArgs',
  'nodeRegistration.taints',
];

/** The kubelet does not start with text in one of these. */
const kubeletNumbers =
  /^(maxPods|podsPerCore|podPidsLimit|port|oomScoreAdj|maxOpenFiles|maxParallelImagePulls)$|(Port|QPS|Burst|Percent|Seconds|MaxFiles|MaxImages)$/;

const skippablePhases = ['addon', 'addon/coredns', 'addon/kube-proxy', 'preflight'];

export function* checkPatchFields({ spec }: Subject): Generator<Finding> {
  for (const { path, patch } of patchesOf(spec)) {
    const has = (field: string): boolean => valueAt(patch, ...field.split('.')) !== undefined;
    const isCluster = patch.kind === 'ClusterConfiguration';
    for (const field of isCluster ? fixedFields.filter(has) : []) {
      const message = `slipway sets ${field} itself, and the control plane would not start with another. Remove it.`;
      yield errorAt([...path, ...field.split('.')], 'derived-setting', message);
    }
    for (const [key, value] of Object.entries(patch.kind === 'KubeletConfiguration' ? patch : {})) {
      if (typeof value === 'string' && kubeletNumbers.test(key))
        yield errorAt([...path, key], 'wrong-type', 'The kubelet takes only a number here. Write one, with no quotes.');
    }
    const isNode = patch.kind === 'InitConfiguration' || patch.kind === 'JoinConfiguration';
    const unread = unreadFields.filter(has).map((field) => field.split('.'));
    const unknown = Object.keys(patch).flatMap((key) => (clusterSections.includes(key) ? [] : [[key]]));
    for (const keys of isCluster ? [...unread, ...unknown] : isNode ? unreadNodeFields(patch) : []) {
      yield warningAt([...path, ...keys], 'no-effect', `${keys.join('.')} has no effect in slipway.`);
    }
  }
}

/** As lists of keys, since a user's key may hold dots. */
function unreadNodeFields(patch: JsonObject): string[][] {
  const fields = Object.entries(patch).flatMap(([key, value]) =>
    isJsonObject(value) && readNodeFields.some((field) => field.startsWith(`${key}.`))
      ? Object.keys(value).map((inner) => [key, inner])
      : [[key]],
  );
  const skipsAddons =
    patch.kind === 'InitConfiguration' &&
    listAt(patch, 'skipPhases').every((phase) => skippablePhases.includes(asText(phase)));
  const read = [...readNodeFields, ...(skipsAddons ? ['skipPhases'] : [])];
  return fields.filter((keys) => keys.some((key) => key.includes('.')) || !read.includes(keys.join('.')));
}

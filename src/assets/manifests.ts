import type { JsonObject } from '../base/json.ts';
import { toYaml } from '../base/yaml.ts';
import { parseManifests } from '../spec/manifests.ts';
import { withoutSecrets } from '../spec/redact.ts';
import { agent } from './addons/agent.ts';
import { coreDns } from './addons/coredns.ts';
import { kubeProxy } from './addons/kube-proxy.ts';
import { clusterRoleBinding, configMap, readableByNodes } from './addons/objects.ts';
import type { Asset, AssetInputs } from './graph.ts';
import { isAddonSkipped } from './kubeadm.ts';
import { adminGroup, clusterCa } from './pki.ts';

type Manifest = Asset<JsonObject[]>;

function manifest(name: string, objects: (inputs: AssetInputs) => JsonObject[] | Promise<JsonObject[]>): Manifest {
  return {
    path: `manifests/${name}.yaml`,
    make: async (inputs) => toYaml(...(await objects(inputs))),
    read: parseManifests,
  };
}

export function runsKubeProxy(inputs: AssetInputs): boolean {
  return inputs.spec.networking.kubeProxy !== 'none' && !isAddonSkipped(inputs, 'kube-proxy');
}

export function runsCoreDns(inputs: AssetInputs): boolean {
  return !isAddonSkipped(inputs, 'coredns');
}

/** Who may do what, and the spec that the cluster was made from. */
const identity = manifest('cluster', ({ spec }) => [
  clusterRoleBinding(adminGroup, 'cluster-admin', { kind: 'Group', name: adminGroup }),
  ...readableByNodes('ClusterRole', ['kube-root-ca.crt']),
  ...readableByNodes('Role', ['kube-proxy', 'coredns', 'slipway-agent']),
  // Inline manifests are in the cluster already, and could outgrow a ConfigMap.
  configMap('slipway-spec', { 'spec.yaml': toYaml({ ...withoutSecrets(spec).spec, manifests: [] }) }),
]);

/** The controller manager publishes this too, but the first pods start before it does. */
const rootCa: Manifest = {
  path: 'manifests/root-ca.yaml',
  read: parseManifests,
  make: async (_, assets) => toYaml(configMap('kube-root-ca.crt', { 'ca.crt': (await assets.get(clusterCa)).certPem })),
};

/** The add-ons' pods need these first. */
export const foundationManifests = [identity, rootCa];

export const addonManifests = [
  manifest('kube-proxy', (inputs) => (runsKubeProxy(inputs) ? kubeProxy(inputs) : [])),
  manifest('coredns', (inputs) => (runsCoreDns(inputs) ? coreDns(inputs) : [])),
];

export const agentManifest = manifest('agent', agent);

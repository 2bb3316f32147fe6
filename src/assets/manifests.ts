import { devicesName } from '../agent/contract.ts';
import type { Emit } from '../base/events.ts';
import { exists } from '../base/files.ts';
import type { JsonObject } from '../base/json.ts';
import { toYaml } from '../base/yaml.ts';
import { parseManifests, readManifests } from '../spec/manifests.ts';
import { hasCloudController } from '../spec/providers.ts';
import { withoutSecrets } from '../spec/redact.ts';
import { addedManifests } from './added-manifests.ts';
import { agent } from './addons/agent.ts';
import { coreDns } from './addons/coredns.ts';
import { pluginsOf } from './addons/device-plugins.ts';
import { devicePluginObjects } from './addons/devices.ts';
import { kubeProxy } from './addons/kube-proxy.ts';
import { clusterRoleBinding, configMap, readableByNodes } from './addons/objects.ts';
import { cloudObjects } from './cloud/addons.ts';
import type { Asset, AssetInputs, Assets } from './graph.ts';
import { isAddonSkipped } from './kubeadm.ts';
import { adminGroup, clusterCa } from './pki.ts';
import { filledIn, withPlaceholders } from './placeholders.ts';
import { trusted } from './trust.ts';

type Manifest = Asset<JsonObject[]>;

function manifest(name: string, objects: (inputs: AssetInputs) => JsonObject[] | Promise<JsonObject[]>): Manifest {
  return {
    path: `manifests/slipway-${name}.yaml`,
    inFolder: true,
    optional: true,
    make: async (inputs) => toYaml(...(await objects(withPlaceholders(inputs)))),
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
  ...readableByNodes('Role', [
    'kube-proxy',
    'coredns',
    'slipway-agent',
    ...(pluginsOf(spec).length > 0 ? [devicesName] : []),
  ]),
  // Inline manifests are in the cluster already, and could outgrow a ConfigMap.
  configMap('slipway-spec', {
    'spec.yaml': toYaml({ ...withoutSecrets(spec).spec, manifests: [], addresses: undefined }),
  }),
]);

/** The controller manager publishes this too, but the first pods start before it does. */
const rootCa: Manifest = {
  path: 'root-ca.yaml',
  read: parseManifests,
  make: async (_, assets) => toYaml(configMap('kube-root-ca.crt', { 'ca.crt': await trusted(assets, clusterCa) })),
};

const proxyManifest = manifest('kube-proxy', (inputs) => (runsKubeProxy(inputs) ? kubeProxy(inputs) : []));
const dnsManifest = manifest('coredns', (inputs) => (runsCoreDns(inputs) ? coreDns(inputs) : []));
const agentManifest = manifest('agent', agent);
const cloudManifest = manifest('cloud', cloudObjects);
const devicesManifest = manifest('devices', devicePluginObjects);

/** Those that lie in the cluster's folder. */
export const editableManifests = [identity, proxyManifest, dnsManifest, agentManifest, cloudManifest, devicesManifest];

/** In the order in which they are applied. */
export interface Manifests {
  /** The add-ons' pods need these first. */
  foundation: JsonObject[];
  addons: JsonObject[];
  agent: JsonObject[];
  /** They need the provider's Secret. */
  cloud: JsonObject[];
  devices: JsonObject[];
  /** The config's, then the files that the user added to the folder. */
  added: JsonObject[];
}

/** A cluster that never needed the manifest gets no file for it, and one that no longer does an empty one. */
async function objectsIf(isNeeded: boolean, one: Manifest, assets: Assets): Promise<JsonObject[]> {
  const { store } = assets;
  const hasFile = isNeeded || (store && (await exists(store.fileOf(one))));
  return hasFile ? filledIn(await assets.get(one), assets.inputs.spec) : [];
}

/** The objects as they stand on disk. `emit` is told which files were added, and of any that are left out. */
export async function manifestsToApply(assets: Assets, emit?: Emit): Promise<Manifests> {
  const all = async (...some: Manifest[]): Promise<JsonObject[]> =>
    filledIn((await Promise.all(some.map((one) => assets.get(one)))).flat(), assets.inputs.spec);
  const own = editableManifests.map(({ path }) => path);
  const [foundation, addons, agent, cloud, devices, fromConfig] = await Promise.all([
    all(identity, rootCa),
    all(proxyManifest, dnsManifest),
    all(agentManifest),
    objectsIf(hasCloudController(assets.inputs.spec), cloudManifest, assets),
    objectsIf(pluginsOf(assets.inputs.spec).length > 0, devicesManifest, assets),
    readManifests(assets.inputs.spec.manifests),
  ]);
  const others = [...foundation, ...addons, ...agent, ...cloud, ...devices, ...fromConfig];
  const inFolders = (assets.store?.userFolders ?? []).map((folder) => addedManifests(folder, own, emit, others));
  return {
    foundation,
    addons,
    agent,
    cloud,
    devices,
    added: [...fromConfig, ...(await Promise.all(inFolders)).flat()],
  };
}

/** Whether the user has deleted an add-on without which the cluster cannot serve, perhaps to bring their own. */
export async function lacksAddon(assets: Assets): Promise<boolean> {
  const isEmpty = async (one: Manifest): Promise<boolean> => (await assets.get(one)).length === 0;
  return (
    (runsKubeProxy(assets.inputs) && (await isEmpty(proxyManifest))) ||
    (runsCoreDns(assets.inputs) && (await isEmpty(dnsManifest)))
  );
}

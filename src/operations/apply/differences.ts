// What has to be done to the parts that two specs share, found by comparing what is rendered from each.

import { isDeepStrictEqual } from 'node:util';
import { coreDns } from '../../assets/addons/coredns.ts';
import { pluginName, pluginsOf } from '../../assets/addons/device-plugins.ts';
import { kubeProxy } from '../../assets/addons/kube-proxy.ts';
import { cloudObjects } from '../../assets/cloud/addons.ts';
import { hasCloudBalancer } from '../../assets/cloud-balancer.ts';
import { containerdConfig, mirrorFiles } from '../../assets/containerd.ts';
import { type Asset, type AssetInputs, Assets } from '../../assets/graph.ts';
import { clusterConfiguration, nodeConfiguration } from '../../assets/kubeadm.ts';
import { kubeletConfig, kubeletFlags, publishedKubeadmConfig } from '../../assets/kubelet.ts';
import { runsCoreDns, runsKubeProxy } from '../../assets/manifests.ts';
import type { PlacedNode } from '../../assets/topology.ts';
import { listAt, valueAt } from '../../base/json.ts';
import { textAt } from '../../kube/objects.ts';
import { ingressNames, ingressRouters } from '../../node/keepalived.ts';
import { hasCloudController } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { hostAndPort } from '../../spec/subnet.ts';
import { changeOf, type PlannedChange } from '../change/planned.ts';
import { labelsOf } from '../create/register.ts';
import { withoutHosts } from './cloud-refusals.ts';
import { formerMarks, taintsOf } from './node-object.ts';

/** By the words in which a plan names them. */
type Parts = Record<string, unknown>;

function differing(before: Parts, after: Parts): string[] {
  return Object.keys(after).filter((part) => !isDeepStrictEqual(before[part], after[part]));
}

function update(type: PlannedChange['type'], name: string, before: Parts, after: Parts): PlannedChange[] {
  const details = differing(before, after);
  return details.length > 0 ? [changeOf('update', type, name, ...details)] : [];
}

function render(asset: Asset<string>, inputs: AssetInputs): Promise<string> {
  return new Assets(undefined, inputs).get(asset);
}

function controlPlaneParts(inputs: AssetInputs, node: PlacedNode): Parts {
  // The endpoint is in no static pod, and a member that has data does not read the list of first members.
  const { controlPlaneEndpoint, dns, proxy, apiServer, controllerManager, scheduler, etcd, ...rest } =
    clusterConfiguration(inputs, { founder: true });
  const etcdFlags = listAt(etcd, 'local', 'extraArgs').filter((flag) => textAt(flag, 'name') !== 'initial-cluster');
  const shared = [rest, valueAt(nodeConfiguration(inputs, node), 'patches')];
  return {
    'kube-apiserver': [apiServer, shared],
    'kube-controller-manager': [controllerManager, shared],
    'kube-scheduler': [scheduler, shared],
    etcd: [Object.assign({}, valueAt(etcd, 'local'), { extraArgs: etcdFlags }), shared],
  };
}

async function kubeletParts(inputs: AssetInputs, node: PlacedNode): Promise<Parts> {
  // The kubelet reads its taints only to register, so they are changed through the API.
  const config = (await render(kubeletConfig(node), inputs)).replace(/^registerWithTaints:.*(\n[ -].*)*/m, '');
  return {
    kubelet: [config, kubeletFlags(inputs, node)],
    containerd: [await render(containerdConfig, inputs), mirrorFiles(inputs.spec)],
  };
}

function ingressParts({ spec }: AssetInputs, node: PlacedNode): Parts {
  const routers = ingressRouters(spec.networking, node);
  return Object.fromEntries(
    Object.values(ingressNames).map((part) => [part, routers.find(({ name }) => name === part)]),
  );
}

function addonParts(inputs: AssetInputs): Parts {
  const { api } = inputs.topology;
  return {
    'kube-proxy': runsKubeProxy(inputs) && kubeProxy(inputs),
    coredns: runsCoreDns(inputs) && coreDns(inputs),
    'slipway-agent': [api.ipv4, api.port],
    "the cloud's credentials": hasCloudController(inputs.spec) && withoutHosts(inputs.spec),
    "the cloud's pools": hasCloudBalancer(inputs.spec) && inputs.spec.pools.map(({ name }) => name),
    "the cloud's add-ons": cloudObjects(inputs),
  };
}

function sharedNodes(before: AssetInputs, after: AssetInputs): [old: PlacedNode, now: PlacedNode][] {
  const earlier = new Map(before.topology.nodes.map((node) => [node.name, node]));
  return after.topology.nodes.flatMap((now) => {
    const old = earlier.get(now.name);
    return old ? [[old, now]] : [];
  });
}

function balancerChanges({ topology: before }: AssetInputs, { topology: after }: AssetInputs): PlannedChange[] {
  if (!after.balancer) return before.balancer ? [changeOf('delete', 'balancer', before.balancer.name)] : [];
  if (!before.balancer) return [changeOf('create', 'balancer', after.balancer.name)];
  const [old, now] = [before, after].map(({ controlPlanes }) => ({ members: controlPlanes.map(({ name }) => name) }));
  return update('balancer', after.balancer.name, old ?? {}, now ?? {});
}

/** The API's port follows the balancer, and is no change of its own. */
function portChanges(before: AssetInputs, after: AssetInputs): PlannedChange[] {
  const [old = [], now = []] = [before, after].map(({ topology }) =>
    topology.nodes.flatMap(({ name, group }) =>
      group.ports.map(
        (port) => `${hostAndPort(port.address, port.hostPort)} to ${name}:${port.nodePort}/${port.protocol}`,
      ),
    ),
  );
  const details = [
    ...old.filter((port) => !now.includes(port)).map((port) => `no more ${port}`),
    ...now.filter((port) => !old.includes(port)),
  ];
  return isDeepStrictEqual(old, now) ? [] : [changeOf('update', 'ports', after.spec.name, ...details)];
}

function pluginChanges(before: AssetInputs, after: AssetInputs): PlannedChange[] {
  const [old = [], now = []] = [before, after].map(({ spec }) => pluginsOf(spec).map(pluginName));
  return [
    ...now.filter((name) => !old.includes(name)).map((name) => changeOf('create', 'device-plugin', name)),
    ...old.filter((name) => !now.includes(name)).map((name) => changeOf('delete', 'device-plugin', name)),
  ];
}

export function manifestLabel(entry: ClusterSpec['manifests'][number]): string {
  if (typeof entry === 'string') return entry;
  const name = ['namespace', 'name'].map((field) => textAt(entry, 'metadata', field)).filter(Boolean);
  return `${textAt(entry, 'kind')} ${name.join('/')}`;
}

/** All but the Nodes' labels and taints. */
export async function differences(before: AssetInputs, after: AssetInputs): Promise<PlannedChange[]> {
  const { name, manifests } = after.spec;
  const endpoint = ({ topology: { api } }: AssetInputs): Parts => ({
    "the API's address": [api.name, api.address, api.port],
  });
  const settings = async (inputs: AssetInputs): Promise<Parts> => ({
    'for kubeadm join': await render(publishedKubeadmConfig, inputs),
  });
  const shape = ({ group: { mounts, resources } }: PlacedNode): Parts => ({ mounts, limits: resources });
  const ofNodes = sharedNodes(before, after).map(async ([old, now]) => [
    ...update('machine', now.name, shape(old), shape(now)),
    ...update('kubelet', now.name, await kubeletParts(before, old), await kubeletParts(after, now)),
    ...update('ingress', now.name, ingressParts(before, old), ingressParts(after, now)),
    ...update('kubeconfig', now.name, endpoint(before), endpoint(after)),
    ...(now.role === 'worker'
      ? []
      : [
          // Its own address is in it from the start.
          ...(after.topology.api.name === now.name
            ? []
            : update('certificate', now.name, endpoint(before), endpoint(after))),
          ...update('control-plane', now.name, controlPlaneParts(before, old), controlPlaneParts(after, now)),
        ]),
  ]);
  const added = manifests.filter((one) => !before.spec.manifests.some((old) => isDeepStrictEqual(old, one)));
  return [
    ...balancerChanges(before, after),
    ...portChanges(before, after),
    ...pluginChanges(before, after),
    ...(await Promise.all(ofNodes)).flat(),
    ...update('addons', name, addonParts(before), addonParts(after)),
    ...update('settings', name, await settings(before), await settings(after)),
    ...(added.length > 0 ? [changeOf('update', 'manifests', name, ...added.map(manifestLabel))] : []),
  ];
}

/** Each says what slipway had set, so that nothing of anybody else's is taken off. */
export function nodeDifferences(before: AssetInputs, after: AssetInputs): PlannedChange[] {
  const marks = (inputs: AssetInputs, node: PlacedNode): Parts => ({
    labels: labelsOf(node, inputs),
    taints: taintsOf(inputs, node),
  });
  return sharedNodes(before, after).flatMap(([old, now]) => {
    const former = formerMarks(before, old);
    return update('node', now.name, marks(before, old), marks(after, now)).map((change) => ({ ...change, former }));
  });
}

import { isDeepStrictEqual } from 'node:util';
import { offsetsOf } from '../../assets/topology.ts';
import { valueAt } from '../../base/json.ts';
import { familiesOf, nodeSubnetChoices } from '../../spec/addresses.ts';
import { errorAt, type Finding, formatPath, type Path } from '../../spec/findings.ts';
import { withKeptSettings } from '../../spec/kept.ts';
import { hostIdentity, type NodeSpec, nodesOf } from '../../spec/nodes.ts';
import { nodeRangeSize } from '../../spec/pod-ranges.ts';
import { machineOrigin, premisesOf } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { asStored } from '../../spec/stored.ts';
import { addressBits, parseSubnets } from '../../spec/subnet.ts';
import { minorOf } from '../../spec/versions.ts';
import { differsInAccessOnly, refusalsOfHosts, refusalsOfMachines } from './cloud-refusals.ts';
import { refusalsOfDevices } from './device-refusals.ts';
import { placed, withHostsNamed, withLeavers } from './specs.ts';

/** Any other field is fixed, so one that the spec gains later is refused until somebody has taught apply about it. */
const changeable = ['controlPlane', 'pools', 'featureGates', 'flags', 'kubeadmPatches', 'containerdPatches'];

const endpointFields = ['endpoint', 'endpointAddress', 'virtualAddress'] as const;

/** The config with what a create would have chosen for it, where that is what the cluster has. */
export function asAskedOf(stored: ClusterSpec, config: ClusterSpec, version: string): ClusterSpec {
  const kept = withKeptSettings(config, stored);
  const { networking, provider, kubernetes } = kept;
  const range = nodeSubnetChoices(networking).find((choice) => choice === stored.networking.nodeSubnet);
  return asStored({
    ...kept,
    kubernetes: [version, minorOf(version)].includes(kubernetes) ? stored.kubernetes : kubernetes,
    provider: provider === 'auto' && machineOrigin(stored) === 'local' ? stored.provider : provider,
    architecture: config.architecture ?? stored.architecture,
    networking: { ...networking, nodeSubnet: range ?? networking.nodeSubnet },
  });
}

/** All in `wanted`, which `asAskedOf` has given, that cannot be done to the cluster. */
export function refusalsOf(stored: ClusterSpec, wanted: ClusterSpec, version: string): Finding[] {
  const bootsItself = machineOrigin(stored) === 'self-booting';
  const fixed = differingFields(stored, wanted).flatMap((path): Finding[] => {
    const [field = '', part, inner] = path.map(String);
    if (['manifests', 'placement', 'addresses'].includes(field)) return [];
    if (field === 'provider' && differsInAccessOnly(stored, wanted, ['hosts'])) return [];
    if (field === 'kubernetes') {
      const message = `The cluster runs Kubernetes ${version}, and apply changes no version. Run "slipway upgrade --to ${wanted.kubernetes}" first.`;
      return [errorAt(path, 'needs-upgrade', message)];
    }
    if (changeable.includes(field)) {
      const message = `${formatPath(path)} cannot change, as this cluster's machines boot by themselves and keep what their boot documents said. To add a node, boot another machine.`;
      return bootsItself ? [errorAt(path, 'fixed-field', message)] : [];
    }
    if (part === 'ingress' && isOnOwnLink(stored)) return [];
    return endpointFields.some((one) => one === inner) && gainsEndpoint(stored) ? [] : [cannotChange(path)];
  });
  if (fixed.length > 0 || bootsItself) return fixed;
  const named = withHostsNamed(wanted, stored);
  const ofNodes = [
    ...nodesOf(named).flatMap((node) => refusalsOfNode(node, stored, wanted)),
    ...refusalsOfHosts(stored, wanted),
    ...strandsApi(stored, named),
  ];
  // Another size brings other devices, which is no second fault.
  const ofMachines = refusalsOfMachines(stored, wanted);
  return [
    ...refusalsOfSettings(stored, wanted),
    ...(ofMachines.length > 0 ? ofMachines : refusalsOfDevices(stored, wanted)),
    ...(ofNodes.length > 0 ? ofNodes : lackOfRoom(stored, named)),
  ];
}

function cannotChange(path: Path, what = formatPath(path)): Finding {
  const message = `${what} cannot change on a cluster that exists. Put it back as it was, or create a new cluster.`;
  return errorAt(path, 'fixed-field', message);
}

/** Whether slipway logs in to nodes on a network of the user's, where they can hold virtual addresses. */
function isOnOwnLink(spec: ClusterSpec): boolean {
  return machineOrigin(spec) === 'given' || premisesOf(spec) !== undefined;
}

/** Hosts with a lone control plane need no endpoint, so they may be given one when they are to have several. */
function gainsEndpoint(stored: ClusterSpec): boolean {
  return isOnOwnLink(stored) && endpointFields.every((field) => !stored.networking.apiServer[field]);
}

/** Only `networking` is looked into, as its fields are what users know by name. */
function differingFields(before: object, after: object, at: Path = []): Path[] {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((key) => {
    const path = [...at, key];
    if (/^networking(\.apiServer)?$/.test(path.join('.'))) return differingFields(old.get(key), now.get(key), path);
    return isDeepStrictEqual(old.get(key), now.get(key)) ? [] : [path];
  });
}

/** What flags and patches can say, and only a new cluster can take. */
function refusalsOfSettings(stored: ClusterSpec, wanted: ClusterSpec): Finding[] {
  const sizes = familiesOf(stored.networking).flatMap((family) => {
    const [old, now] = [nodeRangeSize(stored, family), nodeRangeSize(wanted, family)];
    if (old.prefix === now.prefix) return [];
    return [
      cannotChange(now.path ?? ['flags', 'controllerManager'], `The controller manager's ${now.flag ?? old.flag}`),
    ];
  });
  const dataFolder = (spec: ClusterSpec): unknown[] => [
    spec.flags.etcd['data-dir'],
    [...spec.kubeadmPatches, ...spec.controlPlane.kubeadmPatches]
      .map((patch) => valueAt(patch, 'etcd', 'local', 'dataDir'))
      .findLast(Boolean),
  ];
  const [[oldFlag, oldPatch], [flag, patch]] = [dataFolder(stored), dataFolder(wanted)];
  return [
    ...sizes,
    ...(oldFlag === flag ? [] : [cannotChange(['flags', 'etcd', 'data-dir'])]),
    ...(oldPatch === patch ? [] : [cannotChange(['kubeadmPatches'], "etcd's dataDir")]),
  ];
}

function isOnSameHost(a: NodeSpec, b: NodeSpec): boolean {
  return a.host !== undefined && b.host !== undefined && hostIdentity(a.host) === hostIdentity(b.host);
}

function refusalsOfNode(node: NodeSpec, stored: ClusterSpec, wanted: ClusterSpec): Finding[] {
  const { name, pool, index, host } = node;
  const poolIndex = wanted.pools.findIndex((one) => one.name === pool);
  const group: Path = poolIndex < 0 ? ['controlPlane'] : ['pools', poolIndex];
  const at: Path = host ? [...group, 'hosts', index] : [...group, 'name'];
  const present = nodesOf(stored);
  const namesake = present.find((one) => one.name === name);
  const same = host ? present.find((one) => isOnSameHost(one, node)) : namesake;
  const inTwoSteps = (what: string): Finding[] => [
    errorAt(at, 'fixed-field', `${what} Remove that node with one apply, and add this one with the next.`),
  ];
  if (same && same.pool !== pool) return inTwoSteps(`${host?.ssh ?? name} is a node of ${same.pool}.`);
  if (namesake && namesake !== same) return inTwoSteps(`${name} is the name of the node on ${namesake.host?.ssh}.`);
  if (same && same.name !== name) return [cannotChange([...at, 'name'], `The name of ${same.name}`)];
  const given = (wanted.pools[poolIndex] ?? wanted.controlPlane).hosts?.[index]?.address?.split(',') ?? [];
  if (same && given.some((address) => !same.host?.address?.split(',').includes(address)))
    return [cannotChange([...at, 'address'], `The address of ${name}`)];
  return [];
}

/** With no endpoint, the API is at the first control plane's own address. */
function strandsApi(stored: ClusterSpec, wanted: ClusterSpec): Finding[] {
  const [first] = nodesOf(stored);
  const isFirst = (node: NodeSpec): boolean => (first?.host ? isOnSameHost(node, first) : node.name === first?.name);
  if (!gainsEndpoint(stored) || nodesOf(wanted).some(isFirst)) return [];
  const message = `The API is at the address of ${first?.host?.ssh ?? first?.name}, so that host must stay. Once an apply has given the API an endpoint under networking.apiServer, the next may remove it.`;
  return [errorAt(['controlPlane', 'hosts'], 'missing-endpoint', message)];
}

/** The config fits its ranges by itself, but for a while the nodes that leave are there too. */
function lackOfRoom(stored: ClusterSpec, wanted: ClusterSpec): Finding[] {
  const both = placed(withLeavers(wanted, stored), stored, new Map());
  const offsets = [...offsetsOf(both).values()];
  const { nodeSubnet, podSubnet } = both.networking;
  const fits =
    parseSubnets(podSubnet).every(
      ({ family, prefix }) => offsets.length <= 2 ** (nodeRangeSize(both, family).prefix - prefix),
    ) &&
    (machineOrigin(both) !== 'local' ||
      parseSubnets(nodeSubnet).every(
        ({ family, prefix }) => Math.max(...offsets) + 1 < 2 ** (addressBits[family] - prefix),
      ));
  const message =
    "The cluster's ranges cannot hold the new nodes beside those that leave. Remove nodes with one apply, and add with the next.";
  return fits ? [] : [errorAt(['pools'], 'subnet-too-small', message)];
}

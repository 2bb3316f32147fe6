import { type JsonObject, listAt, valueAt } from '../../../base/json.ts';
import { type Finding, noEffect, type Path, quote, warningAt } from '../../findings.ts';
import { rangeSizeFlag } from '../../pod-ranges.ts';
import { addressBits, type Family, overlap, parseSubnet } from '../../subnet.ts';
import { type DraftObject, Placed } from '../placed.ts';
import type { CloudDraft } from './cloud.ts';
import type { InstallConfig } from './schema.ts';

interface Range {
  cidr: string;
  path: Path;
  hostPrefix?: number | undefined;
  hostSubnetLength?: number | undefined;
}

const familyOfRange = ({ cidr }: Range): Family => parseSubnet(cidr).family;

/** The installer's. */
const defaults = {
  machines: { cidr: '10.0.0.0/16', path: ['networking', 'machineNetwork'] },
  pods: { cidr: '10.128.0.0/14', hostPrefix: 23, path: ['networking', 'clusterNetwork'] },
  services: { cidr: '172.30.0.0/16', path: ['networking', 'serviceNetwork'] },
};

/** The three kinds of range, each from its present spelling or else its older one. */
function rangesOf(
  { networking }: InstallConfig,
  findings: Finding[],
): Record<'machines' | 'pods' | 'services', Range[]> {
  const listed = (key: 'machineNetwork' | 'clusterNetwork' | 'clusterNetworks' | 'serviceNetwork'): Range[] =>
    networking[key].map((item, index) => ({
      ...(typeof item === 'string' ? { cidr: item } : item),
      path: ['networking', key, index],
    }));
  const single = (key: 'machineCIDR' | 'serviceCIDR'): Range[] =>
    networking[key] === undefined ? [] : [{ cidr: networking[key], path: ['networking', key] }];
  const newest = (present: Range[], older: Range[]): Range[] => {
    if (present[0] && older[0]) findings.push(noEffect(older[0].path.slice(0, 2), `${present[0].path[1]} is set too`));
    return present.length > 0 ? present : older;
  };
  const oneEach = (ranges: Range[], usual: Range): Range[] =>
    (ranges.length > 0 ? ranges : [usual]).filter((range, index, all) => {
      const isFirst = all.findIndex((other) => familyOfRange(other) === familyOfRange(range)) === index;
      if (!isFirst) findings.push(noEffect(range.path, 'Kubernetes takes one range of each family, and has the first'));
      return isFirst;
    });
  return {
    machines: newest(listed('machineNetwork'), single('machineCIDR')),
    pods: oneEach(newest(listed('clusterNetwork'), listed('clusterNetworks')), defaults.pods),
    services: oneEach(newest(listed('serviceNetwork'), single('serviceCIDR')), defaults.services),
  };
}

/** OpenShift's own networks become slipway's. Any other is one that the user's manifests bring. */
function cniOf({ networking }: InstallConfig, findings: Finding[]): 'slipway' | 'none' {
  const key = networking.networkType === undefined ? 'type' : 'networkType';
  const type = networking[key];
  if (key !== 'type' && networking.type) findings.push(noEffect(['networking', 'type'], 'networkType is set too'));
  if (type === undefined) return 'slipway';
  if (/^(OVNKubernetes|OpenShiftSDN)$/i.test(type)) {
    findings.push(noEffect(['networking', key], "the cluster gets slipway's pod network"));
    return 'slipway';
  }
  const message = `slipway installs no pod network for ${quote(type)}. Add its manifests, or remove this to get slipway's.`;
  findings.push(warningAt(['networking', key], 'own-pod-network', message));
  return 'none';
}

/** The addresses of a list, or else of its older singular. */
function virtualAddresses(key: 'apiVIP' | 'ingressVIP', settings: JsonObject, at: Path, findings: Finding[]): Placed[] {
  const listed = listAt(settings, `${key}s`).map((address, index) => new Placed(address, [...at, `${key}s`, index]));
  const single = settings[key];
  if (single === undefined) return listed;
  if (listed.length === 0) return [new Placed(single, [...at, key])];
  if (!listed.some(({ value }) => value === single)) findings.push(noEffect([...at, key], `${key}s is set too`));
  return listed;
}

/** They are slipway's to keep, unless they are those of the user's balancer. The API gets its first. */
function draftVirtual(settings: JsonObject, at: Path, findings: Finding[]): { api: DraftObject; ingress?: Placed } {
  const [first, second] = virtualAddresses('apiVIP', settings, at, findings);
  const ofIngress = virtualAddresses('ingressVIP', settings, at, findings);
  const ingressPath = ofIngress[0]?.from.slice(0, at.length + 1);
  if (second) findings.push(noEffect(second.from, 'the API gets only the first address'));
  if (valueAt(settings, 'loadBalancer', 'type') === 'UserManaged') {
    if (ingressPath) findings.push(noEffect(ingressPath, 'your own balancer has the address for ingress'));
    return { api: { endpointAddress: first } };
  }
  return {
    api: { virtualAddress: first },
    ...(ingressPath && { ingress: new Placed({ virtualAddresses: ofIngress }, ingressPath) }),
  };
}

/** The range of a network that slipway makes. */
function nodeSubnetOf(machines: Range[], taken: Range[], findings: Finding[]): Placed | undefined {
  const isFree = !taken.some(({ cidr }) => overlap(parseSubnet(cidr), parseSubnet(defaults.machines.cidr)));
  const first = machines.find((range) => familyOfRange(range) === 'ipv4') ?? (isFree ? defaults.machines : undefined);
  for (const { path } of machines.filter((range) => range !== first)) {
    findings.push(noEffect(path, 'the network that slipway makes has one range, the first of IPv4'));
  }
  return first && new Placed(first.cidr, first.path);
}

/** The slipway config's `networking` and `flags`. `domain` is the cluster's own, below the base domain. */
export function draftNetworks(
  config: InstallConfig,
  platform: { settings: JsonObject; path: Path; cloud: CloudDraft | undefined },
  domain: string,
  findings: Finding[],
): DraftObject {
  const { machines, pods, services } = rangesOf(config, findings);
  const families = new Set([...pods, ...services].map(familyOfRange));
  const joined = (ranges: Range[]): Placed =>
    new Placed(ranges.map(({ cidr }) => cidr).join(','), ranges[0]?.path ?? []);
  const sizes = pods.flatMap((range) => {
    const family = familyOfRange(range);
    const { hostPrefix, hostSubnetLength } = range;
    const prefix = hostPrefix || (hostSubnetLength && addressBits[family] - hostSubnetLength);
    const flag = families.size > 1 ? `${rangeSizeFlag}-${family}` : rangeSizeFlag;
    return prefix ? [[flag, new Placed(prefix, range.path)] as const] : [];
  });
  const { cloud } = platform;
  const virtual = cloud ? undefined : draftVirtual(platform.settings, platform.path, findings);
  const named = (label: string): Placed => new Placed(`${label}.${domain}`, ['baseDomain']);
  const apiServer = cloud
    ? { extraNames: cloud.hasDns ? [] : [named('api'), named('api-int')] }
    : {
        endpoint: named('api'),
        extraNames: [named('api-int')],
        ...virtual?.api,
      };
  const makesNetwork = cloud !== undefined && !cloud.borrowsNetwork;
  const ofIpv6 = [...pods, ...services].find((range) => familyOfRange(range) === 'ipv6');
  const machineSubnets = machines.map(({ cidr, path }) => new Placed(cidr, path));
  return {
    networking: {
      apiServer,
      ingress: virtual?.ingress,
      ipFamily: ofIpv6 ? new Placed(families.size > 1 ? 'dual' : 'ipv6', ofIpv6.path) : 'ipv4',
      nodeSubnet: makesNetwork ? nodeSubnetOf(machines, [...pods, ...services], findings) : undefined,
      machineSubnets: makesNetwork
        ? undefined
        : machines[0] && new Placed(machineSubnets, machines[0].path.slice(0, 2)),
      podSubnet: joined(pods),
      serviceSubnet: joined(services),
      cni: cniOf(config, findings),
    },
    flags: { controllerManager: new Placed(Object.fromEntries(sizes), pods[0]?.path ?? []) },
  };
}

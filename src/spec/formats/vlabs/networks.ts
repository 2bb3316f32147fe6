import { serviceSubnetOffsets } from '../../addresses.ts';
import { errorAt, type Finding, noEffect } from '../../findings.ts';
import { addressAt, overlap, parseSubnet, type Subnet, tryParseSubnet } from '../../subnet.ts';
import type { DraftObject } from '../placed.ts';
import { replaced } from './fates.ts';
import type { Sections } from './part.ts';

/** aks-engine's, which the site's routes and firewalls were written for. Its range for pods is slipway's too. */
const usual = { nodes: '10.240.0.0/16', services: '10.0.0.0/16' };

function rangesIn(text: string | undefined): Subnet[] {
  return (text?.split(',') ?? []).flatMap((range) => tryParseSubnet(range.trim()) ?? []);
}

export function draftPodNetwork({ config }: Sections, findings: Finding[]): DraftObject {
  const { networkPlugin = 'kubenet', networkPolicy = 'none' } = config.fields;
  const podNetwork = ['kubenet', 'azure'].includes(networkPlugin) ? 'routed' : 'overlay';
  if (networkPlugin !== 'kubenet') {
    const message = `slipway's own ${podNetwork} pod network replaces the plugin ${networkPlugin}.`;
    findings.push(replaced(config.pathOf('networkPlugin'), message));
  }
  if (networkPolicy !== 'none') {
    const message = `slipway's agent enforces NetworkPolicy in place of ${networkPolicy}, but none of its own kinds of policy.`;
    findings.push(replaced(config.pathOf('networkPolicy'), message));
  }
  return { podNetwork: config.at('networkPlugin', podNetwork) };
}

export function draftNetworking({ properties, config, master, isHub }: Sections, findings: Finding[]): DraftObject {
  const flags = properties.below('featureFlags');
  const { enableIPv6DualStack: isDual, enableIPv6Only: isIpv6 } = flags.fields;
  if (isDual && isIpv6) {
    const message = 'A cluster is dual-stack or has only IPv6. Keep one of the two.';
    findings.push(errorAt(flags.pathOf('enableIPv6Only'), 'invalid-value', message));
  }
  const { clusterSubnet, serviceCidr, dnsServiceIP, networkPlugin = isHub ? 'kubenet' : 'azure' } = config.fields;
  const isBorrowed = master.fields.vnetSubnetID !== undefined;
  for (const key of isBorrowed ? [] : (['vnetCidr', 'firstConsecutiveStaticIP'] as const)) {
    if (master.fields[key]) findings.push(noEffect(master.pathOf(key), 'it is for a subnet of your own'));
  }

  const isInVnet = isBorrowed && networkPlugin === 'azure' && clusterSubnet !== undefined;
  if (isInVnet) {
    const message =
      'With Azure CNI this range lies in your virtual network, and a routed one must not, so the default replaces it. To choose one, set networkPlugin to kubenet.';
    findings.push(replaced(config.pathOf('clusterSubnet'), message));
  }
  const given = [...rangesIn(isInVnet ? undefined : clusterSubnet), ...rangesIn(serviceCidr)];
  const ifFree = (range: string, taken: Subnet[]): string | undefined =>
    taken.some((other) => overlap(other, parseSubnet(range))) ? undefined : range;
  const services = isIpv6 ? undefined : ifFree(usual.services, [...given, ...rangesIn(master.fields.vnetCidr)]);

  const [primary] = rangesIn(serviceCidr ?? services);
  const isLarge = primary && primary.prefix <= (primary.family === 'ipv4' ? 28 : 124);
  const dns = isLarge ? addressAt(primary, serviceSubnetOffsets.dns) : undefined;
  if (dnsServiceIP !== undefined && dnsServiceIP !== dns) {
    const message = `The DNS Service takes address 10 of the Services' range${dns ? `, ${dns},` : ''} in place of this.`;
    findings.push(replaced(config.pathOf('dnsServiceIP'), message));
  }
  return {
    apiServer: { extraNames: master.at('subjectAltNames') },
    ipFamily: isDual
      ? flags.at('enableIPv6DualStack', 'dual')
      : isIpv6
        ? flags.at('enableIPv6Only', 'ipv6')
        : undefined,
    nodeSubnet: isBorrowed ? undefined : ifFree(usual.nodes, given),
    podSubnet: isInVnet ? undefined : config.at('clusterSubnet'),
    serviceSubnet: config.at('serviceCidr') ?? services,
    kubeProxy: config.at('kubeProxyMode'),
  };
}

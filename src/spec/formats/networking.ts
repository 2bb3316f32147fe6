import * as z from 'zod';
import { defaultSubnets, freeNodeSubnets, machineFamilies } from '../addresses.ts';
import { quote } from '../findings.ts';
import * as rules from '../rules.ts';
import * as siteRules from '../site-rules.ts';
import type { Networking } from '../spec.ts';
import { cidrOf, type Family, parseSubnet } from '../subnet.ts';
import * as field from './fields.ts';

export const hostPort = field.wholeNumber('invalid-port', 0, 65535).default(0);

export const hostAddress = field.address.prefault('127.0.0.1');

function split(ranges: string): string[] {
  return ranges.split(',').map((range) => range.trim());
}

const oneRangeEach: rules.Rule = (text) => {
  const wrong = split(text).map(siteRules.range).find(Boolean);
  if (wrong) return wrong;
  const families = split(text).map((range) => parseSubnet(range).family);
  if (new Set(families).size === families.length) return undefined;
  return `${quote(text)} has two ranges of one family. Give at most one IPv4 range and one IPv6 range.`;
};

const ranges = field
  .text('invalid-subnet', oneRangeEach)
  .transform((text) => split(text).map(parseSubnet).map(cidrOf).join(','))
  .optional();

export const range = field.text('invalid-subnet', siteRules.range).transform((text) => cidrOf(parseSubnet(text)));

export const machineAddress = field.text('invalid-address', siteRules.reachableAddress).transform(field.inOneSpelling);

const apiServer = z.strictObject({
  address: hostAddress.describe('The address of the host on which the API is published.'),
  port: hostPort.describe('The port on the host. 0 takes any free one.'),
  extraNames: z
    .array(field.text('invalid-name', rules.certificateName))
    .prefault([])
    .describe("More DNS names and addresses for the API's certificate."),
  endpoint: field
    .text('invalid-endpoint', siteRules.endpoint)
    .transform((text) => text.toLowerCase())
    .optional()
    .describe(
      'host or host:port of your load balancer, or the DNS name of virtualAddress. The port is 6443 by default.',
    ),
  endpointAddress: machineAddress
    .optional()
    .describe("Your balancer's address. Nodes always use it, and slipway does while the name does not resolve."),
  virtualAddress: machineAddress
    .optional()
    .describe(
      "A spare address on the control planes' link, which slipway keeps on one whose API is ready. It serves port 6443 only.",
    ),
});

export const networking = z.strictObject({
  apiServer: apiServer.prefault({}).describe('How the Kubernetes API is reached from the host.'),
  ingress: z
    .strictObject({
      virtualAddresses: z.array(machineAddress).prefault([]).describe('Spare addresses, at most one of each family.'),
    })
    .optional()
    .describe('What slipway keeps on a node for your ingress controller, on machines that are not local.'),
  ipFamily: z.enum(['ipv4', 'ipv6', 'dual']).default('ipv4').describe('The address families of pods and Services.'),
  nodeSubnet: ranges.describe(
    "The nodes' ranges, joined by a comma. By default free ones, such as 10.213.0.0/22. Nodes always have an IPv4 address.",
  ),
  machineSubnets: z
    .array(range)
    .optional()
    .describe('A node on a machine of your own takes its address in these. nodeSubnet then serves only a rehearsal.'),
  podSubnet: ranges.describe(
    "The pods' ranges: by default 10.244.0.0/16 and fd00:10:244::/56. Every node takes a /24 or a /64, or the controller manager's node-cidr-mask-size.",
  ),
  serviceSubnet: ranges.describe(
    "The Services' ranges, from /12 to /28 or /108 to /124: by default 10.96.0.0/16 and fd00:10:96::/112. The first one's family is the primary one.",
  ),
  dnsDomain: field.text('invalid-name', rules.dnsDomain).default('cluster.local').describe("The cluster's DNS domain."),
  dnsSearch: z
    .array(field.text('invalid-name', rules.dnsDomain))
    .optional()
    .describe("The nodes' DNS search list. By default the provider's."),
  cni: z.enum(['slipway', 'none']).default('slipway').describe('With none, you install a pod network yourself.'),
  kubeProxy: z
    .enum(['iptables', 'ipvs', 'nftables', 'none'])
    .default('iptables')
    .describe("kube-proxy's mode. nftables needs Kubernetes 1.31 or later."),
  loadBalancer: z
    .enum(['slipway', 'none'])
    .optional()
    .describe('With none, you serve LoadBalancer Services yourself. By default slipway, on local machines.'),
});

/** Adds the default range of each family that the user gave none of. */
function completed(given: string | undefined, families: Family[], defaultOf: (family: Family) => string): string[] {
  const own = given?.split(',') ?? [];
  const missing = families.filter((family) => !own.some((range) => parseSubnet(range).family === family));
  return [...own, ...missing.map(defaultOf)];
}

/** Fills in the defaults that depend on other fields. */
export function withDefaults(given: z.output<typeof networking>, isLocal: boolean): Networking {
  const { apiServer, ipFamily, nodeSubnet, podSubnet, serviceSubnet, ...rest } = given;
  const families: Family[] = ipFamily === 'dual' ? ['ipv4', 'ipv6'] : [ipFamily];
  const taken = {
    podSubnet: completed(podSubnet, families, (family) => defaultSubnets.podSubnet[family]).join(','),
    serviceSubnet: completed(serviceSubnet, families, (family) => defaultSubnets.serviceSubnet[family]).join(','),
  };
  const nodes = completed(nodeSubnet, machineFamilies(ipFamily), (family) => freeNodeSubnets(family, taken)[0] ?? '');
  const ipv4First = nodes.sort((a, b) => parseSubnet(a).family.localeCompare(parseSubnet(b).family));
  const loadBalancer = given.loadBalancer ?? (isLocal ? 'slipway' : 'none');
  return { apiServer, ipFamily, nodeSubnet: ipv4First.join(','), ...taken, ...rest, loadBalancer };
}

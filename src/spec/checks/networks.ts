import { defaultSubnets, nodeSubnetOffsets } from '../addresses.ts';
import { errorAt, type Finding, type Path } from '../findings.ts';
import { nodeRangeSize, rangeSizeFlag } from '../pod-ranges.ts';
import { maxNodes } from '../rules.ts';
import type { ClusterSpec } from '../spec.ts';
import { addressBits, cidrOf, type Family, overlap, parseSubnet, parseSubnets, type Subnet } from '../subnet.ts';
import { compareVersions } from '../versions.ts';
import { countNodes, type Subject } from './subject.ts';

const fields = ['podSubnet', 'serviceSubnet', 'nodeSubnet'] as const;

interface Range {
  field: (typeof fields)[number];
  /** What the user calls the field. */
  label: string;
  subnet: Subnet;
}

const reserved = [
  { cidr: '0.0.0.0/8', use: 'unspecified' },
  { cidr: '127.0.0.0/8', use: 'loopback' },
  { cidr: '169.254.0.0/16', use: 'link-local' },
  { cidr: '224.0.0.0/4', use: 'multicast' },
  { cidr: '::/8', use: 'reserved' },
  { cidr: 'fe80::/10', use: 'link-local' },
  { cidr: 'ff00::/8', use: 'multicast' },
];

const wording = {
  ipv4: { name: 'IPv4', privateRange: '10.0.0.0/8', usualPrefix: 24 },
  ipv6: { name: 'IPv6', privateRange: 'fd00::/8', usualPrefix: 64 },
};

function nameOf({ label, subnet }: Range): string {
  return `${label} ${cidrOf(subnet)}`;
}

export function* checkNetworks(subject: Subject): Generator<Finding> {
  const { spec, format, trusts } = subject;
  const { networking } = spec;
  const labelOf = (field: string): string =>
    format === 'install-config' ? subject.nameOf(['networking', field]).replace(/^\w+\.|\[\d+\]/g, '') : field;
  const ranges = fields
    .filter((field) => trusts(['networking', field]) && trusts(['networking', 'ipFamily']))
    .flatMap((field) => parseSubnets(networking[field]).map((subnet) => ({ field, label: labelOf(field), subnet })));
  const sound: Range[] = [];
  for (const range of ranges) {
    const obstacle =
      wrongFamily(range, spec) ?? (range.field === 'podSubnet' && wrongRangeSize(range.subnet.family, subject));
    if (obstacle) {
      yield obstacle;
    } else {
      yield* checkOverlaps(range, sound);
      yield* checkSize(range, spec);
      sound.push(range);
    }
  }
  if (networking.kubeProxy === 'nftables' && compareVersions(spec.kubernetes, '1.31') < 0) {
    const message = `The nftables mode needs Kubernetes 1.31 or later, not ${spec.kubernetes}. Use iptables or a later version.`;
    yield errorAt(['networking', 'kubeProxy'], 'needs-newer-kubernetes', message);
  }
}

function wrongFamily(range: Range, { networking: { ipFamily } }: ClusterSpec): Finding | undefined {
  const { family } = range.subnet;
  if (ipFamily === 'dual' || ipFamily === family || (range.field === 'nodeSubnet' && family === 'ipv4'))
    return undefined;
  const message = `${nameOf(range)} is ${wording[family].name}, and the cluster has only ${wording[ipFamily].name}. Set ipFamily to dual or ${family}.`;
  return errorAt(['networking', range.field], 'invalid-subnet', message);
}

function wrongRangeSize(family: Family, { spec, format }: Subject): Finding | undefined {
  const { prefix, flag, path = [] } = nodeRangeSize(spec, family);
  if (flag === rangeSizeFlag && spec.networking.ipFamily === 'dual') {
    const message = `A dual-stack cluster cannot use ${flag}. Size its ${wording[family].name} ranges with ${flag}-${family}.`;
    return errorAt(path, 'invalid-range-size', message);
  }
  const longest = addressBits[family] - 4;
  if (Number.isInteger(prefix) && prefix >= 8 && prefix <= longest) return undefined;
  const message = `${format === 'install-config' ? 'hostPrefix' : flag} must be a whole number from 8 to ${longest}, such as ${wording[family].usualPrefix}.`;
  return errorAt(path, 'invalid-range-size', message);
}

function* checkOverlaps(range: Range, others: Range[]): Generator<Finding> {
  const { field, subnet } = range;
  const path: Path = ['networking', field];
  const special = reserved.find(({ cidr }) => overlap(subnet, parseSubnet(cidr)));
  if (special) {
    const message = `${nameOf(range)} overlaps the ${special.use} range ${special.cidr}. Use a private range, such as one in ${wording[subnet.family].privateRange}.`;
    yield errorAt(path, 'reserved-subnet', message);
  }
  for (const other of others.filter((earlier) => overlap(subnet, earlier.subnet))) {
    const message = `${nameOf(range)} overlaps ${nameOf(other)}. Give one of them another range.`;
    // Point at a line that the user wrote.
    const isDefault = field === 'serviceSubnet' && cidrOf(subnet) === defaultSubnets.serviceSubnet[subnet.family];
    yield errorAt(isDefault ? ['networking', other.field] : path, 'overlapping-subnets', message);
  }
}

function* checkSize(range: Range, spec: ClusterSpec): Generator<Finding> {
  const path: Path = ['networking', range.field];
  const { prefix } = range.subnet;
  const { largest, smallest, need } = sizesFor(range, spec);
  if (prefix < largest) {
    const message = `${nameOf(range)} is larger than Kubernetes allows. Use a /${largest} or a smaller range.`;
    yield errorAt(path, 'subnet-too-large', message);
  } else if (prefix > smallest && countNodes(spec) <= maxNodes) {
    const message = `${nameOf(range)} is too small: ${need}. Use a /${smallest} or a larger range.`;
    yield errorAt(path, 'subnet-too-small', message);
  }
}

/** The prefix lengths between which a range must lie. */
function sizesFor({ field, subnet }: Range, spec: ClusterSpec): { largest: number; smallest: number; need: string } {
  const nodes = countNodes(spec);
  const bits = addressBits[subnet.family];
  const bitsFor = (count: number): number => Math.ceil(Math.log2(count));
  switch (field) {
    case 'podSubnet': {
      const { prefix } = nodeRangeSize(spec, subnet.family);
      // The controller manager cuts a range into at most 2^16 pieces.
      return {
        largest: prefix - 16,
        smallest: prefix - bitsFor(nodes),
        need: `every node takes a /${prefix}, and the cluster has ${nodes}`,
      };
    }
    case 'serviceSubnet':
      return { largest: bits - 20, smallest: bits - 4, need: 'the DNS Service takes its address 10' };
    case 'nodeSubnet': {
      const workers = nodes - spec.controlPlane.count;
      const last = (workers > 0 ? nodeSubnetOffsets.worker + workers : nodeSubnetOffsets['control-plane'] + nodes) - 1;
      // One more for address 0 and one for broadcast.
      return { largest: 0, smallest: bits - bitsFor(last + 2), need: `the last node takes its address ${last}` };
    }
  }
}

import { nodeSubnetOffsets } from '../addresses.ts';
import { errorAt, type Finding, type Path } from '../findings.ts';
import { nodeRangeSize } from '../pod-ranges.ts';
import { maxNodes } from '../rules.ts';
import type { ClusterSpec, Networking } from '../spec.ts';
import { overlap, parseSubnet } from '../subnet.ts';
import { compareVersions } from '../versions.ts';
import { countNodes, type Subject } from './subject.ts';

const ranges = ['podSubnet', 'serviceSubnet', 'nodeSubnet'] as const;

type Range = (typeof ranges)[number];

export const defaultSubnets = { podSubnet: '10.244.0.0/16', serviceSubnet: '10.96.0.0/16' } as const;

const nodeSubnets = ['10.213.0.0/22', '172.29.0.0/22', '192.168.212.0/22'] as const;

const reserved = [
  { cidr: '0.0.0.0/8', use: 'unspecified' },
  { cidr: '127.0.0.0/8', use: 'loopback' },
  { cidr: '169.254.0.0/16', use: 'link-local' },
  { cidr: '224.0.0.0/4', use: 'multicast' },
];

function overlapping(a: string, b: string): boolean {
  return overlap(parseSubnet(a), parseSubnet(b));
}

/** When none is free, the first is given, and the check for overlaps asks the user for another. */
export function defaultNodeSubnet(taken: Pick<Networking, 'podSubnet' | 'serviceSubnet'>): string {
  const isFree = (cidr: string): boolean =>
    !overlapping(cidr, taken.podSubnet) && !overlapping(cidr, taken.serviceSubnet);
  return nodeSubnets.find(isFree) ?? nodeSubnets[0];
}

export function* checkNetworks({ spec, trusts }: Subject): Generator<Finding> {
  const { networking } = spec;
  const perNode = nodeRangeSize(spec);
  const isUsable = Number.isInteger(perNode.prefix) && perNode.prefix >= 8 && perNode.prefix <= 28;
  if (!isUsable) {
    yield errorAt(
      perNode.path ?? [],
      'invalid-range-size',
      'node-cidr-mask-size must be a whole number from 8 to 28, such as 24.',
    );
  }
  const known = ranges.filter((range) => trusts(['networking', range]) && (isUsable || range !== 'podSubnet'));
  for (const [index, range] of known.entries()) {
    const cidr = networking[range];
    const path: Path = ['networking', range];
    const special = reserved.find((entry) => overlapping(cidr, entry.cidr));
    if (special) {
      const message = `${range} ${cidr} overlaps the ${special.use} range ${special.cidr}. Use a private range, such as one in 10.0.0.0/8.`;
      yield errorAt(path, 'reserved-subnet', message);
    }
    for (const other of known.slice(0, index).filter((earlier) => overlapping(cidr, networking[earlier]))) {
      const message = `${range} ${cidr} overlaps ${other} ${networking[other]}. Give one of them another range.`;
      // Point at a line that the user wrote.
      const isDefault = range === 'serviceSubnet' && cidr === defaultSubnets.serviceSubnet;
      yield errorAt(isDefault ? ['networking', other] : path, 'overlapping-subnets', message);
    }
    const { prefix } = parseSubnet(cidr);
    const { largest, smallest, need } = sizesFor(range, spec);
    if (prefix < largest) {
      const message = `${range} ${cidr} is larger than Kubernetes allows. Use a /${largest} or a smaller range.`;
      yield errorAt(path, 'subnet-too-large', message);
    } else if (prefix > smallest && countNodes(spec) <= maxNodes) {
      const message = `${range} ${cidr} is too small: ${need}. Use a /${smallest} or a larger range.`;
      yield errorAt(path, 'subnet-too-small', message);
    }
  }
  if (networking.kubeProxy === 'nftables' && compareVersions(spec.kubernetes, '1.31') < 0) {
    const message = `The nftables mode needs Kubernetes 1.31 or later, not ${spec.kubernetes}. Use iptables or a later version.`;
    yield errorAt(['networking', 'kubeProxy'], 'needs-newer-kubernetes', message);
  }
}

/** The prefix lengths between which a range must lie. */
function sizesFor(range: Range, spec: ClusterSpec): { largest: number; smallest: number; need: string } {
  const nodes = countNodes(spec);
  const bitsFor = (count: number): number => Math.ceil(Math.log2(count));
  switch (range) {
    case 'podSubnet': {
      const { prefix } = nodeRangeSize(spec);
      // The controller manager cuts a range into at most 2^16 pieces.
      return {
        largest: prefix - 16,
        smallest: prefix - bitsFor(nodes),
        need: `every node takes a /${prefix}, and the cluster has ${nodes}`,
      };
    }
    case 'serviceSubnet':
      return { largest: 12, smallest: 28, need: 'the DNS Service takes its address 10' };
    case 'nodeSubnet': {
      const workers = nodes - spec.controlPlane.count;
      const last = (workers > 0 ? nodeSubnetOffsets.worker + workers : nodeSubnetOffsets['control-plane'] + nodes) - 1;
      // One more for address 0 and one for broadcast.
      return { largest: 0, smallest: 32 - bitsFor(last + 2), need: `the last node takes its address ${last}` };
    }
  }
}

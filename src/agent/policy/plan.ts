import { isIP } from 'node:net';
import { type Json, listAt, valueAt } from '../../base/json.ts';
import { hasFinished, nameOf, textAt } from '../../kube/objects.ts';
import { selects } from '../../kube/selector.ts';
import { isAddress } from '../../spec/subnet.ts';

export interface Objects {
  policies: Json[];
  pods: Json[];
  namespaces: Json[];
}

export type Direction = 'ingress' | 'egress';

/** One end of a connection lies in one of these addresses or ranges, or, if `negated`, in none. */
export interface AddressMatch {
  end: 'source' | 'destination';
  ranges: string[];
  negated?: boolean;
}

export interface PortMatch {
  protocol: string;
  /** Absent for every port. */
  range?: [number, number];
}

export type Match = AddressMatch | PortMatch;

export interface DirectionPlan {
  /** A connection that meets all the matches of one of these is allowed. */
  allowed: Match[][];
  /** The addresses of this node's pods that are allowed nothing else. */
  isolated: string[];
  /** A policy selects a pod of this node whose address is not known yet, so any unknown address may be its. */
  awaitsAddress: boolean;
}

export interface Plan extends Record<Direction, DirectionPlan> {
  /** The addresses of this node's pods. */
  known: string[];
}

const directions = {
  ingress: { type: 'Ingress', peers: 'from', own: 'destination', other: 'source' },
  egress: { type: 'Egress', peers: 'to', own: 'source', other: 'destination' },
} as const;

const protocols = ['TCP', 'UDP', 'SCTP'];

const namespaceOf = (object: Json): string => textAt(object, 'metadata', 'namespace');

/** What one node must enforce: its own pods' side of every policy. */
export function planPolicies(objects: Objects, node: string): Plan {
  // A finished pod still lists an address that another may have by now.
  const pods = objects.pods.filter((pod) => !valueAt(pod, 'spec', 'hostNetwork') && !hasFinished(pod));
  const local = pods.filter((pod) => textAt(pod, 'spec', 'nodeName') === node);
  const planFor = (direction: Direction): DirectionPlan => planDirection(direction, local, { ...objects, pods });
  return { known: addressesOf(local), ingress: planFor('ingress'), egress: planFor('egress') };
}

function planDirection(direction: Direction, local: Json[], objects: Objects): DirectionPlan {
  const { peers, own, other } = directions[direction];
  const isolated = new Set<Json>();
  const allowed: Match[][] = [];
  for (const policy of objects.policies.filter((policy) => restricts(policy, direction))) {
    const namespace = namespaceOf(policy);
    const selector = valueAt(policy, 'spec', 'podSelector');
    const subjects = local.filter((pod) => namespaceOf(pod) === namespace && selects(selector, pod));
    if (subjects.length === 0) continue;
    for (const pod of subjects) isolated.add(pod);
    const subject: Match = { end: own, ranges: addressesOf(subjects) };
    const destinations = direction === 'ingress' ? subjects : objects.pods;
    for (const rule of listAt(policy, 'spec', direction)) {
      const ports = anyOf(listAt(rule, 'ports'), (port) => portMatches(port, destinations));
      for (const peer of anyOf(listAt(rule, peers), (entry) => peerMatches(entry, other, namespace, objects))) {
        allowed.push(...ports.map((port) => [subject, ...peer, ...port]));
      }
    }
  }
  const awaitsAddress = [...isolated].some((pod) => addressesOf([pod]).length === 0);
  return { allowed, isolated: addressesOf([...isolated]), awaitsAddress };
}

function restricts(policy: Json, direction: Direction): boolean {
  const types = listAt(policy, 'spec', 'policyTypes');
  if (types.length > 0) return types.includes(directions[direction].type);
  return direction === 'ingress' || listAt(policy, 'spec', 'egress').length > 0;
}

/** A rule with no peers, or no ports, does not narrow by them. */
function anyOf(entries: Json[], alternatives: (entry: Json) => Match[][]): Match[][] {
  return entries.length === 0 ? [[]] : entries.flatMap(alternatives);
}

function peerMatches(peer: Json, end: AddressMatch['end'], home: string, { pods, namespaces }: Objects): Match[][] {
  const block = valueAt(peer, 'ipBlock');
  if (block) {
    const ranges = [textAt(block, 'cidr'), ...listAt(block, 'except')].map(plainRange);
    if (ranges.includes('')) return [];
    return [ranges.map((range, index) => ({ end, ranges: [range], negated: index > 0 }))];
  }
  const selector = valueAt(peer, 'namespaceSelector');
  const within = new Set(selector ? namespaces.filter((entry) => selects(selector, entry)).map(nameOf) : [home]);
  const chosen = pods.filter((pod) => within.has(namespaceOf(pod)) && selects(valueAt(peer, 'podSelector'), pod));
  return [[{ end, ranges: addressesOf(chosen) }]];
}

function portMatches(entry: Json, destinations: Json[]): Match[][] {
  const protocol = textAt(entry, 'protocol') || 'TCP';
  const [port, endPort] = [valueAt(entry, 'port'), valueAt(entry, 'endPort')];
  if (!protocols.includes(protocol)) return [];
  if (typeof port === 'number') return [[{ protocol, range: [port, typeof endPort === 'number' ? endPort : port] }]];
  if (typeof port !== 'string') return [[{ protocol }]];
  // Each pod gives a name a number of its own.
  const numbered = destinations.map((pod) => ({ pod, numbers: portsNamed(pod, port, protocol) }));
  return [...new Set(numbered.flatMap(({ numbers }) => numbers))].map((number) => {
    const having = numbered.filter(({ numbers }) => numbers.includes(number)).map(({ pod }) => pod);
    return [
      { end: 'destination', ranges: addressesOf(having) },
      { protocol, range: [number, number] },
    ];
  });
}

function portsNamed(pod: Json, name: string, protocol: string): number[] {
  const sidecars = listAt(pod, 'spec', 'initContainers').filter((init) => textAt(init, 'restartPolicy') === 'Always');
  return [...listAt(pod, 'spec', 'containers'), ...sidecars]
    .flatMap((container) => listAt(container, 'ports'))
    .filter((port) => textAt(port, 'name') === name && (textAt(port, 'protocol') || 'TCP') === protocol)
    .map((port) => Number(valueAt(port, 'containerPort')));
}

function addressesOf(pods: Json[]): string[] {
  const listed = pods.flatMap((pod) => listAt(pod, 'status', 'podIPs').map((entry) => textAt(entry, 'ip')));
  return [...new Set(listed.filter(isAddress))].sort();
}

/** '' for what is no range. Kubernetes reads leading zeros as decimal, where nft would read octal. */
function plainRange(cidr: Json): string {
  const [, written = '', bits] = /^(.+)\/(\d+)$/.exec(String(cidr)) ?? [];
  const address = written.includes(':') ? written : written.replace(/\b0+(?=\d)/g, '');
  const fits = Number(bits) <= (isIP(address) === 4 ? 32 : 128);
  return isAddress(address) && fits ? `${address}/${Number(bits)}` : '';
}

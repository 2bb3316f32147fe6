import { digestOf } from '../../base/digest.ts';
import type { Role } from '../../spec/nodes.ts';

export type Side = 'ext' | 'int';

/** A name that does not fit is cut, and stays unique by a hash of the whole. */
function fitted(stem: string, ending: string, limit: number): string {
  // A balancer's takes no dot and may not begin like an internal one's host name, nor a group's like its ID.
  const plain = stem.replaceAll('.', '-').replace(/^(internal|sg)-/, 'k-$&');
  if (plain === stem && stem.length + ending.length < limit) return `${stem}-${ending}`;
  const hash = digestOf(stem).slice(0, 8);
  return `${plain.slice(0, limit - ending.length - 10).replace(/-+$/, '')}-${hash}-${ending}`;
}

/** Also that of its security group, and of the target group for the API behind it. */
export const balancerName = (clusterId: string, side: Side): string => fitted(clusterId, side, 32);

export const securityGroupName = (clusterId: string, of: 'nodes' | 'control-plane'): string =>
  fitted(clusterId, of, 255);

export const sshGroupName = (clusterId: string, index: number): string => fitted(clusterId, `ssh${index}`, 32);

/** Of a role and its instance profile. */
export const roleName = (clusterId: string, role: Role): string => fitted(`slipway-${clusterId}`, role, 64);

/** Matches the names of a cluster's roles before it has an ID. */
export function rolePattern(cluster: string): string {
  const start = `slipway-${cluster.replaceAll('.', '-')}`;
  return cluster.length <= 24 ? `${start}-????????-*` : `${start.slice(0, 40).replace(/-+$/, '')}*`;
}

/** The external balancer leads each of these ports to one control plane's sshd. It can have no more listeners. */
export const sshPorts = { first: 2200, last: 2248 };

export function partitionOf(region: string): string {
  const [, partition = 'aws'] =
    Object.entries({
      'cn-': 'aws-cn',
      'us-gov-': 'aws-us-gov',
      'us-iso-': 'aws-iso',
      'us-isob-': 'aws-iso-b',
      'us-isof-': 'aws-iso-f',
      'eu-isoe-': 'aws-iso-e',
      'eusc-': 'aws-eusc',
    }).find(([start]) => region.startsWith(start)) ?? [];
  return partition;
}

import { messageOf } from '../../base/errors.ts';
import { type Json, listAt, valueAt } from '../../base/json.ts';
import { isControlPlane, labelOf, nameOf, textAt } from '../../kube/objects.ts';
import { poolLabel } from '../../spec/nodes.ts';
import { addressAt, overlap, parseSubnet } from '../../spec/subnet.ts';
import { type ApproverSettings, servingSigner } from '../contract.ts';
import { asRange } from '../peers.ts';
import { type RequestedNames, readRequest } from './request.ts';

const nodePrefix = 'system:node:';
const usages = ['server auth', 'digital signature', 'key encipherment'];
/** Loopback, no address, and IPv4 addresses spelt as IPv6 ones, which clients take for the same. */
const nobodysRanges = ['127.0.0.0/8', '0.0.0.0/32', '::/127', '::ffff:0:0/96'];
const apiServiceNames = ['localhost', 'kubernetes', 'kubernetes.default'];
const roleLabels = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];

/** Marks a node that has had its pool's labels, so that one which is taken off stays off. */
export const labelledAnnotation = 'slipway/labelled';

/**
 * Why a request for a kubelet's serving certificate may not be approved, or undefined if it may. A kubelet words its
 * own Node's addresses, and the CA is the API's too, so that it lists a name is not enough.
 */
export function objectionTo(request: Json, nodes: readonly Json[], settings: ApproverSettings): string | undefined {
  const user = textAt(request, 'spec', 'username');
  const node = nodes.find((each) => nodePrefix + nameOf(each) === user);
  if (textAt(request, 'spec', 'signerName') !== servingSigner) return 'it is for another signer';
  if (!node || !listAt(request, 'spec', 'groups').includes('system:nodes')) return `${user} is no node of the cluster`;
  if (settings.inCloud && !textAt(node, 'spec', 'providerID')) return `the cloud knows no machine ${nameOf(node)}`;
  const asked = listAt(request, 'spec', 'usages').map(String);
  if (!asked.includes('server auth') || asked.some((usage) => !usages.includes(usage)))
    return "its usages are not a server's";

  let names: RequestedNames;
  try {
    names = readRequest(Buffer.from(textAt(request, 'spec', 'request'), 'base64').toString());
  } catch (error) {
    return messageOf(error);
  }
  if (names.commonName !== user || names.organization !== 'system:nodes') return `its subject is not ${user}`;
  const misspelt = names.dnsNames.find((name) => !/^[\w-]+(\.[\w-]+)*$/.test(name) || asRange(name));
  if (misspelt !== undefined) return `${JSON.stringify(misspelt)} is no host's name`;
  for (const name of [...names.dnsNames, ...names.addresses].map(canonical)) {
    if (!namesOf(node).includes(name)) return `${name} is not among the addresses of ${nameOf(node)}`;
    if (isClusters(name, settings)) return `${name} belongs to the cluster's own network`;
    if (!isControlPlane(node) && settings.apiNames.map(canonical).includes(name)) return `${name} is the API's`;
    const other = nodes.find((each) => each !== node && namesOf(each).includes(name));
    if (other) return `${name} is also ${nameOf(other)}'s`;
  }
  return undefined;
}

function canonical(name: string): string {
  const address = asRange(name);
  return address ? addressAt(address, 0) : name.toLowerCase();
}

function namesOf(node: Json): string[] {
  return [nameOf(node), ...listAt(node, 'status', 'addresses').map((entry) => textAt(entry, 'address'))].map(canonical);
}

function isClusters(name: string, { clusterRanges, dnsDomain }: ApproverSettings): boolean {
  const address = asRange(name);
  if (address) return [...nobodysRanges, ...clusterRanges].some((range) => overlap(parseSubnet(range), address));
  return apiServiceNames.includes(name) || name.endsWith('.svc') || name.endsWith(`.svc.${dnsDomain}`);
}

/** The labels of its pool that a node has yet to be given, or undefined if there is nothing to do. */
export function labelsDue(node: Json, { pools }: ApproverSettings): Record<string, string> | undefined {
  const pool = labelOf(node, poolLabel) ?? '';
  if (!Object.hasOwn(pools, pool) || valueAt(node, 'metadata', 'annotations', labelledAnnotation)) return undefined;
  // Any kubelet can name that pool, but only who holds the cluster's keys can give the role.
  if (pool === 'control-plane' && !isControlPlane(node)) return undefined;
  const labels = Object.entries(pools[pool] ?? {}).filter(([key]) => !roleLabels.includes(key));
  if (labels.length === 0) return undefined;
  return Object.fromEntries(labels.filter(([key]) => labelOf(node, key) === undefined));
}

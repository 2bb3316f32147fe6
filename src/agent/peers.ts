import { type Json, listAt } from '../base/json.ts';
import { nameOf, textAt } from '../kube/objects.ts';
import { addressAt, type Family, familyOf, type Subnet, tryParseSubnet } from '../spec/subnet.ts';

/** What the pod network needs to know of a Node. */
export interface Peer {
  name: string;
  ranges: Subnet[];
  /** Its first InternalIP of each family. */
  addresses: Partial<Record<Family, string>>;
}

/** A kubelet words its own Node, so whatever is not an address or a range is left out. */
export function peerOf(node: Json): Peer {
  const addresses: Peer['addresses'] = {};
  for (const entry of listAt(node, 'status', 'addresses')) {
    const single = textAt(entry, 'type') === 'InternalIP' ? asRange(textAt(entry, 'address')) : undefined;
    if (single) addresses[single.family] ??= addressAt(single, 0);
  }
  const ranges = listAt(node, 'spec', 'podCIDRs').flatMap((range) => tryParseSubnet(String(range)) ?? []);
  return { name: nameOf(node), ranges, addresses };
}

/** The range that holds only that address. */
export function asRange(address: string): Subnet | undefined {
  return tryParseSubnet(`${address}/${familyOf(address) === 'ipv4' ? 32 : 128}`);
}

import { errorAt, type Finding, type Path } from '../findings.ts';
import { machineOrigin, premisesOf } from '../providers.ts';
import type { ClusterSpec } from '../spec.ts';
import { familyOf, holds, parseSubnet } from '../subnet.ts';
import type { Subject } from './subject.ts';

export interface PlacedAddress {
  path: Path;
  address: string;
}

/** Those that slipway keeps on nodes: the API's, then those for ingress. */
export function placedVirtualAddresses({ networking: { apiServer, ingress } }: ClusterSpec): PlacedAddress[] {
  const { virtualAddress: address } = apiServer;
  return [
    ...(address === undefined ? [] : [{ path: ['networking', 'apiServer', 'virtualAddress'], address }]),
    ...(ingress?.virtualAddresses ?? []).map((one, index) => ({
      path: ['networking', 'ingress', 'virtualAddresses', index],
      address: one,
    })),
  ];
}

export function* checkVirtualAddresses({ spec, trusts }: Subject): Generator<Finding> {
  const origin = machineOrigin(spec);
  if (origin === 'local' || !trusts(['provider'])) return;
  const { apiServer, ingress, machineSubnets = [], ipFamily } = spec.networking;
  const ofIngress = ingress?.virtualAddresses ?? [];
  if (origin === 'cloud' && !premisesOf(spec)) {
    const message = "A cloud's network has no virtual addresses. Remove this, and use a Service of type LoadBalancer.";
    if (ofIngress.length > 0) yield { ...errorAt(['networking', 'ingress'], 'invalid-address', message), onKey: true };
    return;
  }
  for (const { path, address } of placedVirtualAddresses(spec)) {
    const near = machineSubnets.map(parseSubnet).filter(({ family }) => family === familyOf(address));
    if (near.length > 0 && !near.some((subnet) => holds(subnet, address))) {
      const message = `${address} lies in no machine network. Give a spare address on the machines' link.`;
      yield errorAt(path, 'invalid-address', message);
    }
  }
  for (const [index, address] of ofIngress.entries()) {
    const wrong = (message: string): Finding =>
      errorAt(['networking', 'ingress', 'virtualAddresses', index], 'invalid-address', message);
    if (address === apiServer.virtualAddress || address === apiServer.endpointAddress) {
      yield wrong(`${address} is the API's address too. Give ingress one of its own.`);
    } else if (ofIngress.slice(0, index).some((other) => familyOf(other) === familyOf(address))) {
      yield wrong('An earlier address is of the same family. Give at most one of IPv4 and one of IPv6.');
    } else if (familyOf(address) === 'ipv6' && ipFamily === 'ipv4' && trusts(['networking', 'ipFamily'])) {
      yield wrong(`${address} is IPv6, and the cluster has only IPv4. Give an IPv4 address.`);
    }
  }
}

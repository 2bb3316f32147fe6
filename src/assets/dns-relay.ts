import { machineOrigin } from '../spec/providers.ts';
import { hostAndPort } from '../spec/subnet.ts';
import { type AssetInputs, textAsset } from './graph.ts';

/** Not 53, which a node-local cache may want. */
const relayPort = 1053;

/** Local nodes' resolver has an IPv4 address. If pods have none, the control planes ask it on CoreDNS's behalf. */
export function needsDnsRelay({ spec }: AssetInputs): boolean {
  return spec.networking.ipFamily === 'ipv6' && machineOrigin(spec) === 'local';
}

/** Where the cluster's CoreDNS sends the names that are not the cluster's. */
export function upstreamResolvers(inputs: AssetInputs): string[] {
  if (!needsDnsRelay(inputs)) return ['/etc/resolv.conf'];
  return inputs.topology.controlPlanes.map(({ address }) => hostAndPort(address, relayPort));
}

export const dnsRelayConfig = textAsset(
  'dns-relay.conf',
  () => `.:${relayPort} {
    forward . /etc/resolv.conf {
        max_fails 0
    }
}
`,
);

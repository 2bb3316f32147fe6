import { splitEndpoint } from '../addresses.ts';
import { errorAt, type Finding, type Path } from '../findings.ts';
import { machineOrigin, premisesOf } from '../providers.ts';
import { familyOf } from '../subnet.ts';
import type { Subject } from './subject.ts';

const path: Path = ['networking', 'apiServer'];

const bothWays =
  'Under networking.apiServer, name your load balancer ("endpoint: api.example.com:6443"), or give a spare address ' +
  'on the control planes\' network for slipway to keep ("virtualAddress: 192.0.2.100").';

/** The user's machines get no balancer from slipway, so the config must say where the API is. */
export function* checkEndpoint({ spec, trusts }: Subject): Generator<Finding> {
  const origin = machineOrigin(spec);
  if (
    origin === 'local' ||
    !trusts(['provider']) ||
    !trusts([...path, 'endpoint']) ||
    !trusts([...path, 'virtualAddress'])
  )
    return;
  const { endpoint, endpointAddress, virtualAddress } = spec.networking.apiServer;
  const wrong = (field: string, message: string): Finding => errorAt([...path, field], 'invalid-endpoint', message);
  if (origin === 'cloud' && !premisesOf(spec)) {
    for (const [field, value] of Object.entries({ endpoint, endpointAddress, virtualAddress })) {
      if (value)
        yield wrong(
          field,
          'On a cloud, slipway makes the balancer. Remove this, and list your own name under extraNames.',
        );
    }
    return;
  }
  if (endpoint === undefined && virtualAddress === undefined) {
    if (origin === 'self-booting' || spec.controlPlane.count > 1) {
      const who = origin !== 'self-booting' ? 'Several control planes' : 'Machines that boot by themselves';
      yield errorAt(path, 'missing-endpoint', `${who} need one address for the API. ${bothWays}`);
    } else if (endpointAddress !== undefined) {
      yield wrong('endpointAddress', 'This is the address of an endpoint, and none is named. Add endpoint.');
    }
    return;
  }
  const { host, port = 6443 } = splitEndpoint(endpoint ?? '');
  if (virtualAddress !== undefined && port !== 6443) {
    yield wrong('endpoint', `A virtual address serves port 6443 only. Remove ":${port}", or use a load balancer.`);
  }
  if (virtualAddress !== undefined && endpointAddress !== undefined) {
    yield wrong('endpointAddress', 'The API is at your balancer or at the virtual address. Keep one of the two.');
  }
  const field = virtualAddress === undefined ? 'endpointAddress' : 'virtualAddress';
  const address = virtualAddress ?? endpointAddress;
  if (address === undefined) return;
  if (familyOf(host) && host !== address) {
    yield wrong('endpoint', `The endpoint is an address other than ${field}. Give a DNS name, or keep one of the two.`);
  }
  if (familyOf(address) === 'ipv6' && spec.networking.ipFamily === 'ipv4' && trusts(['networking', 'ipFamily'])) {
    yield wrong(field, `${address} is IPv6, and the cluster has only IPv4. Give an IPv4 address.`);
  }
}

// Reserved addresses, and who holds which address.
import { isIPv4 } from 'node:net';
import { rangeOf, toAddress, toNumber } from '../../cloud/addresses.ts';
import { invalid, notSimulated } from '../errors.ts';
import { checkRegion, failLate, linkTo, refer } from './links.ts';

/** The last few of the machines' public range are Cloud NAT's. */
const externalRange = '203.0.113.0/25';
export const natAddress = '203.0.113.250';

/** `{ address, network, user }` for each address of an instance or a forwarding rule. An external one has no network. */
function holdings(state) {
  const ofInstance = (user) => {
    const [{ networkIP, network, accessConfigs = [] }] = user.body.networkInterfaces;
    return [{ address: networkIP, network, user }, ...accessConfigs.map(({ natIP }) => ({ address: natIP, user }))];
  };
  const ofRule = (user) => ({ address: user.body.IPAddress, network: user.body.network, user });
  return [...state.all('instances').flatMap(ofInstance), ...state.all('forwardingRules').map(ofRule)];
}

export const holdersOf = (state, address, network) =>
  holdings(state)
    .filter((one) => one.address === address && one.network === network)
    .map(({ user }) => user);

export const reservationOf = (state, address, network) =>
  state
    .all('addresses')
    .find(({ body }) => body.address === address && state.get(body.subnetwork)?.body.network === network);

/** Google keeps the first two and the last two of a subnetwork. */
function usableIn(subnetwork) {
  const { first, last } = rangeOf(subnetwork?.body.ipCidrRange ?? externalRange);
  return { first: first + 2, last: last - 2 };
}

/** In a subnetwork, or without one an external address. */
function freeAddress(state, subnetwork) {
  const { first, last } = usableIn(subnetwork);
  const network = subnetwork?.body.network;
  for (let number = first; number <= last; number++) {
    const address = toAddress(number);
    if (!reservationOf(state, address, network) && holdersOf(state, address, network).length === 0) return address;
  }
  return failLate(400, 'IP_SPACE_EXHAUSTED', `IP space of '${subnetwork?.path}' is exhausted.`);
}

function checkWithin(field, address, subnetwork) {
  const { first, last } = usableIn(subnetwork);
  if (!isIPv4(address) || toNumber(address) < first || toNumber(address) > last)
    invalid(field, address, 'Requested internal IP is outside the usable part of the subnetwork CIDR range.');
}

/** The address that `user` asks for, by number or by its reservation's URL, in a subnetwork or else external. */
export function takeAddress(call, field, wanted, subnetwork, user) {
  const { state } = call;
  if (!wanted) return freeAddress(state, subnetwork);
  const named = !isIPv4(wanted) && refer(call, field, wanted, 'addresses');
  const address = named ? named.body.address : wanted;
  if (subnetwork) checkWithin(field, address, subnetwork);
  const reservation = reservationOf(state, address, subnetwork?.body.network);
  if (!reservation && !subnetwork)
    invalid(field, wanted, `The specified external IP address '${address}' was not found in this region.`);
  if (reservation) {
    refer(call, field, reservation.path, 'addresses', subnetwork ? 'useInternal' : 'use');
    checkRegion(field, reservation, user);
  }
  return address;
}

export const inUse = (address) =>
  failLate(400, 'IP_IN_USE_BY_ANOTHER_RESOURCE', `IP '${address}' is already being used by another resource.`);

export const addresses = {
  labelled: true,
  permissionFor: (verb, body) =>
    ['create', 'delete'].includes(verb) && body?.addressType === 'INTERNAL' ? `${verb}Internal` : verb,
  make(call, resource) {
    const { state } = call;
    // Its definition says that only setLabels gives it labels.
    const body = {
      addressType: 'EXTERNAL',
      networkTier: 'PREMIUM',
      description: '',
      ...resource.body,
      labels: undefined,
    };
    resource.body = body;
    if (body.ipVersion === 'IPV6') notSimulated('IPv6');
    if (body.addressType !== 'INTERNAL') {
      for (const field of ['subnetwork', 'purpose'])
        if (body[field]) invalid(`resource.${field}`, body[field], 'Only an INTERNAL address has one.');
      if (body.address && holdersOf(state, body.address).length === 0)
        invalid('resource.address', body.address, 'Specified IP address is not allocated to the project.');
      body.address ??= freeAddress(state);
      return;
    }
    const subnetwork = refer(call, 'resource.subnetwork', body.subnetwork, 'subnetworks', 'use');
    checkRegion('resource.subnetwork', subnetwork, resource);
    body.address ??= freeAddress(state, subnetwork);
    checkWithin('resource.address', body.address, subnetwork);
    if (reservationOf(state, body.address, subnetwork.body.network))
      invalid('resource.address', body.address, 'Specified IP address is already reserved.');
    Object.assign(body, { subnetwork: linkTo(subnetwork.path), purpose: body.purpose ?? 'GCE_ENDPOINT' });
  },
  shown(state, { body, busyWith }) {
    const users = holdersOf(state, body.address, state.get(body.subnetwork)?.body.network).map(
      (one) => one.body.selfLink,
    );
    if (busyWith === 'insert') return { status: 'RESERVING', address: undefined };
    return { status: users.length > 0 ? 'IN_USE' : 'RESERVED', users };
  },
  uses: (_, { body }) => [body.subnetwork],
  charges: (_, { body }) => ({ [body.subnetwork ? 'INTERNAL_ADDRESSES' : 'STATIC_ADDRESSES']: 1 }),
};

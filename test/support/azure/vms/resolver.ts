import { same } from '../arm/basics.ts';
import { internet } from './layout.ts';

/** The cloud's own names, and the labels of its public addresses. No other name exists. */
function addressOf(state, name) {
  const { managementHost, loginHost, portalHost } = state.settings;
  if ([managementHost, loginHost, portalHost].some((host) => same(host, name))) return internet.arm;
  return state.all('publicIPAddresses').find(({ properties }) => same(properties.dnsSettings?.fqdn, name))?.inner
    .address;
}

/** Answers the DNS queries that come to a UDP socket. */
export function serveNames(state, socket) {
  socket.on('message', (query, { address, port }) => {
    const labels = [];
    let end = 12;
    for (; query[end] > 0; end += query[end] + 1) labels.push(query.toString('latin1', end + 1, end + 1 + query[end]));
    const found = addressOf(state, labels.join('.'));
    const isForAddress = query[end + 1] === 0 && query[end + 2] === 1;
    // A pointer to the question's name, type A, class IN, a second to live, and four bytes.
    const record =
      found && isForAddress ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, ...found.split('.').map(Number)] : [];
    const header = [query[0], query[1], 0x81, found ? 0x80 : 0x83, 0, 1, 0, Number(record.length > 0), 0, 0, 0, 0];
    socket.send(Buffer.from([...header, ...query.subarray(12, end + 5), ...record]), port, address, () => {});
  });
}

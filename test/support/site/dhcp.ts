// The site's own DHCP server (RFC 2131). It gives addresses, and knows nothing of booting from the network.
import { platformAddress } from '../cloud/addresses.ts';
import { link, pool } from './addresses.ts';

const types = { discover: 1, offer: 2, request: 3, ack: 5, nak: 6 };
const codes = { mask: 1, router: 3, resolver: 6, wanted: 50, leaseTime: 51, type: 53, server: 54, end: 255 };
const headerLength = 240;
const oneDay = [0, 1, 0x51, 0x80];
const bytesOf = (address) => address.split('.').map(Number);

function optionsOf(packet) {
  const options = new Map();
  for (let at = headerLength; at < packet.length && packet[at] !== codes.end; ) {
    const isPadding = packet[at] === 0;
    if (!isPadding) options.set(packet[at], packet.subarray(at + 2, at + 2 + packet[at + 1]));
    at += isPadding ? 1 : 2 + packet[at + 1];
  }
  return options;
}

function replyTo(packet, type, address) {
  const header = Buffer.from(packet.subarray(0, headerLength)).fill(0, 44, 236);
  header[0] = 2;
  header.set(bytesOf(address), 16);
  const lease = [
    [codes.leaseTime, oneDay],
    [codes.mask, [255, 255, 255, 0]],
    [codes.router, bytesOf(link.gateway)],
    [codes.resolver, bytesOf(platformAddress)],
  ];
  const options = [[codes.type, [type]], [codes.server, bytesOf(link.gateway)], ...(type === types.nak ? [] : lease)];
  const encoded = options.flatMap(([code, value]) => [code, value.length, ...value]);
  // Old clients take nothing shorter.
  return Buffer.concat([header, Buffer.from([...encoded, codes.end])], 300);
}

export function serveDhcp(socket) {
  const assigned = new Map();
  const dhcp = {
    /** Set it to false, and nothing is answered. */
    isOn: true,
    /** The address that each MAC address has taken. */
    leases: new Map(),
    reserve: (mac, address) => void assigned.set(mac.toLowerCase(), address),
  };

  function addressFor(mac) {
    const taken = [...assigned.values()];
    for (let host = pool.first; host <= pool.last && !assigned.has(mac); host++) {
      if (!taken.includes(link.prefix + host)) assigned.set(mac, link.prefix + host);
    }
    return assigned.get(mac);
  }

  socket.setBroadcast(true);
  socket.on('message', (packet) => {
    if (!dhcp.isOn || packet.length < headerLength || packet[0] !== 1) return;
    const options = optionsOf(packet);
    const mac = packet.toString('hex', 28, 34).match(/../g).join(':');
    const address = addressFor(mac);
    const send = (type, given) => socket.send(replyTo(packet, type, given), 68, '255.255.255.255', () => {});
    const [type] = options.get(codes.type) ?? [];
    if (!address || (options.get(codes.server)?.join('.') ?? link.gateway) !== link.gateway) return;
    if (type === types.discover) send(types.offer, address);
    if (type !== types.request) return;
    if ((options.get(codes.wanted) ?? packet.subarray(12, 16)).join('.') !== address) return send(types.nak, '0.0.0.0');
    dhcp.leases.set(mac, address);
    send(types.ack, address);
  });
  return dhcp;
}

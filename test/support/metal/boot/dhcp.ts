// A DHCP client (RFC 2131) that can also ask what to boot, as PXE 2.1 has it.
import { randomBytes } from 'node:crypto';

const types = { discover: 1, offer: 2, request: 3, ack: 5 };
const codes = { vendor: 43, wanted: 50, type: 53, server: 54, asked: 55, class: 60, user: 77, arch: 93, uuid: 97 };
const pxeCodes = { control: 6, servers: 8, menu: 9, item: 71 };
const fileIsFinal = 8;
const bytesOf = (address) => address.split('.').map(Number);
const encode = (options) => options.flatMap(([code, value]) => [code, value.length, ...value]);

function decode(bytes = Buffer.alloc(0)) {
  const options = new Map();
  for (let at = 0; at < bytes.length && bytes[at] !== 255; at += bytes[at] === 0 ? 1 : 2 + bytes[at + 1]) {
    if (bytes[at] !== 0) options.set(bytes[at], bytes.subarray(at + 2, at + 2 + bytes[at + 1]));
  }
  return options;
}

function replyOf(packet) {
  const options = decode(packet.subarray(240));
  const addressAt = (at) => (packet.readUInt32BE(at) ? packet.subarray(at, at + 4).join('.') : undefined);
  return {
    ...{ type: options.get(codes.type)?.[0], server: options.get(codes.server)?.join('.') },
    ...{ address: addressAt(16), next: addressAt(20), file: packet.toString('latin1', 108, 236).split('\0')[0] },
    isPxe: String(options.get(codes.class)).startsWith('PXEClient'),
    pxe: decode(options.get(codes.vendor)),
  };
}

/** What a network ROM says of itself. */
export function pxeIdentity({ mac, bootMode }, isIpxe) {
  const arch = bootMode === 'UEFI' ? 7 : 0;
  return [
    [codes.class, Buffer.from(`PXEClient:Arch:0000${arch}:UNDI:002001`)],
    [codes.arch, [0, arch]],
    [codes.uuid, Buffer.from(`00${mac.replaceAll(':', '').padStart(32, '0')}`, 'hex')],
    ...(isIpxe ? [[codes.user, Buffer.from('iPXE')]] : []),
  ];
}

/** Gives the card an address. With an `identity` it also gives the `file` to boot and its `server`. */
export async function configure(card, { mac, identity = [], patienceMs, signal }) {
  const socket = await card.bind('0.0.0.0', 68);
  socket.setBroadcast(true);
  const id = randomBytes(4);

  /** Repeats a message until `pick` finds what it looks for among the replies. */
  function exchange(type, options, pick, { to = ['255.255.255.255', 67], own = '0.0.0.0' } = {}) {
    const header = Buffer.alloc(240);
    header.set([1, 1, 6, 0, ...id, 0, 0, own === '0.0.0.0' ? 0x80 : 0, 0, ...bytesOf(own)]);
    header.write(mac.replaceAll(':', ''), 28, 'hex');
    header.set([99, 130, 83, 99], 236);
    const all = [[codes.type, [type]], [codes.asked, [1, 3, 6, 43, 60, 66, 67]], ...identity, ...options];
    const packet = Buffer.concat([header, Buffer.from([...encode(all), 255]), Buffer.alloc(60)]);
    const replies = [];
    const until = Date.now() + patienceMs;
    return new Promise((resolve) => {
      const end = (result) => {
        clearInterval(timer);
        socket.off('message', hear);
        resolve(result);
      };
      const hear = (reply) => {
        if (reply[0] !== 2 || !reply.subarray(4, 8).equals(id)) return;
        replies.push(replyOf(reply));
        if (pick(replies)) end(pick(replies));
      };
      const send = () => (signal.aborted || Date.now() > until ? end() : socket.send(packet, to[1], to[0], () => {}));
      const timer = setInterval(send, 500);
      socket.on('message', hear);
      send();
    });
  }

  async function bootFile(proxy, own) {
    if (proxy.file && (!proxy.pxe.has(pxeCodes.menu) || proxy.pxe.get(pxeCodes.control)?.[0] & fileIsFinal))
      return proxy;
    const item = proxy.pxe.get(pxeCodes.menu)?.subarray(0, 2);
    const options = item ? [[codes.vendor, [...encode([[pxeCodes.item, [...item, 0, 0]]]), 255]]] : [];
    const pick = (replies) => replies.find(({ type, file }) => type === types.ack && file);
    return (
      (await exchange(types.request, options, pick, { to: [proxy.server, 4011], own })) ??
      fail('no boot file was named')
    );
  }

  try {
    const { offer, proxy } =
      (await exchange(types.discover, [], (replies) => {
        const found = { offer: replies.find(({ address }) => address), proxy: replies.find(({ isPxe }) => isPxe) };
        return found.offer && (found.proxy || identity.length === 0) && found;
      })) ?? fail(identity.length > 0 ? 'no offer to boot' : 'no address by DHCP');
    const wanted = [
      [codes.wanted, bytesOf(offer.address)],
      [codes.server, bytesOf(offer.server)],
    ];
    const { address } =
      (await exchange(types.request, wanted, (replies) =>
        replies.find((one) => one.type === types.ack && one.address),
      )) ?? fail('no lease');
    await card.setAddress(address);
    if (identity.length === 0) return { address };
    const { file, next, server } = await bootFile(proxy, address);
    return { address, file, server: next ?? server };
  } finally {
    socket.close();
  }
}

function fail(why) {
  throw new Error(why);
}

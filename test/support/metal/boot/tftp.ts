import { on } from 'node:events';

const [data, ack, error, optionAck] = [3, 4, 5, 6];

/** Reads a file by TFTP (RFC 1350), in larger blocks if the server agrees (RFC 2348). */
export async function readByTftp(card, server, file) {
  const socket = await card.bind('0.0.0.0', 0);
  const blocks = [];
  let blockSize = 512;
  try {
    const packets = on(socket, 'message', { signal: AbortSignal.timeout(60_000) });
    socket.send(`\0\x01${file}\0octet\0blksize\0${1432}\0`, 69, server);
    for await (const [packet, from] of packets) {
      const kind = packet.readUInt16BE(0);
      if (kind === error) throw new Error(`TFTP refused ${file}: ${packet.toString('latin1', 4, packet.length - 1)}`);
      if (kind === optionAck) blockSize = Number(packet.toString('latin1', 2).split('\0')[1]);
      const isNext = kind === data && packet.readUInt16BE(2) === blocks.length + 1;
      if (isNext) blocks.push(packet.subarray(4));
      const receipt = Buffer.from([0, ack, blocks.length >> 8, blocks.length & 255]);
      await new Promise((resolve) => socket.send(receipt, from.port, server, resolve));
      if (isNext && packet.length - 4 < blockSize) return Buffer.concat(blocks);
    }
  } finally {
    socket.close();
  }
}

import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

async function ready(opened, event) {
  await once(opened, event);
  return opened;
}

/** Where a rack's sockets are when it has no site. Every port is one that happens to be free. */
export const loopback = {
  ports: { redfish: 0, ipmi: 0 },
  bmcAddress: async () => '127.0.0.1',
  listen: (address, port) => ready(createServer().listen(port, address), 'listening'),
  bind: (address, port) => ready(createSocket('udp4').bind(port, address), 'listening'),
  reaches: (address) => /^127(\.\d+){3}$/.test(address),
  connect: (host, port) => ready(connect({ host, port }), 'connect'),
  plug: () => ({ ...loopback, unplug() {} }),
  leaseOf: ({ number }) => `127.0.90.${number}`,
};

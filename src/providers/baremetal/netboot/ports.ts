import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { errnoOf, messageOf, SlipwayError } from '../../../base/errors.ts';

export interface Port {
  protocol: 'TCP' | 'UDP';
  address: string;
  port: number;
}

export function portFailure(error: unknown, { protocol, address, port }: Port): SlipwayError {
  const place = `${protocol} port ${port} of ${address === '0.0.0.0' ? 'this machine' : address}`;
  const purpose = protocol === 'TCP' ? 'serve what the hosts boot' : 'answer PXE';
  const otherWay = protocol === 'TCP' ? 'set another bootServer.port' : 'boot the hosts from virtual media';
  const failure = (code: string, reason: string, hint?: string): SlipwayError =>
    new SlipwayError(code, `slipway cannot ${purpose}: ${reason}.`, { kind: 'infrastructure', hint, cause: error });
  switch (errnoOf(error)) {
    case 'EADDRINUSE':
      return failure('port-taken', `${place} is in use`, `"ss -lnptu" shows by what. Stop that, or ${otherWay}.`);
    case 'EACCES':
      return failure('needs-root', `this user may not open ${place}`, `Run slipway as root, or ${otherWay}.`);
    case 'EADDRNOTAVAIL':
      return foreignAddress(address);
    default:
      return failure('port-unavailable', `${place} did not open: ${messageOf(error)}`);
  }
}

export function foreignAddress(address: string): SlipwayError {
  return new SlipwayError(
    'invalid-boot-address',
    `The hosts are to boot from ${address}, which is no IPv4 address of this machine.`,
    {
      kind: 'config',
      hint: "Set bootServer.address to this machine's address on the hosts' network.",
    },
  );
}

/** Opens the ports that dnsmasq will, and closes them. */
export async function checkPxePorts(address: string): Promise<void> {
  // A DHCP server for another link, such as libvirt's, shares its port. A second PXE server must not.
  const ports = [
    { address: '0.0.0.0', port: 67, reuseAddr: true },
    { address: '0.0.0.0', port: 4011, reuseAddr: false },
    { address, port: 69, reuseAddr: false },
  ];
  for (const { reuseAddr, ...place } of ports) {
    const socket = createSocket({ type: 'udp4', reuseAddr });
    try {
      await once(socket.bind({ ...place, exclusive: true }), 'listening');
    } catch (error) {
      throw portFailure(error, { protocol: 'UDP', ...place });
    } finally {
      await once(socket.close(), 'close');
    }
  }
}

/** This machine's address on the way to another. Nothing is sent. */
export async function addressTowards(other: string): Promise<string> {
  const socket = createSocket('udp4');
  try {
    socket.connect(9, other);
    await once(socket, 'connect');
    return socket.address().address;
  } catch (error) {
    throw new SlipwayError('no-route', `This machine has no IPv4 route to ${other}: ${messageOf(error)}`, {
      kind: 'infrastructure',
      hint: "Set bootServer.address to this machine's address on the hosts' network.",
    });
  } finally {
    socket.close();
  }
}

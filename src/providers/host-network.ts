import { createSocket, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, isIPv6, type Server } from 'node:net';
import * as z from 'zod';
import { errnoOf, messageOf, SlipwayError } from '../base/errors.ts';
import { readIfPresent } from '../base/files.ts';
import { protocols } from '../spec/spec.ts';
import type { PortSpec } from './provider.ts';

export interface BoundPort {
  /** With the host port that it got. */
  port: PortSpec;
  socket: Server | Socket;
}

export const portsSchema = z.array(
  z.object({
    protocol: z.enum(protocols),
    hostAddress: z.string(),
    hostPort: z.number(),
    machineAddress: z.string(),
    machineIpv6Address: z.string().optional(),
    machinePort: z.number(),
  }),
);

/**
 * Gives each port that asks for any host port the one that it had, unless another now asks for that by number.
 * The first is the API's, which stays the same port whichever machine it leads to.
 */
export function withEarlierHostPorts(ports: readonly PortSpec[], earlier: readonly PortSpec[]): PortSpec[] {
  const left = new Set(earlier.filter((old) => !ports.some((port) => isSameHostPort(port, old))));
  return ports.map((port, index) => {
    if (port.hostPort !== 0) return port;
    const isSame = (old: PortSpec): boolean =>
      old === earlier[0] || index === 0
        ? old === earlier[index]
        : old.protocol === port.protocol &&
          old.machineAddress === port.machineAddress &&
          old.machinePort === port.machinePort;
    const old = [...left].find(isSame);
    if (old) left.delete(old);
    return { ...port, hostPort: old?.hostPort ?? 0 };
  });
}

type HostPort = Pick<PortSpec, 'protocol' | 'hostPort'>;

export function isSameHostPort(a: HostPort, b: HostPort): boolean {
  return a.protocol === b.protocol && a.hostPort === b.hostPort;
}

/** Binds all the ports on the host, or none. One that asks for any port gets `earlier`'s again if that is free. */
export async function bindPorts(ports: readonly PortSpec[], earlier: readonly PortSpec[]): Promise<BoundPort[]> {
  const bound: BoundPort[] = [];
  const preferred = withEarlierHostPorts(ports, earlier);
  try {
    // Fixed ports go first, so that a free choice cannot take one.
    for (const [index, port] of [...preferred.entries()].sort(([, a], [, b]) => b.hostPort - a.hostPort)) {
      const takesAny = ports[index]?.hostPort === 0;
      bound[index] = await (takesAny ? bind(port).catch(() => bind({ ...port, hostPort: 0 })) : bind(port));
    }
    return bound;
  } catch (error) {
    closePorts(bound);
    throw error;
  }
}

export function closePorts(bound: readonly BoundPort[]): void {
  for (const { socket } of Object.values(bound)) socket.close();
}

async function bind(port: PortSpec): Promise<BoundPort> {
  if (port.protocol === 'SCTP') {
    throw new SlipwayError(
      'port-unavailable',
      `Cannot publish ${placeOf(port)}: embedded nodes' ports are relayed by Node.js, which has no SCTP.`,
      {
        kind: 'infrastructure',
        hint: 'Use the docker or podman provider, or leave the port out.',
      },
    );
  }
  const socket =
    port.protocol === 'TCP'
      ? createServer((early) => early.destroy()).listen(port.hostPort, port.hostAddress)
      : createSocket(isIPv6(port.hostAddress) ? 'udp6' : 'udp4').bind(port.hostPort, port.hostAddress);
  try {
    await once(socket, 'listening');
  } catch (error) {
    socket.close();
    throw bindFailure(port, error);
  }
  const address = socket.address();
  return { socket, port: { ...port, hostPort: typeof address === 'object' && address ? address.port : port.hostPort } };
}

function placeOf({ protocol, hostPort, hostAddress }: PortSpec): string {
  return `${protocol} port ${hostPort} on ${hostAddress}`;
}

const bindReasons: Record<string, string> = {
  EADDRNOTAVAIL: 'this host has no such address',
  EAFNOSUPPORT: 'IPv6 is off on this host',
};

function bindFailure(port: PortSpec, cause: unknown): SlipwayError {
  const place = placeOf(port);
  if (errnoOf(cause) === 'EADDRINUSE') {
    const hint = 'Stop what holds it, or choose another port in the config; 0 takes any free one.';
    return new SlipwayError('port-taken', `${place} is already in use.`, { kind: 'infrastructure', hint, cause });
  }
  const reason = bindReasons[errnoOf(cause) ?? ''] ?? messageOf(cause);
  return new SlipwayError('port-unavailable', `Cannot publish ${place}: ${reason}.`, { kind: 'infrastructure', cause });
}

export async function whyNoIpv6(): Promise<string | undefined> {
  const disabled = (await readIfPresent('/proc/sys/net/ipv6/conf/all/disable_ipv6'))?.trim();
  if (disabled === '0') return undefined;
  return disabled ? `net.ipv6.conf.all.disable_ipv6 is ${disabled}` : 'its kernel runs without it';
}

export async function requireIpv6(): Promise<void> {
  const cause = await whyNoIpv6();
  if (!cause) return;
  throw new SlipwayError('ipv6-unavailable', `The cluster needs IPv6, which is off on this host: ${cause}.`, {
    kind: 'infrastructure',
    hint: 'Nothing was made. Turn IPv6 on, or set networking.ipFamily to ipv4.',
  });
}

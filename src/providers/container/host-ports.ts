import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import * as z from 'zod';
import { errnoOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { type Container, labels } from '../engine.ts';
import {
  type BoundPort,
  bindPorts,
  closePorts,
  isSameHostPort,
  portsSchema,
  withEarlierHostPorts,
} from '../host-network.ts';
import type { PortSpec } from '../provider.ts';
import type { Dialect } from './dialect.ts';

export const hostPortsFormat = new StoredFormat(1, z.object({ ports: portsSchema }));

/** A port's place on the host. Unlike one that the engine picks, one that we name is the same after a restart. */
export class HostPorts {
  /** A port may be between two containers, or wait for its own to be made anew. */
  private readonly note: StoredFile<{ ports: PortSpec[] }>;
  /** Until they are recorded. */
  private chosen: PortSpec[] | undefined;
  private held: BoundPort[] = [];

  constructor(folder: string) {
    this.note = hostPortsFormat.fileAt(join(folder, 'ports.json'));
  }

  /** Those that the cluster's containers have stay the cluster's. The others are held until their container starts. */
  async choose(wanted: readonly PortSpec[], existing: readonly Container[]): Promise<void> {
    this.release();
    const preferred = withEarlierHostPorts(wanted, (await this.note.read())?.ports ?? []);
    const unclaimed = new Map(existing.map((container) => [container.labels[labels.address], [...container.ports]]));
    const isOurs = (port: PortSpec): boolean =>
      existing.some(({ ports }) => ports.some((one) => isSameHostPort(one, port)));
    const chosen: PortSpec[] = [];
    // Fixed ports go first, so that a free choice cannot take one.
    for (const [index, asked] of [...preferred.entries()].sort(([, a], [, b]) => b.hostPort - a.hostPort)) {
      const port = takeFrom(unclaimed.get(asked.machineAddress) ?? [], asked);
      const holdAny = (error: unknown): Promise<PortSpec> =>
        wanted[index]?.hostPort === 0 ? this.hold({ ...port, hostPort: 0 }) : Promise.reject(error);
      chosen[index] = isOurs(port) ? port : await this.hold(port).catch(holdAny);
    }
    this.chosen = chosen;
  }

  async record(): Promise<PortSpec[]> {
    const ports = await this.all();
    await this.note.write({ ports });
    this.chosen = undefined;
    return ports;
  }

  /** In the order in which they were wanted. */
  async all(): Promise<PortSpec[]> {
    return this.chosen ?? (await this.note.read())?.ports ?? [];
  }

  /** The names of those that were made with other ports. */
  async outdatedAmong(containers: readonly Container[]): Promise<string[]> {
    const all = await this.all();
    const isOutdated = (container: Container): boolean => {
      const wanted = all.filter(({ machineAddress }) => machineAddress === container.labels[labels.address]);
      return (
        wanted.some((port) => !container.ports.some((found) => isPublishedAs(port, found))) ||
        container.ports.some((found) => !wanted.some((port) => isPublishedAs(port, found)))
      );
    };
    return containers.filter(isOutdated).map(({ name }) => name);
  }

  release(machineAddress?: string): void {
    const isMeant = ({ port }: BoundPort): boolean => (machineAddress ?? port.machineAddress) === port.machineAddress;
    closePorts(this.held.filter(isMeant));
    this.held = this.held.filter((bound) => !isMeant(bound));
  }

  private async hold(port: PortSpec): Promise<PortSpec> {
    if (port.protocol === 'SCTP' && port.hostPort > 0) return port;
    try {
      // Node.js has no SCTP sockets, so a free TCP port stands in.
      const [bound] = await bindPorts([{ ...port, protocol: port.protocol === 'UDP' ? 'UDP' : 'TCP' }], []);
      if (bound) this.held.push(bound);
      return { ...port, hostPort: bound?.port.hostPort ?? 0 };
    } catch (error) {
      // The engine may bind low ports that we may not.
      if (error instanceof Error && errnoOf(error.cause) === 'EACCES') return port;
      throw error;
    }
  }
}

function takeFrom(published: Container['ports'], port: PortSpec): PortSpec {
  const index = published.findIndex(
    ({ protocol, containerPort, hostPort }) =>
      protocol === port.protocol && containerPort === port.machinePort && [0, hostPort].includes(port.hostPort),
  );
  const [found] = index < 0 ? [] : published.splice(index, 1);
  return { ...port, hostPort: found?.hostPort ?? port.hostPort };
}

/** An engine may show a port that is open to all under either family's name for that. */
function isPublishedAs(port: PortSpec, found: Container['ports'][number]): boolean {
  const placeOf = (address: string): string => (['0.0.0.0', '::'].includes(address) ? '' : address);
  return (
    isSameHostPort(port, found) &&
    port.machinePort === found.containerPort &&
    placeOf(port.hostAddress) === placeOf(found.hostAddress)
  );
}

/** The port as an engine can publish it. */
export function publishable(port: PortSpec, dialect: Dialect, task: Task): PortSpec {
  if (port.machineIpv6Address && !isIPv6(port.hostAddress)) {
    const message = `An engine leads ${port.hostAddress} to the node's IPv4 address, where the Services of this cluster do not answer. Publish port ${port.machinePort} on :: instead.`;
    task.emit({ type: 'warning', code: 'family-mismatch', message });
  }
  if (port.hostAddress !== '::1' || dialect.publishesIpv6Loopback) return port;
  const message = `${dialect.title} cannot publish on ::1, so port ${port.machinePort} is published on 127.0.0.1.`;
  task.emit({ type: 'warning', code: 'port-changed', message });
  return { ...port, hostAddress: '127.0.0.1' };
}

import * as z from 'zod';
import { protocols } from '../../spec/spec.ts';
import type { Container, EngineImage } from '../engine.ts';

function mapping(
  protocol: string,
  containerPort: number,
  hostAddress: string | undefined,
  hostPort: number,
): Container['ports'] {
  const known = protocols.find((name) => name === protocol.toUpperCase());
  return known && hostPort > 0
    ? [{ protocol: known, containerPort, hostAddress: hostAddress || '127.0.0.1', hostPort }]
    : [];
}

/** Docker's, and podman's since 2.0. */
const portsByName = z
  .record(z.string(), z.array(z.object({ HostIp: z.string().optional(), HostPort: z.string() })).nullable())
  .transform((ports) =>
    Object.entries(ports).flatMap(([name, bindings]) => {
      const [port, protocol = 'tcp'] = name.split('/');
      return (bindings ?? []).flatMap(({ HostIp, HostPort }) =>
        mapping(protocol, Number(port), HostIp, Number(HostPort)),
      );
    }),
  );

/** podman's up to 1.9. */
const portList = z
  .array(
    z.object({ hostPort: z.number(), containerPort: z.number(), protocol: z.string(), hostIP: z.string().optional() }),
  )
  .transform((ports) =>
    ports.flatMap((port) => mapping(port.protocol, port.containerPort, port.hostIP, port.hostPort)),
  );

export const containerSchema = z
  .object({
    Name: z.string(),
    State: z.object({ Status: z.string() }),
    Config: z.object({ Labels: z.record(z.string(), z.string()).nullish(), Image: z.string().optional() }),
    Mounts: z.array(z.object({ Destination: z.string().optional(), Name: z.string().optional() })).nullish(),
    NetworkSettings: z.object({ Ports: z.union([portList, portsByName]).nullish() }),
    HostConfig: z.object({ PortBindings: portsByName.nullish() }).optional(),
  })
  .transform(({ Name, State, Config, Mounts, NetworkSettings, HostConfig }): Container => {
    const published = NetworkSettings.Ports ?? [];
    return {
      name: Name.replace(/^\//, ''),
      running: State.Status === 'running',
      paused: State.Status === 'paused',
      image: Config.Image ?? '',
      volume: Mounts?.find(({ Destination }) => Destination === '/var')?.Name,
      labels: Config.Labels ?? {},
      // A stopped container has only the ports that it asked for.
      ports: published.length > 0 ? published : (HostConfig?.PortBindings ?? []),
    };
  });

export const imageSchema = z
  .object({ Id: z.string(), RepoTags: z.array(z.string()).nullish() })
  .transform(({ Id, RepoTags }): EngineImage => ({ id: Id.includes(':') ? Id : `sha256:${Id}`, tags: RepoTags ?? [] }));

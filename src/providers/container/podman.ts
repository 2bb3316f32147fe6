import * as z from 'zod';
import { compareVersions } from '../../spec/versions.ts';
import { architectureOf, type Dialect, type EngineInfo, type EngineNetwork } from './dialect.ts';

const info = z
  .object({
    version: z.object({ Version: z.string() }),
    store: z.object({ graphRoot: z.string() }).optional(),
    host: z.object({
      hostname: z.string().optional(),
      os: z.string(),
      arch: z.string(),
      serviceIsRemote: z.boolean().optional(),
      security: z.object({ rootless: z.boolean() }).optional(),
      cgroupVersion: z.string().optional(),
      cgroupControllers: z.array(z.string()).nullish(),
      cpus: z.number(),
      memTotal: z.number(),
    }),
  })
  .transform(
    ({ version, store, host }): EngineInfo => ({
      id: `${host.serviceIsRemote ? host.hostname : 'localhost'}:${store?.graphRoot}`,
      version: version.Version,
      os: host.os,
      architecture: architectureOf(host.arch),
      local: !host.serviceIsRemote,
      rootless: host.security?.rootless ?? false,
      remapsUsers: false,
      cgroupVersion: host.cgroupVersion === 'v2' ? 2 : 1,
      // On v1 it lists none that is mounted alone, so only v2's list says anything.
      controllers: host.cgroupVersion === 'v2' ? (host.cgroupControllers ?? []) : undefined,
      cpus: host.cpus,
      memoryBytes: host.memTotal,
    }),
  );

const network = z.object({ name: z.string(), subnets: z.array(z.object({ subnet: z.string() })).nullish() }).transform(
  ({ name, subnets }): EngineNetwork => ({
    name,
    subnets: subnets?.map(({ subnet }) => subnet) ?? [],
    inheritedOptions: [],
  }),
);

export const podman: Dialect = {
  name: 'podman',
  title: 'podman',
  // The first that gives a container with several networks a fixed address.
  oldestVersion: '4.0',
  portFault(version): string | undefined {
    const [release = ''] = version.split('-');
    return compareVersions(release, '2.2') >= 0 && compareVersions(release, '3.0') < 0
      ? 'From 2.2 up to 3.0, podman reports wrong host ports.'
      : undefined;
  },
  addressVariable: 'CONTAINER_HOST',
  networkVariable: 'KIND_EXPERIMENTAL_PODMAN_NETWORK',
  mapsUsers: true,
  publishesIpv6Loopback: false,
  answersWhileBusy: false,
  info,
  network,
  createFlags: () => [
    // podman-restart.service knows no other policy.
    '--restart=always',
    // Its systemd mode mounts the host's cgroups on v1.
    '--systemd=false',
    ...['--http-proxy=false', '--pids-limit=-1', '--security-opt=unmask=/sys/fs/cgroup'],
  ],
  restartUpdate({ version }, comesBack): string | undefined {
    const [release = ''] = version.split('-');
    return compareVersions(release, '5.1') >= 0 ? `--restart=${comesBack ? 'always' : 'no'}` : undefined;
  },
  removeFlags: ['--time=0'],
  saveFlags: ['--quiet', '--multi-image-archive'],
  unpackArguments: (container, folder) => ['exec', '--interactive', container, 'tar', '-xC', folder],
};

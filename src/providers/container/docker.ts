import { hostname, release } from 'node:os';
import * as z from 'zod';
import { architectureOf, type Dialect, type EngineInfo, type EngineNetwork } from './dialect.ts';

const mtuOption = 'com.docker.network.driver.mtu';
const proxyNames = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);

const info = z
  .object({
    ID: z.string().optional(),
    ServerVersion: z.string().min(1),
    // podman answers on Docker's socket too, but is driven through its own client.
    BuildahVersion: z.never().optional(),
    OSType: z.string(),
    Architecture: z.string(),
    Name: z.string(),
    KernelVersion: z.string(),
    SecurityOptions: z.array(z.string()).nullish(),
    CgroupDriver: z.string().optional(),
    CgroupVersion: z.string().optional(),
    CPUShares: z.boolean(),
    MemoryLimit: z.boolean(),
    PidsLimit: z.boolean().optional(),
    NCPU: z.number(),
    MemTotal: z.number(),
  })
  .transform((raw): EngineInfo => {
    const has = (option: string): boolean => raw.SecurityOptions?.includes(`name=${option}`) ?? false;
    // With no driver, Docker claims every controller and uses none.
    const claimed =
      raw.CgroupDriver === 'none' ? {} : { cpu: raw.CPUShares, memory: raw.MemoryLimit, pids: raw.PidsLimit };
    return {
      id: raw.ID ?? '',
      version: raw.ServerVersion,
      os: raw.OSType,
      architecture: architectureOf(raw.Architecture),
      local: raw.Name === hostname() && raw.KernelVersion === release(),
      rootless: has('rootless'),
      remapsUsers: has('userns'),
      cgroupVersion: raw.CgroupVersion === '2' ? 2 : 1,
      controllers: Object.entries(claimed).flatMap(([name, usable]) => (usable ? [name] : [])),
      cpus: raw.NCPU,
      memoryBytes: raw.MemTotal,
    };
  });

const network = z
  .object({
    Name: z.string(),
    IPAM: z.object({ Config: z.array(z.object({ Subnet: z.string().optional() })).nullish() }),
    Options: z.record(z.string(), z.string()).nullish(),
  })
  .transform(
    ({ Name, IPAM, Options }): EngineNetwork => ({
      name: Name,
      subnets: IPAM.Config?.flatMap(({ Subnet }) => Subnet ?? []) ?? [],
      inheritedOptions: Name === 'bridge' && Options?.[mtuOption] ? [`${mtuOption}=${Options[mtuOption]}`] : [],
    }),
  );

export const docker: Dialect = {
  name: 'docker',
  title: 'Docker',
  // The first with cgroup namespaces.
  oldestVersion: '20.10',
  portFault: () => undefined,
  addressVariable: 'DOCKER_HOST',
  networkVariable: 'KIND_EXPERIMENTAL_DOCKER_NETWORK',
  mapsUsers: false,
  publishesIpv6Loopback: true,
  answersWhileBusy: true,
  info,
  network,
  createFlags: ({ remapsUsers }) => [
    ...['--restart=unless-stopped', '--init=false'],
    // Docker hands a remapped container no cgroup that it could write to.
    ...(remapsUsers ? ['--userns=host'] : []),
    // Else the client adds those of its config.json, through which no node reaches its API.
    ...proxyNames.map((name) => `--env=${name}=`),
  ],
  restartUpdate: () => undefined,
  removeFlags: [],
  saveFlags: [],
  // Through exec, every byte would pass three more programs.
  unpackArguments: (container, folder) => ['cp', '-', `${container}:${folder}`],
};

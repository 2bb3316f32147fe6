import type * as z from 'zod';
import type { Architecture } from '../../release/target.ts';
import type { EngineName } from '../engine.ts';

/** What an engine says of itself and of the system that it runs on, which may be a VM. */
export interface EngineInfo {
  /** Tells it from another engine that the same client can be pointed at. */
  id: string;
  version: string;
  os: string;
  architecture: Architecture | undefined;
  /** Whether it shares this host's kernel and network. */
  local: boolean;
  rootless: boolean;
  /** Whether it puts every container in a user namespace, though it is root. */
  remapsUsers: boolean;
  cgroupVersion: 1 | 2;
  /** The cgroup controllers that it can give a container, if it can tell. */
  controllers: string[] | undefined;
  cpus: number;
  memoryBytes: number;
}

export interface EngineNetwork {
  name: string;
  subnets: string[];
  /** What a network of ours must copy from the engine's default one. */
  inheritedOptions: string[];
}

/** All in which Docker and podman differ. */
export interface Dialect {
  name: EngineName;
  title: string;
  oldestVersion: string;
  /** Why a version's `inspect` cannot be trusted about ports, if it cannot. */
  portFault(version: string): string | undefined;
  addressVariable: string;
  /** Names the network that nodes share with other containers. */
  networkVariable: string;
  /** Whether it can give one container a user namespace of its own. */
  mapsUsers: boolean;
  /** Whether a port published on ::1 answers. */
  publishesIpv6Loopback: boolean;
  /** Whether `version` answers during a long import. With no daemon, every client waits for the store's lock. */
  answersWhileBusy: boolean;
  /** Both read the output of commands that the two engines spell alike. */
  info: z.ZodType<EngineInfo>;
  network: z.ZodType<EngineNetwork>;
  createFlags(info: EngineInfo): string[];
  /** The flag of `update` that says whether a container starts with the engine, where `stop` and `start` do not. */
  restartUpdate(info: EngineInfo, comesBack: boolean): string | undefined;
  removeFlags: string[];
  saveFlags: string[];
  unpackArguments(container: string, folder: string): string[];
}

export function architectureOf(machine: string): Architecture | undefined {
  if (['x86_64', 'amd64'].includes(machine)) return 'amd64';
  return ['aarch64', 'arm64'].includes(machine) ? 'arm64' : undefined;
}

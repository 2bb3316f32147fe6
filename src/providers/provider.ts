import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Task } from '../base/events.ts';
import type { Command } from '../base/process.ts';
import type { Settings } from '../base/settings.ts';
import type { Release } from '../release/releases.ts';
import type { Target } from '../release/target.ts';
import type { Device } from '../spec/devices.ts';
import type { ClusterSpec, Mount, Protocol } from '../spec/spec.ts';
import type { CloudMachines } from './cloud-machines.ts';
import type { DataDisks } from './data-disks.ts';

/** The cluster that a provider is opened for. Its settings matter only for making machines. */
export interface ClusterOnHost extends Partial<Pick<ClusterSpec, 'conventions' | 'kernelAccess'>> {
  name: string;
  /** Unique on the host. */
  id: string;
  /** The provider's own, inside the cluster's. */
  folder: string;
  settings: Settings;
  /** Absent where the cluster's folder is lost, or there is no cluster. */
  spec?: ClusterSpec | undefined;
  /** Set where the spec is only what `metadata.json` says, so that the folder tells nothing of what was made. */
  isFolderLost?: boolean;
}

/** Makes one cluster's machines and their network. Every `ensure` looks at what exists and makes only the rest. */
export interface Provider {
  /** Fails, naming all that is missing, if this host cannot run the provider. Changes nothing. */
  checkHost(): Promise<void>;
  /** Looks at machines that exist already, and gives the spec with their addresses. Fails with all that is wrong with any. */
  settle?(task: Task): Promise<ClusterSpec>;
  /** What the machines' programs must be fetched for. */
  target(): Promise<Target>;
  /** Slow work that all clusters of a release share. Like a download, it counts against no timeout. */
  prepare?(release: Release, task: Task): Promise<void>;
  /** What machines will be like, known before there is one. */
  machineTraits(): Promise<MachineTraits>;
  /**
   * Claims what another program could take meanwhile, so that a conflict shows before anything is made, and gives
   * the index of the first network that can be had. It comes before any `ensure`.
   */
  reserve(choices: readonly NetworkSpec[], task: Task): Promise<number>;
  /** Gives up what `reserve` claimed and nothing has used. */
  releaseReserved(task: Task): Promise<void>;
  observe(task: Task): Promise<Observation>;
  ensurePrograms(release: Release, task: Task): Promise<void>;
  ensureNetwork(network: NetworkSpec, task: Task): Promise<void>;
  /** Gives the network's ports in order, each with the host port that it got. */
  ensurePorts(network: NetworkSpec, task: Task): Promise<PortSpec[]>;
  ensureMachine(machine: MachineSpec, network: NetworkSpec, task: Task): Promise<Machine>;
  /** A running machine. */
  machine(name: string, signal?: AbortSignal): Promise<Machine>;
  /** A self-scaling pool's machine, which has told its host key through the API. */
  instance?(instance: { name: string; address: string; hostKey: string }, signal?: AbortSignal): Promise<Machine>;
  /** Where the host has one of the cluster's Kubernetes programs. */
  hostProgram(name: string, version: string): string;
  /** A TCP connection made from among the machines, for where this host has no route to them. */
  dial?(host: string, port: number): Duplex;
  /** What the provider itself knows of the cluster, such as an engine's view or a console, as text by file name. */
  evidence?(task: Task): Promise<Record<string, string>>;
  /** Removes a machine with its disk, if it is there. A given host is only forgotten, so clear it first. */
  removeMachine?(name: string, task: Task): Promise<void>;
  /** Reboots a given host, and resolves when it has booted anew. */
  rebootMachine?(name: string, task: Task): Promise<Machine>;
  /** Present where the machines are slipway's own, on this host or its engine. */
  readonly local?: LocalMachines;
  /** Present where the machines are a cloud's. */
  readonly cloud?: CloudMachines;
  /** Present where programs in the cluster call the cloud. */
  readonly cloudSecret?: CloudSecret;
  /** Present where volumes may be the cloud's disks. */
  readonly dataDisks?: DataDisks;
  /** Fails if `destroy` could not even begin, as when an engine is down. */
  requireReachable?(task: Task): Promise<void>;
  /** In a cloud, `keeps` picks volumes' disks that are to stay. */
  destroy(task: Task, keeps?: (volume: string) => boolean): Promise<void>;
}

/** The Secret of kube-system with the settings and credentials by which the cloud's add-ons call it. */
export interface CloudSecret {
  readonly name: string;
  /** `current` is what the cluster has, whose credentials stay unless the spec has some. */
  files(current: Record<string, string>, task: Task): Promise<Record<string, string>>;
}

/** What can be done to machines that slipway made. Each is safe to kill and to call again. */
export interface LocalMachines {
  /** Ends a machine's processes at once. What they wrote stays, and `ensureMachine` starts it again. */
  stop(name: string, task: Task): Promise<void>;
  /** Stops every machine and gives the host's ports back. `ensureNetwork` and `ensurePorts` undo the latter. */
  stopAll(task: Task): Promise<void>;
  /** Starts a machine anew on its disk, with these mounts and limits and the ports that were last published. */
  reshape(machine: MachineSpec, network: NetworkSpec, task: Task): Promise<Machine>;
  /** Like `ensurePorts`, for ports that have changed. Those that stay keep their host ports, as does the API's. */
  republish(network: NetworkSpec, task: Task): Promise<Republished>;
  /** Copies every disk, as of one moment, into a new folder. Machines that run are frozen meanwhile. */
  saveDisks(folder: string, task: Task): Promise<void>;
  /** Leaves the cluster stopped, with these machines only, each on its saved disk. They need not exist. */
  restoreDisks(restoration: Restoration, task: Task): Promise<void>;
}

export interface Restoration {
  /** As `saveDisks` has made it. */
  folder: string;
  machines: readonly MachineSpec[];
  network: NetworkSpec;
  /** Called once nothing can refuse any more, and before any disk is given up. */
  commit?(): Promise<void>;
}

export interface Republished {
  ports: PortSpec[];
  /**
   * The machines whose ports change only when they are reshaped, as an engine's do. One that gives up a host port
   * must be reshaped or removed before the one that gets it is made or reshaped. Machines that are to
   * be removed are among them.
   */
  toReshape: string[];
}

/** Something with systemd that runs a command as root; files travel as an archive on standard input. */
export interface Machine {
  readonly name: string;
  /** What a wrapped command must be run with, if not this process's own. */
  readonly env?: NodeJS.ProcessEnv;
  /** The command that, run on the host, runs `command` on the machine. */
  wrap(command: Command, options?: { terminal?: boolean }): Command;
  /** For a machine on this host: the quickest command to unpack the tar archive on standard input into a folder of its. */
  unpackInto?(folder: string): Command;
}

export interface MachineTraits {
  /** Root on the machine is not the kernel's root, so it cannot set kernel-wide values or lower OOM scores. */
  userNamespace: boolean;
  cgroupVersion: 1 | 2;
  /** Machines run a system of their own and not the node image, which then lies beside it. */
  ownSystem?: boolean;
  /** The file that names resolvers which pods can reach, if /etc/resolv.conf names one on the loopback. */
  resolvConf?: string | undefined;
  /** Whether the host has a route to the machines' network, besides its published ports. */
  routedFromHost: boolean;
  /** The most open files that a process can ask for. */
  openFiles: number;
  /** What a machine believes it has, whatever its limits. */
  visibleCpus: number;
  visibleMemoryBytes: number;
}

export interface NetworkSpec {
  subnet: string;
  gateway: string;
  /** The network always has IPv4, and this besides. */
  ipv6?: { subnet: string; gateway: string } | undefined;
  /** The machines' DNS search list, in place of the provider's own. */
  dnsSearch?: string[] | undefined;
  /** Packets for these never leave the network. */
  internalRanges: string[];
  ports: PortSpec[];
}

export interface PortSpec {
  protocol: Protocol;
  hostAddress: string;
  /** 0 asks for any free port. */
  hostPort: number;
  /** The machine's IPv4 address. */
  machineAddress: string;
  /** Set if the port leads here instead, as what listens on the machine may answer on IPv6 only. */
  machineIpv6Address?: string | undefined;
  machinePort: number;
}

export interface MachineSpec {
  name: string;
  role: 'control-plane' | 'worker' | 'balancer';
  /** IPv4. */
  address: string;
  ipv6Address?: string | undefined;
  mounts: Mount[];
  /** What a local machine gets of the host's. */
  devices?: Device[];
  cpus?: number | undefined;
  memoryBytes?: number | undefined;
}

export interface Observation {
  runningMachines: string[];
  /** Those that do not run but still have their disk. Only local machines can be known to. */
  stoppedMachines?: string[];
  /** Those of the stopped that a killed save has left frozen. `ensureMachine` lets one go on. */
  frozenMachines?: string[];
  portsPublished: boolean;
}

/** What runs the API comes first when machines compete for processors, but not so far that workers starve. */
export function cpuShares(role: MachineSpec['role']): number {
  return role === 'worker' ? 1024 : 2048;
}

/** Where a provider keeps, in its folder, what the host has of each version's programs. */
export function programsIn(providerFolder: string): string {
  return join(providerFolder, 'kubernetes');
}

import type { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import type { JsonObject } from '../base/json.ts';
import type { CloudAddresses, ClusterSpec } from '../spec/spec.ts';

/** By pool, the cloud-config with which a machine of a self-scaling pool joins by itself. */
export type PoolConfigs = Map<string, JsonObject>;

/** What can be done where machines are a cloud's. Each is safe to kill and to call again. */
export interface CloudMachines {
  /** What the spec or the first create has said. */
  whereabouts(): Promise<Whereabouts>;
  /** The spec with the addresses that are known without asking the cloud. */
  planned(): Promise<ClusterSpec>;
  /** What a create has yet to make or change besides machines. Offline, nothing is taken to exist. */
  plan(task: Task): Promise<ResourceChange[]>;
  /** How what was made is no longer as the spec says. A machine that is gone or stopped is left to `observe`. */
  drift(task: Task): Promise<ResourceChange[]>;
  /** Puts that right. Gives the addresses, which a balancer that is made anew may have changed. */
  mend(drift: readonly ResourceChange[], task: Task): Promise<CloudAddresses>;
  /** The least that this config needs, in the cloud's own format. It asks the cloud nothing. */
  policy(): Promise<JsonObject | undefined>;
  /** Those that the user must make, where DNS is theirs. */
  dnsRecords(): Promise<DnsRecord[]>;
  /** All that a create makes, in the cloud's own language. It asks the cloud nothing. */
  template(pools: PoolConfigs, task: Task): Promise<Template>;
  /** Makes what machines need to be there, and gives the spec with every address. */
  makeNetwork(task: Task): Promise<ClusterSpec>;
  /** For that spec, makes every machine that is missing, and learns what they are like. */
  makeMachines(pools: PoolConfigs, task: Task): Promise<void>;
  /** Present on the user's own hardware. */
  readonly hardware?: Hardware;
  /** The self-scaling pools that the cloud has, whether or not the spec still does. */
  pools(task: Task): Promise<PoolState[]>;
  /** Makes the pool, or gives its future machines this config. Without a `capacity`, one that exists keeps its own. */
  ensurePool(name: string, config: JsonObject, capacity: number | undefined, task: Task): Promise<void>;
  /** Removes what a pool has besides single machines. */
  removePool(name: string, task: Task): Promise<void>;
  /** What `destroy` would delete. */
  owned(task: Task): Promise<Resource[]>;
  /** Of those, the disks of persistent volumes. */
  volumes(task: Task): Promise<Resource[]>;
}

/** What differs where the machines are made on the user's own hardware. */
export interface Hardware {
  bootLimitMs(): Promise<number | undefined>;
  /** What making these machines would erase: as things stand or, with `anew`, once they have been removed. */
  erasures(names: readonly string[], options: { anew: boolean }, task: Task): Promise<Erasure[]>;
  /** In place of `makeMachines`: makes or starts these, and waits until each takes logins or has failed. */
  boot(names: readonly string[], limitMs: number, task: Task): Promise<Booted>;
  /** With the addresses that machines have had by DHCP. */
  withAddresses(spec: ClusterSpec): Promise<ClusterSpec>;
  /** The machines that may have a node on a disk that outlives them. */
  toClear(): Promise<string[]>;
}

export interface Booted {
  up: string[];
  /** Names each of the others, and why. */
  failure: SlipwayError | undefined;
}

export interface Whereabouts {
  location?: string | undefined;
  /** Such as a subscription. */
  account?: string | undefined;
}

export interface Resource {
  /** In the cloud's own terms. */
  kind: string;
  name: string;
  /** Set for a persistent volume's disk. */
  volume?: string;
}

/** What a disk's ID and a volume's handle have in common, however either is spelt. */
export function volumeIn(idOrHandle: string): string {
  return idOrHandle.replace(/^.*\//, '');
}

export interface ResourceChange extends Resource {
  action: 'create' | 'update';
  /** How one that exists is not as it should be. */
  differences?: string[];
  /** The one that it is, or is a part of. */
  machine?: string;
}

/** A disk that may hold data, and that making a machine would overwrite. */
export interface Erasure {
  machine: string;
  /** As far as it is known before the machine boots: `/dev/sda`, or `the first disk of at least 100 GB`. */
  disk: string;
  /** What else tells the user which host this is, such as its MAC address and its BMC's. */
  where?: string | undefined;
}

export interface DnsRecord {
  name: string;
  type: 'A' | 'CNAME';
  value: string;
}

export interface Template {
  template: JsonObject;
  parameters: JsonObject;
}

export interface PoolState {
  name: string;
  capacity: number;
  /** Under their nodes' names, the oldest first. */
  instances: { name: string; running: boolean }[];
}

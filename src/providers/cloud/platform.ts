import type { Task } from '../../base/events.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Command } from '../../base/process.ts';
import type { NodeSpec } from '../../spec/nodes.ts';
import type { CloudAddresses } from '../../spec/spec.ts';
import type {
  DnsRecord,
  Erasure,
  PoolState,
  Resource,
  ResourceChange,
  Template,
  Whereabouts,
} from '../cloud-machines.ts';

/** What machines are given as they are made. Those that exist keep what they had. */
export interface FirstBoot {
  /** slipway's own, for the platform's user. */
  publicKey: string;
  /** By the name of the machine. */
  machines: Map<string, string>;
  /** By the name of the self-scaling pool. */
  pools: Map<string, string>;
}

/** For what makes no machine. */
export const noBoot: FirstBoot = { publicKey: '', machines: new Map(), pools: new Map() };

/** What the system of a platform's machines is like, and what it needs. */
export interface Guest {
  /** More authorities to trust, in PEM. */
  authorities: string;
  /** Run once, at the first boot. */
  commands: Command[];
  /** The user to make, where the cloud itself gives a machine neither that, nor slipway's key, nor its name. */
  login?: string;
  /** By path, text to add to a file before the system's services start. */
  appended?: Record<string, string> | undefined;
}

/** Pools whose machines the cloud itself makes and names. */
export interface SelfScaling {
  ensure(name: string, boot: FirstBoot, capacity: number | undefined, task: Task): Promise<void>;
  list(task: Task): Promise<PoolState[]>;
}

/** What a platform can tell of a machine without logging in. */
export interface Sighting {
  /** IPv4, and after a comma any IPv6 one. Needed only for a machine to which `settle` gave none. */
  address?: string | undefined;
  /** How far its boot has come, or what holds it up, in sentences. Shown while it is awaited, and if it never comes. */
  account?: string | undefined;
}

/** What a platform on the user's own hardware has besides. */
export interface OwnHardware {
  /** How long a machine may take from `ensureMachine` to its first login. By default ten minutes. */
  readonly bootLimitMs?: number;
  /** Set where a machine's disk outlives it. Its node is then cleared over SSH before `removeMachine` or `destroy`. */
  readonly keepsDisks?: boolean;
  /** False for a machine that `restart` cannot reach. It is rebooted over SSH. */
  canRestart?(name: string): boolean;
  /** Asked about once a second while a machine is awaited. It throws only if the machine is known never to come. */
  sight?(name: string, task: Task): Promise<Sighting>;
  /** The machine has taken a login, and no longer has the host key of its user data. Told at every meeting. */
  met?(name: string, task: Task): Promise<void>;
  /** What `ensureMachine` would erase for these machines or, with `anew`, would after `removeMachine`. Works offline. */
  erasures?(names: readonly string[], options: { anew: boolean }, task: Task): Promise<Erasure[]>;
  /** What the platform knows of the cluster, for a log bundle, as text by file name. */
  evidence?(task: Task): Promise<Record<string, string>>;
  /**
   * Ends servers and sessions. Called whenever no call is in progress and no machine is awaited, so also between the
   * steps of one operation. A later call opens what it needs anew.
   */
  close?(): Promise<void>;
}

/** One cluster's resources in one cloud. All else that a cloud's provider does is the same for every cloud. */
export interface Platform extends OwnHardware {
  /** Who may log in, and use sudo. */
  readonly user: string;
  /** Without a task, the cloud is not asked. */
  guest(task?: Task): Promise<Guest>;
  /** Where a control plane's sshd is from outside, in a cluster that is published. Nothing while that is not made. */
  sshAddress?(node: NodeSpec): Promise<{ address: string | undefined; port: number }>;
  /** The device of the node's disk for etcd, if it has one. */
  etcdDevice?(node: NodeSpec): string | undefined;
  whereabouts(): Whereabouts;
  /** Those that follow from the spec. */
  plannedAddresses(): CloudAddresses;
  /**
   * Fails with all that would keep the cloud from making the cluster. Changes nothing. It gives every node an address,
   * but for those that get theirs by DHCP, and keeps those that the spec has.
   */
  settle(task: Task): Promise<CloudAddresses>;
  /** What `ensureShared` and `ensureMachine` would do. */
  plan(task: Task): Promise<ResourceChange[]>;
  template?(boot: FirstBoot): Promise<Template>;
  /** The least that this config needs, in the cloud's own format. The cloud is not asked. Absent where it has no such thing. */
  policy?(): JsonObject;
  /** Those that the user must make, where DNS is theirs. */
  dnsRecords?(addresses: CloudAddresses): DnsRecord[];
  /** Makes what machines need to be there, such as the network, and gives the addresses with the public one. */
  ensureShared(task: Task): Promise<CloudAddresses>;
  hasMachine(name: string, task: Task): Promise<boolean>;
  /** Makes or starts it. The ID is for the kubelet, where the cloud controller could not find it by the node's name. */
  ensureMachine(name: string, boot: FirstBoot, task: Task): Promise<{ providerId?: string }>;
  readonly selfScaling?: SelfScaling;
  /** Those of self-scaling pools too. */
  machines(task: Task): Promise<{ name: string; running: boolean }[]>;
  restart(name: string, task: Task): Promise<void>;
  removeMachine(name: string, task: Task): Promise<void>;
  removePool(name: string, task: Task): Promise<void>;
  owned(task: Task): Promise<Resource[]>;
  /** Absent where `destroy` deletes no volume's disk. */
  volumes?(task: Task): Promise<Resource[]>;
  destroy(task: Task, keeps?: (volume: string) => boolean): Promise<void>;
}

import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import type { CloudAddresses, ClusterSpec } from '../../../spec/spec.ts';
import type { FirstBoot, Platform, Sighting } from '../platform.ts';
import type { Call, Found, ResourceKind, Step, Wanted } from './kind.ts';
import type { Patience } from './retry.ts';

/** Named `machine`, with `hasParts`. Each is found under its node's name, and one that is stopped differs and is started. */
export interface MachineKind<Api, Body = unknown, State = unknown> extends ResourceKind<Api, Body, State> {
  isRunning(found: Found<State>): boolean;
  /** As the cloud controller has it, such as `aws:///us-east-1a/i-0abc`. The kubelet is told it. */
  providerId?(found: Found<State>): string;
  /** Resolves once the machine no longer takes logins as it was. Its actions are among those of `update`. */
  restart(found: Found<State>, call: Call<Api>): Promise<void>;
}

type AsItIs = Pick<
  Platform,
  'user' | 'sshAddress' | 'etcdDevice' | 'whereabouts' | 'plannedAddresses' | 'dnsRecords' | 'bootLimitMs'
>;

/**
 * One cluster in one cloud. Making one loads no SDK and asks nobody. `connect` and the kinds' `list` and `delete` go by
 * the cluster's ID, its name and the provider's settings alone, as that is all that `metadata.json` has.
 */
export interface CloudDescription<Api> extends AsItIs, Patience {
  /** Those that this config can have, the controllers' too. What is not among them is never listed or permitted. */
  kinds: readonly ResourceKind<Api>[];
  /** One of `kinds`. */
  machineKind: MachineKind<Api>;
  /** How long something that was made may stay out of reads. */
  lagMs: number;
  /** Loads the SDK and signs in. */
  connect(task: Task): Promise<Api>;
  /** For the spec with its addresses. Offline there is no `call`, and only kinds and names count. */
  wanted(spec: ClusterSpec, boot: FirstBoot, call?: Call<Api>): Promise<Wanted<Api>[]>;
  /** Checks credentials, quota and images, and gives every node an address. Changes nothing. */
  settle(call: Call<Api>): Promise<CloudAddresses>;
  /** With those that are known only once all that is shared has been made. */
  addresses(step: Step<Api>): Promise<CloudAddresses>;
  /** See `Guest`. */
  appended?: Record<string, string>;
  /** After a machine has been made or found, and before anyone logs in. */
  afterMachine?(machine: string, step: Step<Api>): Promise<void>;
  /** See `OwnHardware`, as for the next three. */
  sight?(machine: string, call: Call<Api>): Promise<Sighting>;
  met?(machine: string, call: Call<Api>): Promise<void>;
  evidence?(call: Call<Api>): Promise<Record<string, string>>;
  /** Signs out. The next call has `connect` called again. */
  close?(api: Api): Promise<void>;
  /** After a machine has gone with its parts, for what of it is left in shared resources. */
  afterRemoval?(machine: string, call: Call<Api>): Promise<void>;
  /** What `connect`, `wanted`, `settle` and the like need besides the kinds' actions. */
  otherActions: readonly string[];
  /** The cloud's own document that allows these. */
  policy(actions: readonly string[]): JsonObject;
}

import type { Task } from '../base/events.ts';
import type { Command } from '../base/process.ts';
import type { Protocol } from '../spec/spec.ts';
import type { Machine } from './provider.ts';

export const engineNames = ['docker', 'podman'] as const;

export type EngineName = (typeof engineNames)[number];

/** How containers say whose they are. kind's are all the state that kind and its tools have. */
export const labels = {
  id: 'slipway.id',
  cluster: 'slipway.cluster',
  role: 'slipway.role',
  address: 'slipway.address',
  kindCluster: 'io.x-k8s.kind.cluster',
  kindRole: 'io.x-k8s.kind.role',
} as const;

/** Docker or podman, with all that it holds, whoever made that. */
export interface Engine {
  readonly name: EngineName;
  /** The client with these arguments. */
  command(...args: string[]): Command;
  /** Those with a label, given as `key` or `key=value`, whether or not they run. */
  containers(label: string, task: Task): Promise<Container[]>;
  /** Where the host reaches a TCP port of a container. */
  hostEndpoint(container: Container, port: number): Promise<{ address: string; port: number }>;
  machine(container: string): Machine;
  /** With their unnamed volumes. */
  remove(containers: readonly string[], task: Task): Promise<void>;
  removeVolumes(label: string, task: Task): Promise<void>;
  findImage(reference: string, task: Task): Promise<EngineImage | undefined>;
  /** Writes one archive of these images to standard output. */
  saveCommand(references: readonly string[]): Command;
}

export interface Container {
  name: string;
  running: boolean;
  paused: boolean;
  image: string;
  /** The name of the one on /var. */
  volume: string | undefined;
  labels: Record<string, string>;
  ports: { protocol: Protocol; containerPort: number; hostAddress: string; hostPort: number }[];
}

export interface EngineImage {
  /** `sha256:...` */
  id: string;
  /** As the engine spells them. */
  tags: string[];
}

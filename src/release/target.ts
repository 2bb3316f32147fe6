import type { Task } from '../base/events.ts';
import type { Command } from '../base/process.ts';

export const architectures = ['amd64', 'arm64'] as const;

export type Architecture = (typeof architectures)[number];

/** Where the machines run, as far as fetching their programs must know. */
export interface Target {
  architecture: Architecture;
  /** Present where an engine runs the machines. It may lie in a VM, and the host need not be Linux. */
  workshop?: Workshop | undefined;
}

/** Runs a command as root in a throw-away container that shares no files with the host. */
export type Workshop = (job: WorkshopJob, task: Task) => Promise<void>;

export interface WorkshopJob {
  /** A tar archive of the container's files, which may be gzipped. */
  rootArchive: string;
  command: Command;
  /** Settings that may hold a password travel here, not in the command. */
  input: Uint8Array;
  /** Gets the command's standard output. */
  outputFile: string;
  /** To follow "Could not" in an error. */
  purpose: string;
}

export function hostTarget(): Target {
  return { architecture: process.arch === 'arm64' ? 'arm64' : 'amd64' };
}

/** Such as `darwin/arm64`. */
export function hostPlatform(): string {
  return `${process.platform}/${hostTarget().architecture}`;
}

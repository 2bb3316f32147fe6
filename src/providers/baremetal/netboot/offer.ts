import type { Task } from '../../../base/events.ts';
import type { Settings } from '../../../base/settings.ts';

/** A disk must meet all that are given. */
export interface DiskHints {
  deviceName?: string | undefined;
  hctl?: string | undefined;
  model?: string | undefined;
  vendor?: string | undefined;
  serialNumber?: string | undefined;
  minSizeGigabytes?: number | undefined;
  wwn?: string | undefined;
  wwnWithExtension?: string | undefined;
  wwnVendorExtension?: string | undefined;
  rotational?: boolean | undefined;
}

/** The files of cloud-init's NoCloud seed. */
export interface BootDocument {
  userData: string;
  metaData: string;
  /** For DHCP it should say `dhcp-identifier: mac`, so that the system gets the lease that the installer reported. */
  networkConfig?: string | undefined;
}

export interface StaticAddress {
  /** Such as `192.0.2.11/24`. */
  cidr: string;
  gateway?: string | undefined;
}

export interface Installation {
  address: string;
  /** In words, such as `/dev/sda (480 GB, MZ7LH480, serial S45PNA0M)`. */
  disk: string;
}

export interface HostOffer {
  name: string;
  /** Of the card that the installer brings up. */
  mac: string;
  /** Either way, BIOS and UEFI are both served. */
  method: 'pxe' | 'media';
  hints?: DiskHints | undefined;
  /** The installer's own address. Without it, the installer asks DHCP. */
  address?: StaticAddress | undefined;
  vlan?: number | undefined;
  document: BootDocument;
  /** Called once the disk is written. The host reboots only after it has ended. */
  beforeReboot?: ((installation: Installation) => Promise<void>) | undefined;
}

/** In the order in which a host passes them. Its disk is untouched before `writing`. */
export const stages = ['offered', 'asked', 'loading', 'started', 'writing', 'seeding', 'installed'] as const;

export type Stage = (typeof stages)[number];

export interface Offer {
  readonly isoUrl: string;
  stage(): Stage;
  /** How far the host has got, to follow "waiting for". */
  awaited(): string;
  /** Fails with what the host reported. Only the task's signal limits it. */
  installed(task: Task): Promise<Installation>;
  /** From then on the host gets nothing, and an installer that has not begun to write never does. */
  withdraw(): void;
}

export interface OsImage {
  /** `http://`, `https://`, `file://` or a path. Raw or qcow2, and may be compressed with gzip, xz or zstd. */
  url: string;
  /** Of the file as it is. Only a local one may do without. */
  sha256?: string | undefined;
}

export interface NetbootOptions {
  settings: Settings;
  image: OsImage;
  /** This machine's address on the hosts' network. */
  address: string;
  /** 0 takes any that is free. */
  port: number;
  /** Of all hosts that may be offered by PXE. With none, dnsmasq is not run and no rights are needed. */
  pxeMacs: readonly string[];
  /** Gives each host the same URL in every run, so that a copy of its ISO stays good. */
  secret?: string | undefined;
}

export interface Netboot {
  offer(host: HostOffer): Promise<Offer>;
  close(): Promise<void>;
}

import type { Task } from '../base/events.ts';
import type { Json } from '../base/json.ts';

/** The disks that a cloud attaches to machines for volumes. Each disk and machine has one id, however it was spelt. */
export interface DataDisks {
  /** The disk in a PersistentVolume's spec or in one of a pod's volumes, if it is of this cloud's kind. */
  diskIn(source: Json | undefined): string | undefined;
  /** The disk in an entry of a Node's `volumesInUse`. */
  diskInUse(entry: string): string | undefined;
  /** The machine that a Node's `providerID` names. */
  machineOf(providerId: string): string | undefined;
  /** Nothing if the disk is gone. */
  describe(disk: string, task: Task): Promise<DataDisk | undefined>;
  /** Resolves once the machine no longer holds the disk, which may be so already. Its other disks stay. */
  detach(disk: string, machine: string, task: Task): Promise<void>;
  /** Deletes a disk that nothing holds, if it is there. */
  remove(disk: string, task: Task): Promise<void>;
}

export interface DataDisk {
  name: string;
  holders: { id: string; name: string }[];
  /** Set for a disk that is a part of a machine, and so no volume's to change: "an OS disk". */
  reservedAs?: string | undefined;
}

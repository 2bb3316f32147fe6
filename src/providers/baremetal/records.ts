import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { listIfPresent } from '../../base/files.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';

const recordSchema = z.object({
  mac: z.string(),
  /** The BMC may hold the installer's image or a boot override. Set before it is given either. */
  isArmed: z.boolean(),
  /** Set before the host is let boot from its disk. From then on only a removal leads to another install. */
  installation: z.object({ address: z.string(), disk: z.string() }).optional(),
  /** It has taken a login since. */
  isMet: z.boolean().optional(),
  /** Its sshd has named the cluster, so one at its address that does not is another system's. */
  isMarked: z.boolean().optional(),
});

export type HostRecord = z.output<typeof recordSchema>;

export const metalHostFormat = new StoredFormat(1, recordSchema);

/** A file for each host that the cluster has begun to install, and has not released since. */
export class HostRecords {
  private lastChange: Promise<unknown> = Promise.resolve();

  constructor(private readonly folder: string) {}

  read(name: string): Promise<HostRecord | undefined> {
    return this.file(name).read();
  }

  /** One at a time, as an install may end just as it is interrupted. */
  update(host: { name: string; bootMACAddress: string }, changes: Partial<HostRecord>): Promise<void> {
    const file = this.file(host.name);
    const change = this.lastChange.then(async () =>
      file.write({ isArmed: false, ...(await file.read()), mac: host.bootMACAddress, ...changes }),
    );
    this.lastChange = change.catch(() => {});
    return change;
  }

  forget(name: string): Promise<void> {
    return rm(this.file(name).path, { force: true });
  }

  async all(): Promise<Map<string, HostRecord>> {
    const records = new Map<string, HostRecord>();
    for (const file of (await listIfPresent(this.folder)).sort()) {
      const name = /^(.+)\.json$/.exec(file)?.[1];
      const record = name && (await this.read(name));
      if (name && record) records.set(name, record);
    }
    return records;
  }

  private file(name: string): StoredFile<HostRecord> {
    const hint = `Restore it from a copy. Without it slipway takes ${name} for a host that is still to be erased.`;
    return metalHostFormat.fileAt(join(this.folder, `${name}.json`), hint);
  }
}

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../base/errors.ts';
import { type StoredFile, StoredFormat } from '../base/stored.ts';

const indexSchema = z.object({
  /** What must be the same where they are restored, such as the provider and the range of the files' owners. */
  fitting: z.string(),
  machines: z.array(z.object({ name: z.string(), image: z.string().optional(), bytes: z.int().optional() })),
});
type Index = z.infer<typeof indexSchema>;
type SavedDisk = Index['machines'][number];

export const savedDisksFormat = new StoredFormat(1, indexSchema);

/** A folder of machines' disks. Its index is written last, so one that has it is complete. */
export class SavedDisks {
  private readonly index: StoredFile<Index>;

  constructor(readonly folder: string) {
    this.index = savedDisksFormat.fileAt(join(folder, 'disks.json'), 'Restore another snapshot.');
  }

  /** Only its owner can enter it, as the disks hold keys, and files with any owner and mode. */
  async create(): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
  }

  finish(index: Index): Promise<void> {
    return this.index.write(index);
  }

  /** The disks of these machines, in their order. Fails unless all can be restored here. */
  async require(names: readonly string[], fitting: string): Promise<SavedDisk[]> {
    const index = await this.index.read();
    if (!index) throw this.refusal('saving them did not finish');
    if (index.fitting !== fitting) throw this.refusal(`they are for ${index.fitting}, and this cluster has ${fitting}`);
    return names.map((name) => {
      const found = index.machines.find((machine) => machine.name === name);
      if (!found) throw this.refusal(`${name} has none there`);
      return found;
    });
  }

  refusal(reason: string, hint?: string): SlipwayError {
    return new SlipwayError('disks-unusable', `The disks in ${this.folder} cannot be restored: ${reason}.`, { hint });
  }
}

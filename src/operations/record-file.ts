import { rm } from 'node:fs/promises';
import { SlipwayError } from '../base/errors.ts';
import { exists } from '../base/files.ts';
import { isDamage, type StoredFile } from '../base/stored.ts';
import { type ClusterRecord, recordFormat } from './record.ts';

const hintWithNoSpare =
  'Restore it from a backup. Without one, "slipway delete cluster --force" removes what can still be found.';

/** `cluster.json`, and a spare copy of it, as nothing else says where all of a cluster is. */
export class RecordFile {
  private readonly file: StoredFile<ClusterRecord>;
  private readonly spare: StoredFile<ClusterRecord>;

  constructor(
    readonly path: string,
    sparePath: string,
  ) {
    this.file = recordFormat.fileAt(path, hintWithNoSpare);
    this.spare = recordFormat.fileAt(sparePath, hintWithNoSpare);
  }

  /** The spare is only offered, as the damage may be an edit that the user is in the middle of. */
  async read(): Promise<ClusterRecord | undefined> {
    try {
      return await this.readFile();
    } catch (error) {
      if (!isDamage(error) || !(await this.spare.readUnlessDamaged())) throw error;
      throw error.with({ hint: `Copy ${this.spare.path} over it. "slipway delete cluster" needs no repair first.` });
    }
  }

  /** For a delete. */
  readOrSpare(): Promise<ClusterRecord | undefined> {
    return this.readFile().catch(async (error: unknown) => {
      const spare = isDamage(error) && (await this.spare.readUnlessDamaged());
      return spare || Promise.reject(error);
    });
  }

  async write(record: ClusterRecord): Promise<void> {
    await this.file.write(record);
    // No spare is better than one that lacks a host.
    await this.spare.write(record).catch(() => rm(this.spare.path, { force: true }));
  }

  private async readFile(): Promise<ClusterRecord | undefined> {
    const record = await this.file.read();
    if (record || !(await exists(this.spare.path))) return record;
    // The spare is written last and removed first, so a second look tells a loss from a create or a delete under way.
    const since = await this.file.read();
    if (since || !(await exists(this.spare.path))) return since;
    throw new SlipwayError('damaged-file', `${this.path} is missing.`, { hint: hintWithNoSpare });
  }
}

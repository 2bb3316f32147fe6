import { join } from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import type { EngineClient } from './client.ts';

export const homeEngineFormat = new StoredFormat(1, z.object({ id: z.string() }));

/** Which engine holds a cluster. After a change of context, its containers would look as if they were gone. */
export class HomeEngine {
  private readonly note: StoredFile<{ id: string }>;

  constructor(
    private readonly engine: EngineClient,
    folder: string,
  ) {
    this.note = homeEngineFormat.fileAt(join(folder, 'engine.json'));
  }

  async record(): Promise<void> {
    await this.note.write({ id: (await this.engine.info()).id });
  }

  async requireSame(): Promise<void> {
    const noted = await this.note.read();
    if (!noted || noted.id === (await this.engine.info()).id) return;
    throw new SlipwayError(
      'other-engine',
      `The cluster was made on another ${this.engine.dialect.title} than the one that answers now.`,
      {
        kind: 'infrastructure',
        hint: `Point ${this.engine.name} at that one again. If it is gone for good, remove ${this.note.path} and delete the cluster.`,
      },
    );
  }
}

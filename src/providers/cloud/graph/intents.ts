import { randomUUID } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { exists } from '../../../base/files.ts';
import { type StoredFile, StoredFormat } from '../../../base/stored.ts';

const intentSchema = z.object({ token: z.string(), askedAt: z.number() });
export type Intent = z.infer<typeof intentSchema>;

/** A request may be carried out this long after it was noted. */
const longestRequestMs = 120_000;

/** Until when a read may miss what was asked for then. */
export function unseenUntil(askedAt: number, lagMs: number): number {
  return Math.min(askedAt + longestRequestMs, Date.now()) + lagMs;
}

export const intentFormat = new StoredFormat(1, intentSchema);

/**
 * What has been asked of the cloud and has not shown in a read yet. A run that follows a killed one learns from these
 * that something may exist although the cloud says it does not.
 */
export class Intents {
  constructor(private readonly folder: string) {}

  read(key: string): Promise<Intent | undefined> {
    return this.file(encodeURIComponent(key)).read();
  }

  /** Gives the token for the request. */
  async note(key: string): Promise<string> {
    const token = (await this.read(key))?.token ?? randomUUID();
    await this.file(encodeURIComponent(key)).write({ token, askedAt: Date.now() });
    return token;
  }

  forget(key: string): Promise<void> {
    return rm(join(this.folder, `${encodeURIComponent(key)}.json`), { force: true });
  }

  /** When the last was asked for, or 0. */
  async latest(): Promise<number> {
    const names = (await exists(this.folder)) ? await readdir(this.folder) : [];
    const all = names.filter((name) => name.endsWith('.json')).map((name) => this.file(name.slice(0, -5)).read());
    return Math.max(0, ...(await Promise.all(all)).map((intent) => intent?.askedAt ?? 0));
  }

  private file(name: string): StoredFile<Intent> {
    return intentFormat.fileAt(join(this.folder, `${name}.json`), 'Remove it, and run the command again.');
  }
}

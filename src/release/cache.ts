import { mkdir, rename } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { namingFullDisk, SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { listIfPresent, removeTree } from '../base/files.ts';
import { tryLock } from '../base/lock.ts';
import { run } from '../base/process.ts';
import { isDamage, type StoredFile, StoredFormat } from '../base/stored.ts';
import { Pending, waitFor } from '../base/wait.ts';
import { compare, contentsOf, contentsSchema } from './cache-contents.ts';
import { type Architecture, hostTarget } from './target.ts';

export const packageSchema = z.object({ name: z.string(), version: z.string(), sha256: z.string() });

/** One download that went into a cache entry. */
export type PackageRecord = z.infer<typeof packageSchema>;

export interface CacheEntry {
  name: string;
  /** The entry's files. Never written to: clusters hold hard links to them. */
  root: string;
  source: string;
  packages: PackageRecord[];
}

/** Fills `root`, with `scratch` for what is not kept. `downloads` outlasts a failure, and may not exist yet. */
export type Builder = (folders: {
  root: string;
  scratch: string;
  downloads: string;
}) => Promise<Pick<CacheEntry, 'source' | 'packages'>>;

const entrySchema = z.object({
  source: z.string(),
  packages: z.array(packageSchema),
  contents: contentsSchema.optional(),
});

/** An entry appears whole, by a rename, or not at all. One process builds it while the others wait. */
export class Cache {
  /** By name, what is wrong with the entries that were passed over. */
  readonly damage = new Map<string, string>();
  private readonly entries: string;

  constructor(
    private readonly folder: string,
    architecture: Architecture = hostTarget().architecture,
    /** Reads every file of an entry before it is used, and not only those with a new size or time. */
    private readonly readsAll = false,
  ) {
    this.entries = join(folder, architecture === 'amd64' ? 'x64' : architecture);
  }

  names(): Promise<string[]> {
    return listIfPresent(this.entries);
  }

  /** One that is damaged counts as none. */
  async find(name: string): Promise<CacheEntry | undefined> {
    const [file, root] = [recordIn(join(this.entries, name)), join(this.entries, name, 'root')];
    const record = await file.read().catch((error: unknown) => {
      if (!isDamage(error)) throw error;
      this.damage.set(name, error.message);
      return undefined;
    });
    if (!record) return undefined;
    const outcome = await compare(root, record.contents ?? [], this.readsAll);
    if ('fault' in outcome) {
      this.damage.set(name, outcome.fault);
      return undefined;
    }
    // A copy of the cache is then read only once. It may be read-only.
    if (outcome.isRedated) await file.write(record).catch(() => {});
    this.damage.delete(name);
    return { name, root, source: record.source, packages: record.packages };
  }

  /** One that is damaged is replaced, once its successor is whole. */
  async ensure(name: string, task: Task, build: Builder): Promise<CacheEntry> {
    const cached = await this.find(name);
    if (cached) return cached;
    const fault = this.damage.get(name);
    if (fault) task.emit({ type: 'warning', code: 'cache-damaged', message: `${fault}. It is replaced.` });
    await this.fillOnce(name, task, build).catch((error: unknown) => {
      throw namingFullDisk(error, this.folder);
    });
    const built = await this.find(name);
    if (!built) throw new SlipwayError('cache-changed', `${name} was removed from ${this.folder} as it was fetched.`);
    return built;
  }

  private async fillOnce(name: string, task: Task, build: Builder): Promise<void> {
    const work = join(this.folder, 'partial', `${basename(this.entries)}-${name}`);
    await mkdir(work, { recursive: true, mode: 0o755 });
    const lock = await waitFor(task, async () => (await tryLock(work)) ?? new Pending(`another fetch of ${name}`), 250);
    try {
      if (!(await this.find(name))) await this.fill(name, work, task, build);
    } finally {
      await emptyFolder(work).finally(() => lock.release());
    }
  }

  private async fill(name: string, work: string, task: Task, build: Builder): Promise<void> {
    await emptyFolder(work);
    const [entry, scratch] = [join(work, 'entry'), join(work, 'scratch')];
    const root = join(entry, 'root');
    await Promise.all([root, scratch, this.entries].map((folder) => mkdir(folder, { recursive: true, mode: 0o755 })));
    const downloads = join(this.folder, 'downloads', basename(work));
    const record = await build({ root, scratch, downloads });
    await removeTree(scratch);
    await recordIn(entry).write({ ...record, contents: await contentsOf(root, task.signal) });
    task.progress('writing to disk');
    await run(process.platform === 'linux' ? ['sync', '-f', entry] : ['sync'], { task });
    const target = join(this.entries, name);
    await removeTree(target);
    await rename(entry, target);
    await removeTree(downloads);
  }
}

export const cacheEntryFormat = new StoredFormat(1, entrySchema);

function recordIn(folder: string): StoredFile<z.infer<typeof entrySchema>> {
  return cacheEntryFormat.fileAt(join(folder, 'entry.json'), `Remove ${folder}; slipway fetches it again.`);
}

async function emptyFolder(folder: string): Promise<void> {
  for (const name of await listIfPresent(folder)) await removeTree(join(folder, name));
}

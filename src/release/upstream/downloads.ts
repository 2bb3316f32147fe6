import { mkdir, open, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Task } from '../../base/events.ts';
import { sha256Of, unlessMissing } from '../../base/files.ts';
import type { Site } from './site.ts';
import { chunksOf, Hiccup } from './web.ts';

export interface Download {
  file: string;
  sha256: string;
}

const reportEveryBytes = 10_000_000;

/** Verified downloads into a folder. Each is named by its checksum, so a later run carries on where one stopped. */
export class Downloads {
  private readonly started = new Map<string, Promise<Download>>();
  private received = 0;

  constructor(
    private readonly folder: string,
    private readonly task: Task,
  ) {}

  get(site: Site, path: string, sha256: string): Promise<Download> {
    const download = this.started.get(sha256) ?? this.verified(site, path, sha256);
    this.started.set(sha256, download);
    return download;
  }

  /** A file whose checksum is published beside it, alone or as `sha256sum` prints it. */
  async withChecksum(site: Site, path: string, suffix: string): Promise<Download> {
    const text = await site.read(path + suffix);
    const sha256 = /^[0-9a-f]{64}\b/i.exec(String(text).trim())?.[0];
    if (!sha256) throw site.failure(path + suffix, text ? 'it holds no SHA-256 checksum' : 'there is no such file');
    return this.get(site, path, sha256.toLowerCase());
  }

  private async verified(site: Site, path: string, sha256: string): Promise<Download> {
    await mkdir(this.folder, { recursive: true, mode: 0o755 });
    const file = join(this.folder, sha256);
    const wasBegun = (await sizeOf(file)) > 0;
    if (wasBegun && (await sha256Of(file)) === sha256) return { file, sha256 };
    let size = 0;
    await site.web.persist(
      () => this.carryOn(site, path, file).finally(async () => (size = await sizeOf(file))),
      (reason) => site.failure(path, reason),
      () => size,
    );
    const found = await sha256Of(file);
    if (found === sha256) return { file, sha256 };
    await rm(file);
    // The fault may lie in what an earlier run left.
    if (wasBegun) return this.verified(site, path, sha256);
    throw site.failure(path, `its SHA-256 is ${found}, but ${sha256} was published`, 'checksum-mismatch');
  }

  private async carryOn(site: Site, path: string, file: string): Promise<void> {
    const have = await sizeOf(file);
    const answer = await site.open(path, have > 0 ? { range: `bytes=${have}-` } : {});
    if (answer.statusCode >= 400) {
      await answer.body.dump();
      if (answer.statusCode === 404) throw site.failure(path, 'there is no such file');
      await rm(file, { force: true });
      throw new Hiccup('the server refused to carry on');
    }
    const output = await open(file, answer.statusCode === 206 ? 'a' : 'w');
    try {
      for await (const chunk of chunksOf(answer)) {
        await output.writeFile(chunk);
        this.count(chunk.length);
      }
    } finally {
      await output.close();
    }
  }

  private count(bytes: number): void {
    this.received += bytes;
    if (this.received % reportEveryBytes < bytes)
      this.task.progress(`downloaded ${Math.floor(this.received / 1e6)} MB`);
  }
}

async function sizeOf(file: string): Promise<number> {
  return (await unlessMissing(stat(file)))?.size ?? 0;
}

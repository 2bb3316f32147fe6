import type { ZodType } from 'zod';
import { SlipwayError } from './errors.ts';
import { readIfPresent, writeAtomically } from './files.ts';
import { isJsonObject } from './json.ts';
import { someOf } from './words.ts';

/**
 * A kind of JSON file that slipway keeps. Each file holds the version as `format`, so that later releases can read or
 * migrate it. Export each: the tests find it, and hold it to a sample of every version.
 */
export class StoredFormat<T extends object> {
  constructor(
    readonly version: number,
    readonly schema: ZodType<T>,
  ) {}

  fileAt(path: string, hintWhenDamaged = 'Remove it.'): StoredFile<T> {
    return new StoredFile(path, this, hintWhenDamaged);
  }
}

export class StoredFile<T extends object> {
  constructor(
    readonly path: string,
    private readonly format: StoredFormat<T>,
    private readonly hintWhenDamaged: string,
  ) {}

  async read(): Promise<T | undefined> {
    const text = await readIfPresent(this.path);
    if (text === undefined) return undefined;
    let data: unknown;
    try {
      data = JSON.parse(text);
    } catch {
      // The parser's own words quote the text, which may be a secret.
      throw this.damaged(text.trim() ? 'it is not JSON, or is cut short' : 'it is empty, where JSON should be');
    }
    const format = isJsonObject(data) ? data.format : undefined;
    if (typeof format !== 'number') throw this.damaged('it has no format number');
    if (format > this.format.version) throw newerFormat(this.path, format);
    // Compiling a parser takes longer than it saves on one file.
    const parsed = this.format.schema.safeParse(data, { jitless: true });
    if (parsed.success) return parsed.data;
    throw this.damaged(someOf(parsed.error.issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`)));
  }

  /** For a file that one can do without. */
  readUnlessDamaged(): Promise<T | undefined> {
    return this.read().catch((error: unknown) => (isDamage(error) ? undefined : Promise.reject(error)));
  }

  write(value: T): Promise<void> {
    return writeAtomically(this.path, `${JSON.stringify({ format: this.format.version, ...value }, null, 2)}\n`);
  }

  private damaged(reason: string): SlipwayError {
    return new SlipwayError('damaged-file', `${this.path} is damaged: ${reason}`, { hint: this.hintWhenDamaged });
  }
}

export function isDamage(error: unknown): error is SlipwayError {
  return error instanceof SlipwayError && error.code === 'damaged-file';
}

export function newerFormat(path: string, format: number): SlipwayError {
  return new SlipwayError('newer-format', `${path} was written by a newer slipway (format ${format}).`, {
    hint: 'Upgrade slipway to use it.',
  });
}

import { createReadStream } from 'node:fs';
import { promisify } from 'node:util';
import { createGunzip, gzip } from 'node:zlib';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import { packArchive } from '../base/archive.ts';
import { errnoOf, messageOf, SlipwayError } from '../base/errors.ts';
import { writeAtomically } from '../base/files.ts';
import { isJsonObject, parseIfJson } from '../base/json.ts';
import { Evidence } from './evidence.ts';
import { bundleFormat, type Files, factsFile, factsSchema } from './facts.ts';

/** Unpacked. `gather` stays well below both. */
const maxBytes = 512 << 20;
const maxFiles = 200_000;

/** All files go below one folder, `name`. */
export async function writeBundle(path: string, name: string, files: Files): Promise<void> {
  const entries = [...files].map(([file, content]) => ({ path: `${name}/${file}`, content, mode: 0o600 }));
  await writeAtomically(path, await promisify(gzip)(packArchive(entries)));
}

/** Into memory: nothing that an archive names is ever written. */
export async function readBundle(path: string, limit = maxBytes): Promise<Files> {
  const files: Files = new Map();
  let fault: unknown;
  const onReadEntry = (entry: ReadEntry): void => {
    const chunks: Buffer[] = [];
    entry.on('data', (chunk) => chunks.push(chunk));
    entry.on('end', () => {
      const name = entry.path.replace(/^(\.\/)?[^/]+\//, '');
      if (entry.type === 'File') files.set(name, Buffer.concat(chunks).toString());
    });
  };
  const parser = new Parser({ strict: true, onReadEntry, brotli: false, zstd: false }).on('error', (error: unknown) => {
    fault ??= error;
  });
  const [file, unzipped] = [createReadStream(path), createGunzip()];
  file.on('error', (error) => unzipped.destroy(error)).pipe(unzipped);
  try {
    let bytes = 0;
    for await (const chunk of unzipped) {
      // The parser would unzip it again, beyond any limit.
      if (bytes === 0 && chunk[0] === 0x1f) throw new Error('it is compressed twice');
      bytes += chunk.length;
      if (bytes > limit || files.size > maxFiles) throw new Error('it is larger than any that slipway writes');
      parser.write(chunk);
      if (fault) throw fault;
    }
    parser.end();
    if (fault) throw fault;
    return files;
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') throw new SlipwayError('log-bundle-not-found', `There is no file ${path}.`);
    throw notABundle(path, messageOf(error));
  } finally {
    file.destroy();
  }
}

/** `title` is what to call the files in an error. */
export function evidenceIn(files: Files, title: string): Evidence {
  const text = files.get(factsFile);
  if (text === undefined) throw notABundle(title, `it has no ${factsFile}, so another program made it`);
  const data = parseIfJson(text);
  if (isJsonObject(data) && typeof data.format === 'number' && data.format > bundleFormat) {
    throw new SlipwayError('newer-format', `${title} was written by a newer slipway (format ${data.format}).`, {
      hint: 'Upgrade slipway to read it.',
    });
  }
  const facts = factsSchema.safeParse(data).data;
  if (!facts) throw notABundle(title, `its ${factsFile} is damaged`);
  return new Evidence(facts, files);
}

function notABundle(path: string, reason: string): SlipwayError {
  return new SlipwayError('invalid-log-bundle', `${path} is not a log bundle that slipway can read: ${reason}.`, {
    hint: '"slipway gather" makes one.',
  });
}

import { createReadStream } from 'node:fs';
import { promisify } from 'node:util';
import { createGunzip, gzip } from 'node:zlib';
import { packArchive } from '../base/archive.ts';
import { errnoOf, messageOf, SlipwayError } from '../base/errors.ts';
import { writeAtomically } from '../base/files.ts';
import { numberAt, parseIfJson } from '../base/json.ts';
import { logBundleLimits, mebibyte, sizeInWords } from '../base/limits.ts';
import { newerFormat } from '../base/stored.ts';
import { BrokenTar, parsed, TarHeaders, tooLarge, whole } from '../release/tar-stream.ts';
import { Evidence } from './evidence.ts';
import { type Files, factsFile, logBundleFormat } from './facts.ts';

/** All files go below one folder, `name`. */
export async function writeBundle(path: string, name: string, files: Files): Promise<void> {
  const entries = [...files].map(([file, content]) => ({ path: `${name}/${file}`, content, mode: 0o600 }));
  await writeAtomically(path, await promisify(gzip)(packArchive(entries)));
}

/** Into memory: nothing that an archive names is ever written. */
export async function readBundle(path: string, limits = logBundleLimits): Promise<Files> {
  const files: Files = new Map();
  let lines = 0;
  try {
    for await (const entry of parsed(unzipped(path, limits.bytes), new TarHeaders(limits))) {
      if (entry.type !== 'File') continue;
      if (entry.size > limits.fileBytes)
        throw new BrokenTar(`holds a file larger than the limit of ${sizeInWords(limits.fileBytes)}`);
      const text = String(await whole(entry.content));
      for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1))
        if (++lines > limits.lines) throw new BrokenTar(`has more than the limit of ${limits.lines} lines`);
      files.set(entry.path.replace(/^(\.\/)?[^/]+\//, ''), text);
    }
    return files;
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') throw new SlipwayError('log-bundle-not-found', `There is no file ${path}.`);
    throw notABundle(path, `${error instanceof BrokenTar ? 'it ' : ''}${messageOf(error)}`);
  }
}

/** The limit holds for what follows the archive's end too. */
async function* unzipped(path: string, limit: number): AsyncIterable<Buffer> {
  const [file, gunzip] = [createReadStream(path), createGunzip({ chunkSize: mebibyte / 4 })];
  file.on('error', (error) => gunzip.destroy(error)).pipe(gunzip);
  try {
    let bytes = 0;
    for await (const chunk of gunzip) {
      if (bytes === 0 && chunk[0] === 0x1f) throw new BrokenTar('is compressed twice');
      bytes += chunk.length;
      if (bytes > limit) throw tooLarge(limit);
      yield chunk;
    }
  } finally {
    file.destroy();
  }
}

/** `title` is what to call the files in an error. */
export function evidenceIn(files: Files, title: string): Evidence {
  const text = files.get(factsFile);
  if (text === undefined) throw notABundle(title, `it has no ${factsFile}, so another program made it`);
  const data = parseIfJson(text);
  const format = numberAt(data, 'format');
  if (format > logBundleFormat.version) throw newerFormat(title, format);
  const facts = logBundleFormat.schema.safeParse(data).data;
  if (!facts) throw notABundle(title, `its ${factsFile} is damaged`);
  return new Evidence(facts, files);
}

function notABundle(path: string, reason: string): SlipwayError {
  return new SlipwayError('invalid-log-bundle', `${path} is not a log bundle that slipway can read: ${reason}.`, {
    hint: '"slipway gather" makes one.',
  });
}

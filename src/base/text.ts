import { createReadStream } from 'node:fs';
import { SlipwayError } from './errors.ts';
import { maxSmallFileBytes, sizeInWords } from './limits.ts';

/** UTF-8, or the UTF-16 that PowerShell writes, without the byte order mark. With `fatal`, it throws on other bytes. */
export function decodeText(bytes: Buffer, { fatal = false } = {}): string {
  const mark = bytes.toString('hex', 0, 2);
  return new TextDecoder(mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8', { fatal }).decode(
    bytes,
  );
}

/** It stops at the limit, since a pipe or a device has no size to ask for. `name` is for errors. */
export async function textFrom(
  source: AsyncIterable<Buffer | string>,
  name: string,
  maxBytes: number,
): Promise<string> {
  const refusal = (code: string, fault: string, hint?: string): SlipwayError =>
    new SlipwayError(code, `${name} ${fault}`, { kind: 'config', hint });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    const bytes = Buffer.from(chunk);
    chunks.push(bytes);
    size += bytes.length;
    if (size > maxBytes) throw refusal('too-large', `is larger than the limit of ${sizeInWords(maxBytes)}`);
  }
  try {
    const text = decodeText(Buffer.concat(chunks), { fatal: true });
    if (!text.includes('\0')) return text;
  } catch {
    // Another encoding.
  }
  throw refusal('bad-encoding', 'is not UTF-8 or UTF-16 text', 'Save it as UTF-8.');
}

/** A password, key or credential file as a person saved it, with plain line breaks. System errors pass as they are. */
export async function readUserFile(path: string): Promise<string> {
  return (await textFrom(createReadStream(path), path, maxSmallFileBytes)).replaceAll('\r\n', '\n');
}

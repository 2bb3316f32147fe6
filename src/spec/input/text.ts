import { createReadStream } from 'node:fs';
import { errnoOf, messageOf } from '../../base/errors.ts';
import { Unreadable } from '../findings.ts';
import { mebibyte } from './limits.ts';

/** Reads a file, or standard input for `-`. It stops at the limit, since a pipe or a device has no size to ask for. */
export async function readText(file: string, maxBytes: number): Promise<string> {
  const name = file === '-' ? 'Standard input' : file;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      const bytes = Buffer.from(chunk);
      chunks.push(bytes);
      size += bytes.length;
      if (size > maxBytes) break;
    }
  } catch (error) {
    throw whyUnreadable(name, error);
  }
  if (size > maxBytes) {
    const message = `${name} is larger than the limit of ${maxBytes / mebibyte} MiB. Move large manifests into files of their own.`;
    throw new Unreadable('too-large', message);
  }
  const text = decode(Buffer.concat(chunks));
  if (text === undefined || text.includes('\0')) {
    throw new Unreadable('bad-encoding', `${name} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  }
  return text;
}

function whyUnreadable(name: string, error: unknown): Unreadable {
  switch (errnoOf(error)) {
    case 'ENOENT':
    case 'ENOTDIR':
      return new Unreadable('file-not-found', `${name} does not exist. Check the path.`);
    case 'EISDIR':
      return new Unreadable('not-a-file', `${name} is a folder. Name a YAML or JSON file in it.`);
    default:
      return new Unreadable('file-unreadable', `${name} cannot be read (${messageOf(error)}). Check its permissions.`);
  }
}

function decode(bytes: Buffer): string | undefined {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

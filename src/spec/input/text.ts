import { createReadStream } from 'node:fs';
import { errnoOf, messageOf, SlipwayError } from '../../base/errors.ts';
import { textFrom } from '../../base/text.ts';
import { Unreadable } from '../findings.ts';

/** Reads a file, or standard input for `-`. */
export async function readText(file: string, maxBytes: number): Promise<string> {
  const name = file === '-' ? 'Standard input' : file;
  try {
    return await textFrom(file === '-' ? process.stdin : createReadStream(file), name, maxBytes);
  } catch (error) {
    throw whyUnreadable(name, error);
  }
}

function whyUnreadable(name: string, error: unknown): Unreadable {
  if (error instanceof SlipwayError)
    return new Unreadable(error.code, `${error.message}. ${error.hint ?? 'Put large manifests into several files.'}`);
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

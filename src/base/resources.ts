import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';

/** Scripts and programs that run elsewhere. The build puts them in a folder beside the bundle. */
export function resourcePath(name: string): string {
  return fileURLToPath(new URL(`resources/${name}`, import.meta.url));
}

export function readResource(name: string): Promise<string> {
  return readFile(resourcePath(name), 'utf8');
}

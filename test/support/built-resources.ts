// In place of src/base/resources.ts, for sources that a test runs unbundled.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { checkout } from './user.ts';

export const resourcePath = (name) => join(checkout, 'dist/resources', name);
export const readResource = (name) => readFile(resourcePath(name), 'utf8');

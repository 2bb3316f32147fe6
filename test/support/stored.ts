import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from './user.ts';

const root = join(checkout, 'test/stored');

/** A folder for each release that changed what is stored, the oldest first. */
export const storedByRelease = readdirSync(root)
  .sort((a, b) => a - b)
  .map((name) => join(root, name));

// Reads each archive that is named, by the reader whose name it ends in, and prints how that ended.
import { mkdtempSync } from 'node:fs';
import { readBundle } from '../../src/diagnose/bundle.ts';
import { readers } from './archives.ts';

for (const file of process.argv.slice(2)) {
  const [, read = (path) => readBundle(path)] = Object.entries(readers).find(([name]) => file.endsWith(name)) ?? [];
  const outcome = await read(file, mkdtempSync(`${file}-`)).then(
    () => 'read',
    ({ code, message }) => `${code}: ${message}`,
  );
  console.log(outcome);
}

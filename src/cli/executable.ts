// The start of the single executable, which is Node.js with dist/ inside. Other programs must be able to open
// slipway's scripts, so those files are kept in the cache, and slipway runs from there.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { getAsset } from 'node:sea';
import { setFlagsFromString } from 'node:v8';
import { settingsFrom } from '../base/settings.ts';

/** Put in by scripts/package.mjs. */
declare const carried: { id: string; files: string[] };

const loadFile = createRequire(process.execPath);
const args = process.argv.slice(2);
const scriptAt = args.findIndex((arg) => !arg.startsWith('--'));

// slipway starts its background programs with `process.execPath`, which is this file.
if (args[scriptAt]?.includes(`/${carried.id}/dist/resources/`))
  runAsNode(args.slice(0, scriptAt), args.slice(scriptAt));
else runSlipway(join(settingsFrom().cache, 'program', carried.id));

function runAsNode(flags: string[], [script = '', ...rest]: string[]): void {
  for (const flag of flags) setFlagsFromString(flag);
  process.argv = [process.execPath, script, ...rest];
  // Only a module on the disk may use import().
  loadFile(join(dirname(script), '../import.cjs'))(script);
}

function runSlipway(folder: string): void {
  try {
    for (const name of carried.files) unpack(join(folder, name), Buffer.from(getAsset(name)));
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    process.stderr.write(`slipway cannot keep its own files in ${folder}: ${cause}\n`);
    process.stderr.write('Set SLIPWAY_CACHE to a folder that you can write and that has room.\n');
    process.exit(1);
  }
  loadFile(join(folder, 'dist/cli.cjs'));
}

/** Compared at every start, so that a file which was damaged there is never run. */
function unpack(path: string, content: Buffer): void {
  if (isThere(path, content)) return;
  makeFolder(dirname(path));
  const partial = `${path}.${process.pid}`;
  writeFileSync(partial, content, { mode: 0o644 });
  renameSync(partial, path);
}

/** A recursive mkdir would call a read-only disk a missing folder. */
function makeFolder(path: string): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path));
  try {
    mkdirSync(path, { mode: 0o755 });
  } catch (error) {
    if (!existsSync(path)) throw error;
  }
}

function isThere(path: string, content: Buffer): boolean {
  try {
    return readFileSync(path).equals(content);
  } catch {
    return false;
  }
}

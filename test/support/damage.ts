import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { afterAll, expect } from 'vitest';
import { attempt, run, start } from './user.ts';

export const damages = {
  empty: () => '',
  truncated: (text) => text.slice(0, text.length / 2),
  'of the wrong shape': () => '{"format": 1, "id": [], "ports": 5, "assets": 5}',
};

/** Never in place, as the file may be a hard link into the shared cache. Gives a function that undoes it. */
export function damage(file, how) {
  const before = readFileSync(file);
  rmSync(file);
  writeFileSync(file, how(before.toString()));
  return () => writeFileSync(file, before);
}

/** Holds that a command failed with an error of this code, and with no stack trace. */
export function expectError(result, code, cause = '') {
  expect(result.stderr).toContain(`error [${code}]`);
  expect(result.stderr).toMatch(cause);
  expect(result.stderr).not.toMatch(/^\s+at .*:\d+/m);
  expect(result.code).toBeGreaterThan(0);
}

/** Small file systems that only commands behind `prefix` see. They end with the file's tests. */
export async function smallDisks() {
  const { child } = start(['unshare', '--mount', 'sh', '-c', 'echo; exec sleep 3600']);
  await once(child.stdout, 'data');
  afterAll(() => void child.kill());
  // Entering the namespace would move a command to its root.
  const prefix = ['nsenter', `--target=${child.pid}`, '--mount', '--wd=.', '--'];
  const inside = (script, ...args) => [...prefix, 'sh', '-ec', script, ...args];
  return {
    prefix: () => prefix,
    mount: (path, size) => run(inside('mkdir -p "$0"; mount -t tmpfs -o "size=$1" tmpfs "$0"', path, size)),
    fill: (path) => attempt(inside('test "$(findmnt -no FSTYPE "$0")" = tmpfs; cat /dev/zero >"$0/filler"', path)),
    free: (path) => run(inside('rm "$0/filler"', path)),
    /** The path by which the test itself reaches a file there. */
    reach: (path) => `/proc/${child.pid}/root${path}`,
  };
}

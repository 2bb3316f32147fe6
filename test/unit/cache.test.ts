import { once } from 'node:events';
import { chmod, mkdir, readdir, readFile, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { type Builder, Cache } from '../../src/release/cache.ts';
import { checkout, start } from '../support/user.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const record = { source: 'test', packages: [{ name: 'a', version: '1', sha256: '00' }] };
const build: Builder = async ({ root }) => {
  await writeFile(join(root, 'whole'), '');
  return record;
};

let folder = '';
let cache: Cache;
beforeEach(({ task }) => {
  folder = scratch.path(task.id);
  cache = new Cache(folder);
});

const otherProcess = `
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { quietTask } from './src/base/events.ts';
import { Cache } from './src/release/cache.ts';
new Cache(process.argv[2]).ensure('thing', quietTask(), async ({ root }) => {
  writeFileSync(root + '/theirs', '');
  const alive = setTimeout(() => {}, 60_000);
  const told = once(process, 'SIGUSR2');
  console.log('building');
  await told;
  clearTimeout(alive);
  return { source: 'other process', packages: [] };
});`;

beforeAll(() => {
  const stdin = { contents: otherProcess, resolveDir: checkout };
  buildSync({ stdin, bundle: true, platform: 'node', outfile: scratch.path('other.cjs') });
});

/** A process that is halfway through building the entry, and finishes on SIGUSR2. */
async function buildElsewhere() {
  const other = start([process.execPath, scratch.path('other.cjs'), folder]);
  onTestFinished(() => void other.child.kill('SIGKILL'));
  await once(other.child.stdout, 'data');
  return other;
}

test('concurrent and later calls share one build', async () => {
  const counted = vi.fn(build);
  const ensure = () => new Cache(folder).ensure('thing', quietTask(), counted);
  const [first, ...others] = [...(await Promise.all([ensure(), ensure(), ensure()])), await ensure()];
  expect(counted).toHaveBeenCalledTimes(1);
  expect(first).toMatchObject({ name: 'thing', ...record });
  expect(others).toEqual([first, first, first]);
  expect(await readdir(first.root)).toEqual(['whole']);
});

test("it waits for another process's build, and takes that", async () => {
  const { child } = await buildElsewhere();
  expect(await cache.find('thing')).toBeUndefined();
  const progress = vi.fn(() => void child.kill('SIGUSR2'));
  const entry = await cache.ensure('thing', { ...quietTask(), progress }, build);
  expect(progress.mock.calls).toEqual([['waiting for another fetch of thing']]);
  expect(entry.source).toBe('other process');
});

test("giving up the wait leaves the other process's build whole", async () => {
  const { child, ended } = await buildElsewhere();
  const stop = new AbortController();
  const task = { ...quietTask(stop.signal), progress: () => stop.abort(new Error('gave up')) };
  await expect(cache.ensure('thing', task, build)).rejects.toThrow('gave up');
  child.kill('SIGUSR2');
  expect(await ended).toMatchObject({ code: 0 });
  expect(await readdir((await cache.ensure('thing', quietTask(), build)).root)).toEqual(['theirs']);
});

test('a killed build leaves no entry, and nothing of it gets into the next', async () => {
  const { child, ended } = await buildElsewhere();
  child.kill('SIGKILL');
  await ended;
  expect(await cache.names()).toEqual([]);
  expect(await readdir((await cache.ensure('thing', quietTask(), build)).root)).toEqual(['whole']);
});

test('a failed build leaves no file, and the next one works', async () => {
  const failing: Builder = async ({ root, scratch }) => {
    await Promise.all([root, scratch].map((place) => writeFile(join(place, 'half'), '')));
    throw new Error('no network');
  };
  await expect(cache.ensure('thing', quietTask(), failing)).rejects.toThrow('no network');
  expect(await cache.names()).toEqual([]);
  expect((await readdir(folder, { recursive: true })).filter((path) => path.endsWith('half'))).toEqual([]);
  expect(await cache.ensure('thing', quietTask(), build)).toMatchObject(record);
});

test('a folder without entry.json is built afresh', async () => {
  const { root } = await cache.ensure('thing', quietTask(), build);
  await rm(join(root, '../entry.json'));
  await mkdir(join(root, 'stale'));
  await cache.ensure('thing', quietTask(), build);
  expect(await readdir(root)).toEqual(['whole']);
});

describe('an entry', () => {
  const withProgram: Builder = async ({ root }) => {
    await mkdir(join(root, 'bin'));
    await writeFile(join(root, 'bin/tool'), 'sound', { mode: 0o755 });
    await utimes(join(root, 'bin/tool'), 1000, 1000);
    await symlink('bin/tool', join(root, 'link'));
    return record;
  };
  const made = async () => (await cache.ensure('thing', quietTask(), withProgram)).root;

  test.each([
    ['bin/tool', (file) => writeFile(file, 'so'), 'has 2 bytes, and had 5'],
    ['bin/tool', (file) => writeFile(file, 'SOUND'), 'has been changed'],
    ['bin/tool', (file) => chmod(file, 0o644), 'is no longer executable'],
    ['link', (file) => rm(file), 'is missing'],
    ['../entry.json', (file) => writeFile(file, '{"format": 1, "sou'), 'is damaged'],
  ])('with damage to %s is replaced, with a warning (%#)', async (path, damage, fault) => {
    const root = await made();
    await damage(join(root, path));
    const emit = vi.fn();
    await cache.ensure('thing', { ...quietTask(), emit }, withProgram);
    const message = expect.stringContaining(`${join(root, path)} ${fault}`);
    expect(emit.mock.calls).toEqual([[{ type: 'warning', code: 'cache-damaged', message }]]);
    expect(await readFile(join(root, 'link'), 'utf8')).toBe('sound');
  });

  test('whose file has only a new time is sound', async () => {
    await utimes(join(await made(), 'bin/tool'), 2000, 2000);
    expect(await cache.find('thing')).toMatchObject(record);
  });

  test('that changed with its size and time kept is found out by reading all', async () => {
    const file = join(await made(), 'bin/tool');
    await writeFile(file, 'SOUND');
    await utimes(file, 1000, 1000);
    expect(await new Cache(folder, undefined, true).find('thing')).toBeUndefined();
  });

  test('of a newer slipway is refused and left alone', async () => {
    const file = join(await made(), '../entry.json');
    await writeFile(file, '{"format": 2}');
    await expect(made()).rejects.toMatchObject({ code: 'newer-format' });
    expect(await readFile(file, 'utf8')).toBe('{"format": 2}');
  });
});

// What earlier releases stored must open in this one. The files in test/stored/ are never changed, only added to.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { StoredFormat } from '../../src/base/stored.ts';
import { releaseFromBundle } from '../../src/release/bundle/cached.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { storedByRelease } from '../support/stored.ts';
import { checkout } from '../support/user.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const inFolder = (folder) => readdirSync(folder).map((name) => join(folder, name));
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

const sources = readdirSync(join(checkout, 'src'), { recursive: true })
  .filter((path) => path.endsWith('.ts'))
  .map((path) => join(checkout, 'src', path))
  .map((path) => ({ path, declared: readFileSync(path, 'utf8').match(/new StoredFormat\b/g)?.length }))
  .filter(({ declared }) => declared);
const modules = await Promise.all(sources.map(({ path }) => import(path)));
/** By name, without its ending. */
const formats = new Map(
  modules
    .flatMap(Object.entries)
    .filter(([, value]) => value instanceof StoredFormat)
    .map(([name, format]) => [name.replace(/Format$/, ''), format]),
);

// A sample is named FORMAT.json, or FORMAT.VARIANT.json.
const samples = storedByRelease
  .flatMap((folder) => inFolder(join(folder, 'files')))
  .map((path) => ({ path, file: basename(path), name: basename(path).split('.')[0], data: readJson(path) }));

describe('JSON files', () => {
  test('every format is exported under a name of its own', () => {
    expect(formats.size).toBe(sources.reduce((sum, { declared }) => sum + declared, 0));
  });

  test('every version of every format has a sample', () => {
    const wanted = [...formats].flatMap(([name, { version }]) => Array.from(Array(version), (_, at) => [name, at + 1]));
    const has = ([name, version]) => samples.some((one) => one.name === name && one.data.format === version);
    expect(wanted.filter((one) => !has(one))).toEqual([]);
  });

  test.each(samples)('$file opens whole', async ({ path, name, data }) => {
    const { format: _, ...written } = data;
    expect(await formats.get(name).fileAt(path).read()).toMatchObject(written);
  });
});

describe.each(storedByRelease)('%s', (folder) => {
  test.each(inFolder(join(folder, 'configs')).filter((path) => !path.endsWith('.spec.json')))(
    '%s means what it meant',
    async (file) => {
      expect((await loadSpec({ file }, { tolerates: ['needed-to-create'] })).spec).toMatchObject(
        readJson(`${file}.spec.json`),
      );
    },
  );

  test('its bundle unpacks', async () => {
    const file = await scratch.write(gunzipSync(readFileSync(join(folder, 'bundle.tar.gz'))), 'bundle.tar');
    const release = await releaseFromBundle(
      file,
      { version: '1.33', architecture: 'amd64' },
      scratch.path('cache'),
      quietTask(),
    );
    expect(readFileSync(release.kubectl, 'utf8')).toBe('1.33.4');
    expect(readFileSync(join(release.nodeImage.root, 'usr/bin/catatonit'), 'utf8')).toBe('pause');
  });
});

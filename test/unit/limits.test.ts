import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import * as base from '../../src/base/limits.ts';
import * as input from '../../src/spec/input/limits.ts';
import { maxNodes } from '../../src/spec/rules.ts';
import { bundleEntries, sealed } from '../fuzz/archives.ts';
import { tarEntry, tarOf } from '../fuzz/tar.ts';
import { attempt, checkout, launcher } from '../support/user.ts';
import { header, useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const { mebibyte, gibibyte, sizeInWords, logBundleLimits } = base;
const scratch = useScratch();

/** The kernel ends a reader that takes more memory or processor time, however busy the machine is. */
const capped = (seconds, ...command) =>
  attempt(['sh', '-c', `ulimit -d ${600 * 1024} && ulimit -t ${seconds} && exec "$@"`, 'sh', ...command]);

const doubling = (twice) =>
  `a0: &a0 { x: y }\n${Array.from({ length: 60 }, (_, n) => `a${n + 1}: &a${n + 1} ${twice(`*a${n}`)}\n`).join('')}`;
const config = (fields) => () => scratch.write(`${header}${fields}\n`);
const withManifest = (make) => async () => config(`manifests: [${await scratch.write(make(), 'manifest.yaml')}]`)();
const copies = (make) => `containerdPatches: [{ jsonPatch: ${JSON.stringify(Array.from({ length: 60 }, make))} }]`;

test.each([
  ['an endless config', () => '/dev/zero', 'limit of 1 MiB'],
  ['an endless manifest', config('manifests: [/dev/zero]'), 'limit of 32 MiB'],
  ['a manifest of tiny values', withManifest(() => `[${'1,'.repeat(input.maxTokens)}]`), '4000000 tokens'],
  ['a manifest of syntax errors', withManifest(() => `a: "${'\\q'.repeat(2e6)}"`), 'Invalid escape'],
  ['nested lists', config(`a: ${'['.repeat(1_000_000)}`), '100 levels'],
  ['nested blocks in a manifest', withManifest(() => '- '.repeat(500_000)), '100 levels'],
  ['nested tables in a patch', config(`containerdPatches: ["${'a.'.repeat(100_000)}a = 1"]`), '100 levels'],
  ['aliases that double', config(doubling((alias) => `[${alias}, ${alias}]`)), 'Aliases add more'],
  ['merge keys that double', config(doubling((alias) => `{ <<: [${alias}, ${alias}] }`)), 'Aliases add more'],
  ['copies that double', config(copies((_, n) => ({ op: 'copy', from: '/plugins', path: `/plugins/${n}` }))), 'large'],
  ['a billion nodes', config('pools: [{ count: 1e9 }]'), 'to 5000'],
  ['too many nodes in all', config('pools: [{ name: a, count: 5000 }, { name: b, count: 5000 }]'), '5000'],
])('%s is refused', async (_, make, words) => {
  const { code, stdout, stderr } = await capped(15, launcher, 'validate', '-f', await make());
  expect([code, stdout + stderr]).toEqual([3, expect.stringContaining(words)]);
});

test('archives past each limit are refused', { timeout: 240_000 }, async () => {
  const times = (count, bytes) => Buffer.alloc(count * bytes.length, bytes);
  const claiming = (path, size) => tarEntry({ path, pax: { size } });
  const zeros = (bytes) => times(bytes / (16 * mebibyte), gzipSync(Buffer.alloc(16 * mebibyte)));
  const bundle = (more) => sealed(Buffer.concat([manifest, more]));
  const manifest = tarEntry((await bundleEntries())[0]);
  const huge = claiming('huge', base.maxArchiveBytes + 1);
  const empty = tarEntry({ path: 'empty' });
  const listing = (count) => JSON.stringify(Array(count).fill({ Config: 'config' }));
  const cases = [
    ['bundle.tar', await bundle(huge), 'bundle-damaged.*256 GiB'],
    ['bundle.tar', await bundle(tarEntry({ path: 'long'.repeat(200) })), 'bundle-damaged.*no file system takes'],
    ['snapshot.tar', huge, 'snapshot-damaged.*256 GiB'],
    ['snapshot.tar', claiming('snapshot.json', gibibyte), 'snapshot-damaged.*128 MiB'],
    ['snapshot.tar', times(base.maxArchiveEntries + 1, empty), 'snapshot-damaged.*50000 entries'],
    ['image.tar', huge, 'invalid-archive.*256 GiB'],
    ['image.tar', Buffer.concat([gzipSync(empty), zeros(2 * gibibyte)]), 'invalid-archive.*1 GiB'],
    [
      'image.tar',
      tarOf([
        { path: 'manifest.json', content: listing(base.maxImageDocuments) },
        { path: 'config', content: '{}' },
      ]),
      'invalid-archive.*10000 manifests',
    ],
    ['logs', gzipSync(claiming('a/b', gibibyte)), 'invalid-log-bundle.*512 MiB'],
    ['logs', zeros(64 * gibibyte), 'invalid-log-bundle.*512 MiB'],
    ['logs', gzipSync(claiming('a/b', logBundleLimits.fileBytes + 1)), 'invalid-log-bundle.*64 MiB'],
    ['logs', gzipSync(tarOf([{ path: 'a/b', content: '\n'.repeat(9e6) }])), 'invalid-log-bundle.*8000000 lines'],
    ['logs', times(201, gzipSync(times(1000, empty))), 'invalid-log-bundle.*200000 entries'],
  ];
  const files = await Promise.all(cases.map(([name, content], index) => scratch.write(content, `${index}-${name}`)));
  const program = ['test/support/run-bundled.sh', 'test/fuzz/read.ts'].map((path) => join(checkout, path));
  const { stdout, stderr } = await capped(60, ...program, ...files);
  expect(stdout.trim().split('\n'), stderr).toEqual(cases.map(([, , pattern]) => expect.stringMatching(pattern)));
});

test('the manual states each limit', () => {
  const { bytes, fileBytes, entries, lines } = logBundleLimits;
  const size = sizeInWords;
  const count = (number) => number.toLocaleString('en');
  const rows = {
    'A config': size(input.maxConfigBytes),
    'A manifest file': `${size(input.maxManifestBytes)}, ${count(input.maxTokens)} tokens`,
    'A password': size(base.maxSmallFileBytes),
    Nesting: `${input.maxDepth} levels`,
    'What aliases': size(input.maxAliasBytes),
    'Nodes in': count(maxNodes),
    'A bundle, ': `${size(base.maxArchiveBytes)}, ${count(base.maxArchiveEntries)} entries`,
    'A path in': `${base.maxEntryPathBytes} bytes`,
    'A gzipped': `${base.maxGzipRatio} times`,
    'Manifests and': `${count(base.maxImageDocuments)}, of ${size(base.maxArchiveJsonBytes)}`,
    "A snapshot's": size(base.maxArchiveJsonBytes),
    'A log bundle': `${size(bytes)}, ${count(entries)} entries, ${count(lines)} lines`,
    'A file in': size(fileBytes),
  };
  const page = readFileSync(join(checkout, 'docs/limits.md'), 'utf8').split('\n');
  for (const [what, limit] of Object.entries(rows))
    expect(page.find((line) => line.startsWith(`| ${what}`))).toContain(`| ${limit}`);
});

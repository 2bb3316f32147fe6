import { mkdirSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { evidenceIn } from '../../src/diagnose/bundle.ts';
import { endpoint } from '../../src/spec/azure-rules.ts';
import { inspectConfig } from '../../src/spec/load.ts';
import { bundleEntries, readers, sealed } from '../fuzz/archives.ts';
import { fuzzer, targets } from '../fuzz/fuzz.ts';
import { tarEntry } from '../fuzz/tar.ts';
import { sampleConfigs } from '../support/sample-configs.ts';
import { useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const scratch = useScratch();

test.each(Object.keys(targets))('the fuzzer of %s reaches both ends, and finds no fault', async (name) => {
  const attempt = await fuzzer(name, { seed: 'unit', sandbox: scratch.path(name) });
  const results = [];
  for (let number = 0; number < 40; number++) results.push(await attempt(number));
  expect(results.flatMap(({ fault }) => fault ?? [])).toEqual([]);
  expect(new Set(results.map(({ outcome }) => outcome === 'read'))).toEqual(new Set([true, false]));
});

describe('what the fuzzer has found', () => {
  const { kind, apiVersion } = sampleConfigs.kind;
  const ofKind = (fields) => ({ kind, apiVersion, ...fields });
  const operation = (step) => ofKind({ containerdConfigPatchesJSON6902: [JSON.stringify([step])] });

  test.each([
    ['a table as the version', ofKind({ containerdConfigPatches: ['version.a = 1'] }), 'patch-matches-nothing'],
    ['half a character in a key', operation({ op: 'add', path: '/a', value: { '\ud800': 1 } }), 'invalid-patch'],
    ['a move into itself', operation({ op: 'move', from: '', path: '/a' }), 'invalid-patch'],
    ['a copy of what is inherited', operation({ op: 'copy', from: '/toString', path: '/a' }), 'invalid-patch'],
    ['half a character in an object', { containerdPatches: ['"\ud800" = 1'] }, 'bad-encoding'],
    ['a map that hides toString', { apiVersion: { toString: 0 } }, 'wrong-type'],
  ])('%s', async (_, config, code) => {
    expect((await inspectConfig({ config })).problems).toMatchObject([{ code }]);
  });

  test("the dots in a patch's key do not make a path of it", async () => {
    const key = 'a.'.repeat(20_000);
    const config = ofKind({ kubeadmConfigPatches: [JSON.stringify({ kind: 'InitConfiguration', [key]: 1 })] });
    const { problems } = await inspectConfig({ config });
    expect(problems).toMatchObject([
      { code: 'no-effect', path: expect.stringMatching(/^kubeadmConfigPatches\[0\]\["a\.a/) },
    ]);
  });

  test('a URL with an accent stays one, however often it is read', () => {
    let refused = 0;
    for (let count = 0; count < 100_000; count++) if (endpoint('https://portal.café.example/')) refused++;
    expect(refused).toBe(0);
  });

  test('a log bundle whose format is a map', () => {
    const files = new Map([['gather.json', '{ "format": { "valueOf": 0, "toString": 0 } }']]);
    expect(() => evidenceIn(files, 'logs')).toThrow(expect.objectContaining({ code: 'invalid-log-bundle' }));
  });

  test.each([
    ['a link to nowhere', { path: 'system/new', type: '2' }],
    ['a name that is too long', { path: `system/${'n'.repeat(300)}` }],
    ['a link that is too long', { path: 'system/new', type: '2', linkTo: 'd/'.repeat(3000) }],
  ])('a bundle with %s', async (name, entry) => {
    const file = await scratch.write(await sealed(Buffer.concat([...(await bundleEntries()), entry].map(tarEntry))));
    mkdirSync(scratch.path(name));
    await expect(readers['bundle.tar'](file, scratch.path(name))).rejects.toMatchObject({ code: 'bundle-damaged' });
  });
});

import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { maxSmallFileBytes } from '../../src/base/limits.ts';
import { readModel } from '../../src/operations/aks-engine/model-file.ts';
import { chooseSignIn } from '../../src/providers/gcp/api/sign-in.ts';
import { entriesIn } from '../../src/release/tar-stream.ts';
import { withoutJsonComments } from '../../src/spec/input/json-comments.ts';
import { applyJsonPatch } from '../../src/spec/json-patch.ts';
import { inspectConfig } from '../../src/spec/load.ts';
import { parseManifests } from '../../src/spec/manifests.ts';
import { dockerArchive, image } from '../cluster/suites/archives.ts';
import { bundleEntries, readers, sealed } from '../fuzz/archives.ts';
import { tarEntry } from '../fuzz/tar.ts';
import { useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const scratch = useScratch();

describe('archives', () => {
  let count = 0;
  const read = (reader, file) => {
    const folder = scratch.path(`out-${count++}`);
    mkdirSync(folder);
    return readers[reader](file, folder);
  };
  const hidden = tarEntry({ path: 'hidden', mode: 0o4755 });

  test.each([
    ['a hard link to a file outside the node image', [{ path: 'system/x', type: '1', linkTo: '1.34.3/kubectl' }]],
    ['a hard link with content', [{ path: 'system/x', type: '1', linkTo: 'system/usr/bin/busybox', content: hidden }]],
    ['a symbolic link with content', [{ path: 'system/x', type: '2', linkTo: 'usr', content: hidden }]],
    ['a folder named as its seal', [{ path: 'bundle.seal', type: '5' }, { path: 'bundle.seal/x' }]],
  ])('a bundle with %s is refused', async (_, more) => {
    const file = await scratch.write(await sealed(Buffer.concat([...(await bundleEntries()), ...more].map(tarEntry))));
    for (const reader of ['bundle.tar', 'bundle-as-archive.tar'])
      await expect(read(reader, file)).rejects.toMatchObject({ code: 'bundle-damaged' });
  });

  test.each([
    ['between two entries', 0],
    ['in a header', 100],
  ])('an image archive that is cut %s is refused', async (_, kept) => {
    const next = tarEntry({ path: 'next' }).subarray(0, kept);
    const file = await scratch.write(Buffer.concat([dockerArchive([[image('a')]]).subarray(0, -1024), next]));
    await expect(read('image.tar', file)).rejects.toThrow('it is cut short');
  });

  test('what others may have put into a tree is not packed', async () => {
    for (const [folder, mode] of [
      ['tmp', 0o1777],
      ['etc', 0o755],
    ]) {
      mkdirSync(scratch.path(`tree/${folder}`), { recursive: true });
      chmodSync(scratch.path(`tree/${folder}`), mode);
      await scratch.write('', `tree/${folder}/file`);
    }
    const paths = [];
    for await (const { path } of entriesIn(scratch.path('tree'))) paths.push(path);
    expect(paths).toEqual(['etc', 'etc/file', 'tmp']);
  });

  test('a snapshot file that cannot be opened is refused with the cause', async () => {
    const file = scratch.path('loop');
    symlinkSync(file, file);
    const refusal = { code: 'invalid-file', message: expect.stringContaining('ELOOP') };
    await expect(read('snapshot.tar', file)).rejects.toMatchObject(refusal);
  });
});

describe('a JSON patch', () => {
  const document = { list: ['a', 'b'], one: 1 };

  test.each([
    { op: 'add', path: '/list/', value: 'c' },
    { op: 'add', path: '/list/4294967296', value: 'c' },
    { op: 'copy', from: '/one', path: '/list/3' },
    { op: 'move', from: '/list/0', path: '/list/2' },
    { op: 'move', from: '/list/length', path: '/two' },
    { op: 'remove', path: '/constructor' },
    { op: 'replace', path: '/toString', value: 1 },
  ])('fails at a place that is not there: %j', (step) => {
    expect(() => applyJsonPatch(document, [step])).toThrow('no such place');
  });

  test.each([
    [{ op: 'move', from: '/list/0', path: '/list/1' }, { list: ['b', 'a'] }],
    [{ op: 'copy', from: '/one', path: '/list/-' }, { list: ['a', 'b', 1] }],
    [{ op: 'copy', from: '', path: '/all' }, { all: document }],
    [{ op: 'add', path: '/', value: null }, { '': null }],
    [{ op: 'move', from: '', path: '' }, {}],
  ])('does %j', (step, change) => {
    expect(applyJsonPatch(document, [step])).toEqual({ ...document, ...change });
  });
});

describe('text', () => {
  test('a second merge key in a map is a repeated key', () => {
    const text = 'apiVersion: v1\nkind: A\nmetadata:\n  <<: { name: a }\n  <<: { name: b }\n';
    const problems = [expect.objectContaining({ code: 'duplicate-key', line: 5 })];
    expect(() => parseManifests(text, 'a.yaml')).toThrow(expect.objectContaining({ problems }));
  });

  test('a second document in an API model is an error', async () => {
    const file = await scratch.write('{ "location": "a" }\n---\n{ "location": "b" }\n');
    await expect(readModel(file)).rejects.toMatchObject({ problems: [{ code: 'several-documents', line: 3 }] });
  });

  test("a number in quotes in a kubelet's patch is named", async () => {
    const problemsOf = async (fields) =>
      (await inspectConfig({ config: { kubeadmPatches: [{ kind: 'KubeletConfiguration', ...fields }] } })).problems;
    expect(await problemsOf({ maxPods: '60' })).toMatchObject([
      { code: 'wrong-type', path: 'kubeadmPatches[0].maxPods' },
    ]);
    expect(await problemsOf({ maxPods: 60, containerLogMaxSize: '1048576' })).toEqual([]);
  });

  test('an integer that would be rounded is refused, but for the bounds of a schema', () => {
    const read = (field) => parseManifests(`apiVersion: v1\nkind: A\nmetadata: { name: a }\n${field}\n`, 'a.yaml');
    const problems = [expect.objectContaining({ code: 'invalid-value', line: 4 })];
    expect(() => read('id: 9007199254740993')).toThrow(expect.objectContaining({ problems }));
    for (const field of ['id: 9007199254740991', 'id: "9007199254740993"', 'maximum: 9223372036854775807', 'a: 1e30'])
      expect(read(field), field).toHaveLength(1);
  });

  test("Google's credentials are held to the limit of a key file", async () => {
    const file = await scratch.write(`{ "type": "service_account" }${' '.repeat(maxSmallFileBytes)}`);
    await expect(chooseSignIn({ GOOGLE_APPLICATION_CREDENTIALS: file })).rejects.toThrow('limit of 4 MiB');
  });

  test.each(['\\n', '\\\\', '\\"'])('a comment is found after a string of millions of %s', (piece) => {
    const json = `["${piece.repeat(12e6)}"]`;
    expect(withoutJsonComments(`${json}//`).slice(-4)).toBe('"]  ');
  });
});

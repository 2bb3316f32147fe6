import { expect, test } from 'vitest';
import type { JsonObject } from '../../src/base/json.ts';
import { parseManifests, readManifests } from '../../src/spec/manifests.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();

const object = (name: string, kind = 'ConfigMap'): JsonObject => ({ apiVersion: 'v1', kind, metadata: { name } });

const start = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n';

test('lists are flattened and empty documents skipped', () => {
  const inner = { apiVersion: 'v1', kind: 'ConfigMapList', items: [object('c')] };
  const list = { apiVersion: 'v1', kind: 'List', items: [object('b'), inner, object('d', 'AllowList')] };
  const text = `---\n# nothing\n---\n${start}---\n${JSON.stringify(list)}\n---\nkind: List\n`;
  expect(parseManifests(text, 'a.yaml')).toEqual([object('a'), object('b'), object('c'), object('d', 'AllowList')]);
});

test.each([
  ['0644', 0o644],
  ['089', 89],
  ['1_000', 1000],
  ['-0x10', -16],
  ['1.50', 1.5],
  ['yes', true],
  ['Off', false],
  ['"no"', 'no'],
  ['!!str 0644', '0644'],
  ['2024-01-02', '2024-01-02'],
  ['1:30', '1:30'],
  ['=', '='],
  ['~', null],
])('%s reads as %j', (written, value) => {
  expect(parseManifests(`${start}value: ${written}\n`, 'a.yaml')[0]?.value).toBe(value);
});

test.each([
  [`${start}---\nkind: Pod\nmetadata: { name: b }\n`, 5, 'no apiVersion'],
  ['apiVersion: v1\nkind: Pod\nmetadata:\n  name: 1\n', 4, 'in quotes'],
  [`${start}kind: Pod\n`, 4, 'already set'],
  [`${start}---\njust text\n`, 5, 'not a Kubernetes object'],
  [`${start}a: b: c\n`, 4, 'not valid YAML'],
])('%j is refused at line %d', (text, line, words) => {
  const problems = [expect.objectContaining({ file: 'a.yaml', line, message: expect.stringContaining(words) })];
  expect(() => parseManifests(text, 'a.yaml')).toThrow(expect.objectContaining({ code: 'invalid-manifest', problems }));
});

test('files and inline objects keep their order', async () => {
  const file = await scratch.write(Buffer.from(`\uFEFF${start}`, 'utf16le'));
  const objects = await readManifests([object('first'), file, { kind: 'List', items: [object('last')] }]);
  expect(objects).toEqual([object('first'), object('a'), object('last')]);
  await expect(readManifests([scratch.path('absent')])).rejects.toMatchObject({
    code: 'invalid-manifest',
    exitCode: 3,
  });
});

import { describe, expect, test } from 'vitest';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { header, placed, useScratch } from './spec-helpers.ts';

const scratch = useScratch();

describe("slipway's own short forms read like the clean file", () => {
  const config = { kubernetes: '1.30' };

  test.each([
    ['a bare version', `${header}kubernetes: 1.30\n`],
    ['a bare version in JSON', '{"apiVersion": "slipway/v1", "kind": "Cluster", "kubernetes": 1.30}'],
    ['empty sections', `${header}kubernetes: "1.30"\nnetworking:\nflags:\n  etcd: ~\nmanifests: null\n`],
  ])('%s', async (_, content) => {
    expect(await loadSpec({ file: await scratch.write(content) })).toEqual(await loadSpec({ config }));
  });
});

describe('a file that cannot be read gets one clear error', () => {
  const doubling = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join('');

  test.each<[string, string | Buffer, string, string]>([
    ['empty', '# only a comment\n', '1:1 empty-config', 'apiVersion: slipway/v1'],
    ['a list', '- a\n', '1:1 not-slipway-config', 'not a map'],
    ['tabs', `${header}networking:\n\tcni: none\n`, '4:1 tab-indent', 'spaces'],
    ['two documents', `${header}---\n${header}`, '4:1 several-documents', 'one YAML document'],
    ['a repeated key', `${header}name: a\nname: b\n`, '4:1 duplicate-key name', 'line 3'],
    ['bad syntax', `${header}name: a: b\n`, '3:7 syntax', 'not valid YAML'],
    ['a no-break space', `name:\u00A0a\n${header}`, '1:1 syntax', 'U+00A0'],
    ['a Markdown fence', `\`\`\`yaml\n${header}`, '1:1 syntax', 'Markdown'],
    ['an unknown alias', `${header}name: *a\n`, '3:7 syntax', 'No anchor'],
    ['an unknown tag', `${header}name: !env NAME\n`, '3:7 syntax', 'Unknown tag'],
    ['a template', `${header}name: {{ name }}\n`, '3:8 syntax', 'template'],
    ['Latin-1', Buffer.from(`${header}# é\n`, 'latin1'), 'null:null bad-encoding', 'UTF-8'],
    ['too large', `${header}#${'x'.repeat(2 ** 20)}`, 'null:null too-large', '1 MiB'],
    ['too deep', '['.repeat(1_000_000), '1:103 too-deep', '100 levels'],
    ['an alias inside its anchor', `${header}a: &a [*a]\n`, '3:8 too-deep', 'contain themselves'],
    ['aliases that double', `a0: &a0 x\n${doubling}`, '15:18 too-large', 'Aliases'],
  ])('%s', async (_, content, place, words) => {
    const { problems } = await inspectConfig({ file: await scratch.write(content) });
    expect(placed(problems)).toEqual([place]);
    expect(problems[0]?.message).toContain(words);
  });

  test.each(['!SEKRET', '!a!SEKRET', '!SEKRET!', '*SEKRET', '|SEKRET', '>SEKRET', '"\\USEKRETpw"'])(
    'the password %s is not shown',
    async (password) => {
      const { problems } = await inspectConfig({ file: await scratch.write(`${header}password: ${password}\n`) });
      expect(problems).toMatchObject([{ code: 'syntax', message: expect.stringMatching(/in (single )?quotes/) }]);
      expect(JSON.stringify(problems)).not.toContain('SEKRET');
    },
  );

  test.each([
    ['absent.yaml', 'file-not-found'],
    ['.', 'not-a-file'],
  ])('%s', async (name, code) => {
    const file = scratch.path(name);
    expect((await inspectConfig({ file })).problems).toMatchObject([{ code, file }]);
  });
});

test('a problem in a merged map points at where it was written', async () => {
  const file = await scratch.write(`${header}controlPlane: &base\n  count: 3\n  lables: {}\npools:\n  - <<: *base\n`);
  expect(placed((await inspectConfig({ file })).problems)).toEqual([
    '5:3 unknown-field controlPlane.lables',
    '5:3 unknown-field pools[0].lables',
  ]);
});

test('__proto__ is refused and reaches no prototype', async () => {
  const text = '{"kubeadmPatches": [{"kind": "KubeletConfiguration", "__proto__": {"polluted": true}}]}';
  const file = await scratch.write(`${header}${text.slice(1, -1)}`);
  for (const source of [{ file }, { config: JSON.parse(text) }]) {
    const { problems } = await inspectConfig(source);
    expect(problems).toMatchObject([{ code: 'reserved-key', path: 'kubeadmPatches[0].__proto__' }]);
  }
  expect({}).not.toHaveProperty('polluted');
});

test('an object that is not plain data is refused', async () => {
  const cycle: Record<string, unknown> = {};
  cycle.networking = cycle;
  expect((await inspectConfig({ config: cycle })).problems).toMatchObject([{ code: 'too-deep' }]);
  expect((await inspectConfig({ config: { flags: new Map() } })).problems).toMatchObject([{ code: 'wrong-type' }]);
});

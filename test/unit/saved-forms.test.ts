import { Readable } from 'node:stream';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { readUserFile } from '../../src/base/text.ts';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { sampleConfigs, withEachText } from '../support/sample-configs.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const options = { checkHost: false, tolerates: ['refused-field'] };

afterEach(() => vi.restoreAllMocks());

const yaml = (config) => stringify(config, { lineWidth: 0, aliasDuplicateObjects: false });
const json = (config, replacer) => JSON.stringify(config, replacer, '\t');
const crlf = (text) => text.replaceAll('\n', '\r\n');
const utf16 = (text) => Buffer.from(`\ufeff${crlf(text)}`, 'utf16le');

/** The last item of the first list of like maps takes all that it can from the one before. */
function withMergeKey(config) {
  let isDone = false;
  const text = json(config, (_, list) => {
    if (isDone || !Array.isArray(list) || list.length < 2 || typeof list[0] !== 'object') return list;
    isDone = true;
    const [before, last] = list.slice(-2);
    const own = Object.entries(last).filter(([key, value]) => json(value) !== json(before[key]));
    return [...list.slice(0, -2), { ANCHOR: 0, ...before }, { ...Object.fromEntries(own), MERGE: 0 }];
  });
  return text.replace(/\{\s*"ANCHOR": 0,/, '&like {').replace('"MERGE": 0', '<<: *like');
}

/** Patches are text, and Kubernetes' own objects have no number here. */
const inQuotes = (pad) => (_, value) => (['number', 'boolean'].includes(typeof value) ? `${pad}${value}${pad}` : value);

const forms = {
  'a byte order mark': (config) => `\ufeff${yaml(config)}`,
  'JSON with a byte order mark': (config) => `\ufeff${json(config)}`,
  'UTF-16 from PowerShell': (config) => utf16(yaml(config)),
  'JSON in UTF-16, big-endian': (config) => utf16(json(config)).swap16(),
  CRLF: (config) => crlf(yaml(config)),
  'document markers': (config) => `# note\n---\n${yaml(config)}...\n---\n# nothing more\n`,
  'a YAML 1.1 directive': (config) => `%YAML 1.1\n---\n${yaml(config)}`,
  'JSON with line comments': (config) => crlf(`// "a": it's\n${json(config).replaceAll('\n', ' // b: "c\n')} // end`),
  'JSON with block comments': (config) => `/* a\n * b */${json(config).replaceAll('\t"', '\t/* "c": 1, */ "')}`,
  'JSON with trailing commas': (config) => json(config).replace(/(?<![[{])(\n\t*[\]}])/g, ',$1'),
  'anchors and merge keys': withMergeKey,
  'numbers and booleans in quotes': (config) => json(config, inQuotes('')),
  'spaces in those quotes': (config) => json(config, inQuotes(' ')),
  'spaces and tabs around keys and values': (config) =>
    `\n\n${stringify(config, { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true, defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: 'PLAIN' })}`
      .replace(/^([ -]*\w+): /gm, '$1 :   ')
      .replaceAll('\n', ' \t\n'),
};

describe.each(Object.entries(sampleConfigs))('a config in the format of %s', (_, config) => {
  const specOf = async (source) => (await loadSpec(source, options)).spec;

  test.each(Object.entries(forms))('reads the same with %s', async (_, save) => {
    const file = await scratch.write(save(config), '-mon café (1).txt');
    expect(await specOf({ file })).toEqual(await specOf({ config }));
  });

  test('reads the same from standard input, cut anywhere', async () => {
    const bytes = utf16(yaml(config));
    const chunks = [bytes.subarray(0, 1), bytes.subarray(1, 100), bytes.subarray(100)];
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from(chunks));
    expect(await specOf({ file: '-' })).toEqual(await specOf({ config }));
  });

  test('with a space inside the quotes of any value is refused or the same, unless any text may stand there', async () => {
    const isFreeText =
      /hostPath|nodePath|containerPath|^flags|^runtimeConfig|Config\.--|^manifests|Patches|[sS]ecret|userTags|Bundle/;
    const clean = json(await specOf({ config }));
    const changed = [];
    for (const { path, config: padded } of withEachText(config, (text) => `${text} `)) {
      const { spec } = isFreeText.test(path) ? {} : await inspectConfig({ config: padded }, options);
      if (spec && json(spec) !== clean) changed.push(path);
    }
    expect(changed).toEqual([]);
  });
});

test('a password or key file loses its byte order mark and its carriage returns', async () => {
  for (const bytes of ['pässword\n', '\ufeffpässword\r\n', utf16('pässword\n')])
    expect(await readUserFile(await scratch.write(bytes))).toBe('pässword\n');
  await expect(readUserFile('/dev/zero')).rejects.toMatchObject({ code: 'too-large' });
});

import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SlipwayError } from '../../src/base/errors.ts';
import { Redactor, rememberSecretsIn } from '../../src/base/redactor.ts';
import { secretsIn } from '../../src/base/secret-shapes.ts';
import { scrubbed, scrubManifest } from '../../src/diagnose/collect/scrub.ts';
import { runContextOf } from '../../src/operations/options.ts';

const seeded = { seed: 4, numRuns: 200 };
const base64 = (text) => Buffer.from(text).toString('base64');
const hide = (text, secrets = []) => new Redactor().learn(secrets).hide(text);
// With a mark that no everyday word, and no part of "[hidden]", has.
const secret = fc.string({ unit: 'grapheme', minLength: 8, maxLength: 30 }).map((text) => `Zq${text}9X`);
const noise = fc.string({ maxLength: 30 });

test('a known secret is hidden in any surroundings and any usual encoding', () => {
  const encodings = [(text) => text, base64, encodeURIComponent, (text) => JSON.stringify(text).slice(1, -1)];
  fc.assert(
    fc.property(
      fc.array(secret, { minLength: 1 }),
      noise,
      noise,
      fc.constantFrom(...encodings),
      (secrets, before, after, encode) => {
        const result = hide(before + secrets.map(encode).join(after), secrets);
        for (const each of secrets) expect(result).not.toContain(encode(each));
      },
    ),
    seeded,
  );
});

test('it cannot be decoded from a longer text in base64 either', () => {
  fc.assert(
    fc.property(secret, noise, noise, (known, before, after) => {
      const encoded = base64(before + known + after);
      const left = hide(encoded, [known]).replaceAll('[hidden]', '');
      expect(left.length).toBeLessThanOrEqual(base64(before + after).length + 8);
    }),
    seeded,
  );
});

test('secrets that overlap leave no part behind', () => {
  expect(hide('a abcdefghijkl z', ['abcdefgh', 'efghijkl'])).toBe('a [hidden] z');
});

test('text without secrets is unchanged', () => {
  const word = fc.constantFrom(
    ...[
      'token',
      'secret "x" not found',
      'failed to get token: Unauthorized',
      '--enable-bootstrap-token-auth=true',
      '\n',
    ],
    ...[
      '--tls-private-key-file=/etc/k.pem',
      'https://a.test/b@sha256:1',
      'ssh://core@host',
      'pullSecret: must be JSON',
    ],
  );
  fc.assert(
    fc.property(fc.array(word), (words) => {
      const text = `${words.join(' ; ')} ;`;
      expect(hide(text, ['kube-system', 'true', '6443', 'abc', 'fail'])).toBe(text);
    }),
    seeded,
  );
});

test.each([
  'https://me:hunter2@proxy.test:3128',
  'https://files.test/b.tar?sv=1&sig=hunter2',
  'abcdef.hunter2hunter2hu',
  'eyJhbGci.hunter2.c2ln',
  'Authorization: Bearer hunter2hunter2hunter2',
  '--oidc-client-secret=hunter2',
  '--certificate-key hunter2',
  'DB_PASSWORD=hunter2',
  'AWS_SECRET_ACCESS_KEY="a hunter2"',
  "  password = 'hunter2'",
  '{"auth":"hunter2"}',
  '{\\"token\\":\\"hunter2\\"}',
  'client-key-data: hunter2',
])('%s is known by its shape', (text) => {
  expect(hide(text)).not.toContain('hunter2');
});

test('a private key is hidden behind any prefix, however it is cut', () => {
  const pem = generateKeyPairSync('ec', { namedCurve: 'P-384' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const lines = pem.trim().split('\n');
  const cuts = [lines, lines.slice(2), lines.slice(0, -2), [lines.join('\\n')]];
  for (const cut of cuts) {
    for (const prefix of ['', '2030-01-01T00:00:00Z stdout F ']) {
      const result = hide(['first.', ...cut, 'last.'].map((line) => prefix + line).join('\n'));
      for (const line of lines.slice(1, -1)) expect(result).not.toContain(line);
      expect(result).toMatch(/first\.\n.*\[hidden\]\n.*last\.$/s);
    }
  }
  expect(hide(`got ${lines[2]}.`, secretsIn(pem))).toBe('got [hidden].');
});

test('secrets are found in Secrets, pull secrets, URLs, patches and variables', () => {
  const found = secretsIn({
    manifests: [{ kind: 'Secret', data: { a: base64('one'), namespace: base64('public') }, stringData: { b: 'two' } }],
    pullSecret: JSON.stringify({ auths: { 'a.test': { auth: base64('me:three') } } }),
    proxy: { http: 'http://me:f%40ur@proxy.test' },
    containerdPatches: ['[registry]\npassword = "five"\n'],
    env: [
      { name: 'API_TOKEN', value: 'six' },
      { name: 'COLOUR', value: 'public' },
    ],
  });
  expect(found).toEqual(expect.arrayContaining(['one', 'two', 'three', 'f@ur', 'five', 'six']));
  expect(found).not.toContain('public');
});

test("a pod's dump has no value of a variable, and no copy of itself", () => {
  const pod = {
    metadata: { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2' } },
    spec: { containers: [{ args: ['--token', 'hunter2', '--v=2'], env: [{ name: 'A', value: 'hunter2' }] }] },
  };
  expect(JSON.stringify(scrubbed(pod))).not.toContain('hunter2');
  expect(scrubManifest(JSON.stringify(pod))).toMatch(/--token\n.*hidden.*\n.*--v=2/);
  expect(scrubManifest('env: [\n  value: hunter2')).not.toContain('hunter2');
});

test('errors and events show no secret that has been remembered', () => {
  rememberSecretsIn({ kind: 'Secret', stringData: { a: 'planted-in-a-config' } });
  const text = 'it said planted-in-a-config';
  const error = new SlipwayError('x', text, { hint: text, problems: [{ message: text }] });
  const events = [];
  runContextOf({ onEvent: (event) => events.push(event) }).emit({ type: 'debug', message: text });
  const messages = [error.message, error.hint, error.problems[0].message, events[0].message];
  expect(messages).toEqual(Array(4).fill('it said [hidden]'));
  expect(error.stack).not.toContain('planted');
});

test('long runs of what a shape begins with do not stall it', () => {
  for (const unit of [
    'a',
    '://',
    'eyJ',
    'token="',
    'token\\',
    '-',
    ' ',
    '-----BEGIN PRIVATE KEY-----',
    '-----END PRIVATE KEY-----\n',
  ])
    expect(hide(unit.repeat(200_000 / unit.length))).toBeTypeOf('string');
});

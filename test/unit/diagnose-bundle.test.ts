import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { makeAuthority } from '../../src/assets/x509.ts';
import { SlipwayError } from '../../src/base/errors.ts';
import { quietTask } from '../../src/base/events.ts';
import { logBundleLimits } from '../../src/base/limits.ts';
import { readBundle, writeBundle } from '../../src/diagnose/bundle.ts';
import { collectMachine, splitOutput } from '../../src/diagnose/collect/machine.ts';
import { analyzeBundle } from '../../src/operations/diagnose/analyze.ts';
import { attempt, launcher } from '../support/user.ts';
import { bundle } from './diagnose-helpers.ts';

vi.mock('../../src/base/resources.ts', () => ({ readResource: async () => '' }));

const dir = mkdtempSync(join(tmpdir(), 'slipway-diagnose-'));
afterAll(() => rmSync(dir, { recursive: true }));

async function written(name, files) {
  await writeBundle(join(dir, name), 'top', files);
  return join(dir, name);
}

describe('an archive', () => {
  test('gives back its files, long names too', async () => {
    const files = bundle({ a: { [`pods/${'long/'.repeat(60)}0.log`]: 'é\n', empty: '' } });
    expect(await readBundle(await written('whole.tar.gz', files))).toEqual(files);
  });

  test('is the newest in the folder unless one is named, and exits 7 on a finding', async () => {
    await written('log-bundle-20300101000000.tar.gz', bundle());
    await written('log-bundle-20300102000000.tar.gz', bundle({ api: { readyz: 'not ready: \x1b[2J' } }));
    const analyze = (...args) => attempt([launcher, 'analyze', '--dir', dir, ...args]);
    const [newest, named] = await Promise.all([
      analyze(),
      analyze('--file', 'log-bundle-20300101000000.tar.gz', '-o', 'json'),
    ]);
    expect(newest).toMatchObject({ code: 7, stdout: expect.stringMatching(/^finding 1 \[api-down\]/) });
    expect(newest.stdout).not.toContain('\x1b');
    expect([named.code, JSON.parse(named.stdout).findings]).toEqual([0, []]);
  });

  test('is refused if it is missing, damaged, foreign, newer or huge', async () => {
    const good = await written('good.tar.gz', bundle());
    const raw = (name, content) => writeFileSync(join(dir, name), content) ?? join(dir, name);
    const facts = (name, text) => written(name, new Map([['gather.json', text]]));
    const cases = [
      [join(dir, 'none'), 'log-bundle-not-found', 'no file'],
      [dir, 'invalid-log-bundle', 'EISDIR'],
      [raw('text', 'hello'), 'invalid-log-bundle', 'header'],
      [raw('empty', ''), 'invalid-log-bundle', ''],
      [raw('cut', readFileSync(good).subarray(0, 500)), 'invalid-log-bundle', 'unexpected end'],
      [raw('no-tar', gzipSync('x'.repeat(2000))), 'invalid-log-bundle', 'damaged header'],
      [raw('twice', gzipSync(readFileSync(good))), 'invalid-log-bundle', 'twice'],
      [await written('foreign', new Map([['bootstrap/a.log', '']])), 'invalid-log-bundle', 'another program'],
      [await facts('damaged', '{"format": 1}'), 'invalid-log-bundle', 'damaged'],
      [await facts('newer', '{"format": 2}'), 'newer-format', 'newer slipway'],
    ];
    for (const [file, code, words] of cases)
      await expect(analyzeBundle({ file }), file).rejects.toMatchObject({
        code,
        message: expect.stringContaining(words),
      });
    await expect(readBundle(good, { ...logBundleLimits, bytes: 1000 })).rejects.toThrow('larger');
  });
});

describe("a machine's output", () => {
  const split = (...sections) => splitOutput(sections.map((section) => `\nM ${section}`).join(''), 'M');

  test('has no half lines, and no path that leaves its folder', () => {
    const { files, cut } = split('12 a\nf a secret\nrest\n', '99 ../../b\n', '99 c\nhalf a sec');
    expect([[...files], cut]).toEqual([
      [
        ['a', 'rest\n'],
        ['_/_/b', ''],
      ],
      ['a'],
    ]);
  });

  test('has the lines of a pod whole', () => {
    const { files } = split('99 pods/a\nT stdout P sec\nT stdout F ret\nT stdout F next\n', '9 end\n');
    expect(files.get('pods/a')).toBe('T stdout P secret\nT stdout F next\n');
  });

  test('has the dates of certificates, and nothing else of them', async () => {
    const { certPem } = await makeAuthority('x');
    const inline = `client-certificate-data: ${Buffer.from(certPem).toString('base64')}`;
    const { files } = split(
      `9999 certificates.txt\nfile /a.crt\n${certPem}file /none.conf\nfile /b.conf\n${inline}\n`,
      '9 end\n',
    );
    expect(files.get('certificates.txt')).toMatch(/^(\/(a.crt|b.conf) from \S+Z until \S+Z for CN=x\n){2}$/);
  });
});

describe('a machine', () => {
  /** It runs `script` in place of the collector, with the mark as $1. */
  const collect = (script, open) => {
    const machine = { name: 'm', wrap: ([, , , mark]) => ['sh', '-c', script, 'sh', mark] };
    const source = { name: 'm', role: 'worker', address: '', open: open ?? (async () => machine) };
    return collectMachine(source, { depth: 'core', probes: [], maxBytes: 100_000, timeoutMs: 1500 }, quietTask());
  };
  const twoFiles = String.raw`printf '\n%s 99 a\nfirst\n%s 99 b\n' "$1" "$1"`;

  test('that hangs, floods or refuses gives what it had, and the reason', async () => {
    const [silent, stuck, flooding, stopped, refusing, neverOpen] = await Promise.all([
      collect('sleep 60'),
      collect(`${twoFiles}; sleep 60`),
      collect(`${twoFiles}; sleep 0.2; yes`),
      collect('echo is not running >&2; exit 1'),
      collect('', () => Promise.reject(new SlipwayError('ssh-key-rejected', 'No.'))),
      collect('', () => new Promise(() => {})),
    ]);
    const codes = [silent, neverOpen, stopped, refusing].map(({ facts }) => facts.unreached.code);
    expect(codes).toEqual(['no-answer', 'no-answer', 'command-failed', 'ssh-key-rejected']);
    for (const { files, facts } of [stuck, flooding])
      expect([[...files], facts.unreached]).toEqual([[['a', 'first']], undefined]);
    expect([...stuck.leftOut, ...flooding.leftOut]).toEqual([
      'm: the rest, as it did not finish within 1.5 s',
      'm: the rest, as it has more than its share of 100000 bytes',
    ]);
  });
});

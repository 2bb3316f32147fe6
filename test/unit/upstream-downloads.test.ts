import { randomBytes } from 'node:crypto';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { Downloads } from '../../src/release/upstream/downloads.ts';
import { proxyFor, urlFrom } from '../../src/release/upstream/proxy.ts';
import { Site } from '../../src/release/upstream/site.ts';
import { shown, Web } from '../../src/release/upstream/web.ts';
import { sha256 } from '../support/upstream/registry.ts';
import { listen, serveFiles, serveProxy } from '../support/upstream/servers.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const content = randomBytes(4096);
const files = { '/file': content, '/file.sha256': `${sha256(content)}  file\n` };
const withLogin = (url, login) => url.replace('//', `//${login}@`);
const rangesOf = (server) => server.seen.filter(({ url }) => url === '/file').map(({ range }) => range ?? 'all');

let [folder, log] = ['', []];
beforeEach(({ task }) => {
  [folder, log] = [scratch.path(task.id), []];
});

async function download(url, { env = {}, signal = undefined, stallMs = 20_000 } = {}) {
  const task = { ...quietTask(signal), debug: (line) => log.push(line) };
  const web = new Web(env, task, { stallMs, pausesMs: [1, 1] });
  onTestFinished(() => web.close());
  const site = new Site(web, { url: new URL(url), variable: 'A_MIRROR' });
  return readFile((await new Downloads(folder, task).withChecksum(site, 'file', '.sha256')).file);
}

const failureOf = (work) => work.then(expect.unreachable, (error) => error);

describe('a download', () => {
  test.each([
    [['cut'], ['all', 'bytes=2048-']],
    [
      ['cut', 'cut', 'cut', 'cut'],
      ['all', 'bytes=2048-', 'bytes=3072-', 'bytes=3584-', 'bytes=3840-'],
    ],
    [
      ['cut', 'no ranges'],
      ['all', 'bytes=2048-'],
    ],
    [
      [503, 429],
      ['all', 'all', 'all'],
    ],
  ])('gets past %j', async (faults, ranges) => {
    const server = await serveFiles(files, { '/file': [...faults] });
    expect(await download(server.url)).toEqual(content);
    expect(rangesOf(server)).toEqual(ranges);
  });

  test('carries on after a stall', async () => {
    const server = await serveFiles(files, { '/file': ['stall'] });
    expect(await download(server.url, { stallMs: 500 })).toEqual(content);
    expect(rangesOf(server).at(-1)).toBe('bytes=2048-');
  });

  test('carries on in a later run after an interrupt, and is not repeated', async () => {
    const server = await serveFiles(files, { '/file': ['stall'] });
    const stop = new AbortController();
    const first = failureOf(download(server.url, { signal: stop.signal }));
    await expect.poll(() => readFile(join(folder, sha256(content))), { timeout: 20_000 }).toHaveLength(2048);
    stop.abort(new Error('interrupted'));
    expect((await first).message).toBe('interrupted');
    expect([await download(server.url), await download(server.url)]).toEqual([content, content]);
    expect(rangesOf(server)).toEqual(['all', 'bytes=2048-']);
  });

  test.each([100, 5000])('starts over if an earlier run left %d wrong bytes', async (size) => {
    await mkdir(folder);
    await writeFile(join(folder, sha256(content)), Buffer.alloc(size));
    expect(await download((await serveFiles(files)).url)).toEqual(content);
  });

  test('that differs from its checksum is refused and removed', async () => {
    const error = await failureOf(download((await serveFiles({ ...files, '/file': 'other' })).url));
    expect(error.code).toBe('checksum-mismatch');
    expect(error.message).toContain(`/file: its SHA-256 is ${sha256('other')}, but ${sha256(content)} was published`);
    expect(await readdir(folder)).toEqual([]);
  });

  test.each([
    [{ '/file.sha256': '<html>Log in</html>' }, [], /holds no SHA-256/],
    [{ '/file.sha256': undefined }, [], /file\.sha256: there is no such file/],
    [{ '/file': undefined }, [], /file: there is no such file/],
    [{}, [403], /answered 403/],
    [{}, [500, 500, 502], /answered 502/],
  ])('fails with its cause: %j %j', async (changes, faults, message) => {
    const error = await failureOf(download((await serveFiles({ ...files, ...changes }, { '/file': faults })).url));
    expect(error).toMatchObject({
      code: 'download-failed',
      kind: 'infrastructure',
      hint: expect.stringContaining('A_MIRROR'),
    });
    expect(error.message).toMatch(message);
  });

  test('gives up on redirects in a circle', async () => {
    const { url } = await listen((_, response) => response.writeHead(307, { location: '/again' }).end());
    await expect(download(url)).rejects.toThrow('redirects in a circle');
  });

  test("sends a mirror's password to the mirror alone, and shows no secret", async () => {
    const storage = await serveFiles(files, { '/file': [403] });
    const mirror = await serveFiles(files, { '/file': [`${storage.url}/file?signature=hunter2`] });
    const error = await failureOf(download(withLogin(mirror.url, 'me:hunter2%40')));
    expect(mirror.seen.map((one) => one.authorization)).toEqual(Array(2).fill(`Basic ${btoa('me:hunter2@')}`));
    expect(storage.seen.map((one) => [one.url, one.authorization])).toEqual([['/file?signature=hunter2', undefined]]);
    expect([error.message, error.hint, ...log].join()).not.toContain('hunter2');
  });
});

describe('proxies', () => {
  test('carry a download, with their password', async () => {
    const [server, proxy] = [await serveFiles(files), await serveProxy('me:p@ss')];
    expect(await download(server.url, { env: { http_proxy: withLogin(proxy.url, 'me:p%40ss') } })).toEqual(content);
    expect(proxy.seen.map(({ url }) => url)).toEqual([`${server.url}/file.sha256`, `${server.url}/file`]);
  });

  test('are named when they refuse, but their password is not', async () => {
    const [server, proxy] = [await serveFiles(files), await serveProxy('me:right')];
    const error = await failureOf(download(server.url, { env: { HTTP_PROXY: withLogin(proxy.url, 'me:hunter2') } }));
    expect(error.message).toMatch(new RegExp(`407.*through the proxy ${proxy.url}`));
    expect([error.message, ...log].join()).not.toContain('hunter2');
    expect(server.seen).toEqual([]);
  });

  test.each([
    ['', 'https://a.example', true],
    ['*', 'https://a.example', false],
    ['b.example, A.example', 'https://a.example', false],
    ['a.example', 'https://x.a.example', false],
    ['.a.example', 'https://x.a.example', false],
    ['*.a.example', 'https://x.a.example', false],
    ['a.example', 'https://xa.example', true],
    ['a.example:443', 'https://a.example', false],
    ['a.example:80', 'https://a.example', true],
    ['192.0.2.0/24', 'https://192.0.2.7', false],
    ['192.0.2.0/24,::/0,2.7,1.2.3.4/99', 'https://192.0.3.7', true],
    ['::1', 'https://[::1]:5000', false],
    ['2001:db8::/32', 'https://[2001:db8::5]', false],
  ])('with NO_PROXY=%s, %s is proxied: %s', (NO_PROXY, url, isProxied) => {
    const env = { HTTPS_PROXY: 'proxy.example:3128', HTTP_PROXY: 'other.example', NO_PROXY };
    expect(proxyFor(new URL(url), env)?.origin).toBe(isProxied ? 'http://proxy.example:3128' : undefined);
  });
});

test('whatever a password holds, reading its URL does not show it', () => {
  const piece = fc.string({ unit: fc.constantFrom(...'/?#@:%\\ 1a') });
  const property = fc.property(piece, piece, (before, after) => {
    let text = '';
    try {
      text = shown(urlFrom('A_MIRROR', `https://me:${before}hunter2${after}@host.example/path`, 'https'));
    } catch (error) {
      expect(error.code).toBe('invalid-variable');
      text = error.message;
    }
    expect(text).not.toContain('hunter2');
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

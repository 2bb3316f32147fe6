import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod';
import { type ArchiveEntry, packArchive } from '../../src/base/archive.ts';
import { quietTask } from '../../src/base/events.ts';
import { readIfPresent } from '../../src/base/files.ts';
import { tryLock } from '../../src/base/lock.ts';
import { attempt, run } from '../../src/base/process.ts';
import { StoredFormat } from '../../src/base/stored.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();

describe('tryLock', () => {
  it('keeps out this process and others until it is released', async () => {
    const path = await scratch.write('', 'lock');
    const elsewhere = async () => (await attempt(['flock', '--nonblock', path, 'true'])).exitCode;
    const lock = await tryLock(path);
    expect([await tryLock(path), await elsewhere()]).toEqual([undefined, 1]);
    await lock?.release();
    expect(await elsewhere()).toBe(0);
  });

  it('gives a folder to one of many that ask at once', async () => {
    mkdirSync(scratch.path('contested'));
    const locks = await Promise.all(Array.from({ length: 6 }, () => tryLock(scratch.path('contested'))));
    expect(locks.filter(Boolean)).toHaveLength(1);
    for (const lock of locks) await lock?.release();
  });
});

describe('StoredFile', () => {
  const stored = (path: string) => new StoredFormat(2, z.object({ count: z.number() })).fileAt(path, 'Restore it.');

  it('reads back what it wrote, in a private file with a format number', async () => {
    const file = stored(scratch.path('new/state.json'));
    expect(await file.read()).toBeUndefined();
    await file.write({ count: 3 });
    expect(await file.read()).toEqual({ count: 3 });
    expect(JSON.parse(readFileSync(file.path, 'utf8'))).toEqual({ format: 2, count: 3 });
    expect(statSync(file.path).mode & 0o777).toBe(0o600);
    expect(readdirSync(scratch.path('new'))).toEqual(['state.json']);
  });

  it('reads an older format and refuses a newer', async () => {
    const read = async (format: number) => stored(await scratch.write(JSON.stringify({ format, count: 1 }))).read();
    expect(await read(1)).toEqual({ count: 1 });
    await expect(read(3)).rejects.toMatchObject({ code: 'newer-format' });
  });

  it.each([
    ['', 'JSON'],
    ['null', 'no format number'],
    ['{"format": "2", "count": 1}', 'no format number'],
    ['{"format": 2, "count": "1"}', 'count: '],
  ])('calls %j damaged', async (text, reason) => {
    const refusal = { code: 'damaged-file', hint: 'Restore it.', message: expect.stringContaining(reason) };
    await expect(stored(await scratch.write(text)).read()).rejects.toMatchObject(refusal);
  });
});

describe('running a command', () => {
  it('passes arguments past any shell', async () => {
    expect(await run(['printf', '%s|', '$HOME', 'a b', '*', ''])).toBe('$HOME|a b|*||');
  });

  it('gives whole lines and characters, however the output is cut', async () => {
    const lines = Array.from({ length: 20_000 }, (_, n) => `é€ ${n}`);
    const seen: string[] = [];
    await run(['cat'], { input: `${lines.join('\n')}\n`, onLine: (line) => seen.push(line) });
    expect(seen).toEqual(lines);
  });

  it('reports a signal as a shell does, and minds no unread input', async () => {
    expect((await attempt(['sh', '-c', 'kill -TERM $$'], { input: Buffer.alloc(2 ** 20) })).exitCode).toBe(143);
  });

  it('fails with the end of standard error, and never logs standard output', async () => {
    const debug = vi.fn();
    const options = { input: 'secret', purpose: 'count', failure: 'install', task: { ...quietTask(), debug } } as const;
    await expect(run(['sh', '-c', 'cat; seq 10 >&2; exit 3'], options)).rejects.toMatchObject({
      kind: 'install',
      message: 'Could not count: 3\n4\n5\n6\n7\n8\n9\n10',
    });
    expect(debug.mock.calls.join()).toContain('9\n10');
    expect(debug.mock.calls.join()).not.toContain('secret');
  });

  it('names a missing program', async () => {
    await expect(run(['slipway-no-such-program'], { failure: 'infrastructure' })).rejects.toMatchObject({
      code: 'program-missing',
      kind: 'infrastructure',
      message: expect.stringContaining('slipway-no-such-program'),
    });
  });

  it('kills the child and its children on abort, though they ignore SIGTERM', async () => {
    const stop = new AbortController();
    let pids: string[] = [];
    const onLine = (line: string): void => {
      pids = line.split(' ');
      stop.abort(new Error('stopped'));
    };
    const script = 'trap "" TERM; sleep 100 & echo $$ $!; wait';
    await expect(run(['sh', '-c', script], { task: quietTask(stop.signal), onLine })).rejects.toThrow('stopped');
    expect(pids).toHaveLength(2);
    // An orphan stays a zombie where nothing reaps it.
    const stateOf = async (pid: string) => (await readIfPresent(`/proc/${pid}/stat`))?.split(' ')[2] ?? 'Z';
    await expect.poll(() => Promise.all(pids.map(stateOf)), { timeout: 10_000 }).toEqual(['Z', 'Z']);
  });

  it('starts nothing after an abort', async () => {
    const task = quietTask(AbortSignal.abort(new Error('stopped')));
    await expect(run(['touch', scratch.path('ran')], { task })).rejects.toThrow('stopped');
    expect(await readIfPresent(scratch.path('ran'))).toBeUndefined();
  });
});

describe('packArchive', () => {
  let count = 0;
  function unpack(entries: ArchiveEntry[]): string {
    const folder = scratch.path(`unpacked-${count++}`);
    mkdirSync(folder);
    execFileSync('tar', ['-xp', '-C', folder], { input: packArchive(entries), stdio: 'pipe' });
    return folder;
  }

  it('gives GNU tar relative names, modes, root as owner and a fixed time', () => {
    const input = packArchive([
      { path: '/etc/a', folder: true, mode: 0o700 },
      { path: '/etc/a/key', content: 'é', mode: 0o600 },
      { path: '/etc/link', linkTo: '/etc/a/key' },
    ]);
    const listing = execFileSync('tar', ['-tv', '--numeric-owner', '--utc'], { input, encoding: 'utf8' });
    expect(listing.trim().replace(/ +/g, ' ').split('\n')).toEqual([
      'drwx------ 0/0 0 1970-01-01 00:00 etc/a',
      '-rw------- 0/0 2 1970-01-01 00:00 etc/a/key',
      'lrwxrwxrwx 0/0 0 1970-01-01 00:00 etc/link -> /etc/a/key',
    ]);
  });

  it('carries long and non-ASCII names and content of any length through GNU tar', () => {
    // Lengths around the 100 bytes that a header has for a name.
    const part = fc
      .tuple(
        fc.constantFrom('a', 'é', '語', '🚢', ' '),
        fc.constantFrom(1, 24, 33, 49, 50),
        fc.constantFrom(0, 1, 49, 50, 51),
      )
      .map(([letter, times, more]) => letter.repeat(times) + 'x'.repeat(more));
    const path = fc.array(part, { minLength: 1, maxLength: 4 }).map((parts) => parts.join('/'));
    const content = fc.constantFrom(0, 1, 511, 512, 513).chain((n) => fc.uint8Array({ minLength: n, maxLength: n }));
    const property = fc.property(path, content, (name, bytes) => {
      const folder = unpack([
        { path: `/${name}`, content: bytes, mode: 0o644 },
        { path: 'link', linkTo: name },
      ]);
      expect(readFileSync(join(folder, name))).toEqual(Buffer.from(bytes));
      expect(readlinkSync(join(folder, 'link'))).toBe(name);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

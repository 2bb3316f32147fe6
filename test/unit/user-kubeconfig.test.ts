import * as fs from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { type KubeconfigEntry, kubeconfigText } from '../../src/kube/kubeconfig.ts';
import { mergeKubeconfig, removeFromKubeconfig } from '../../src/kube/user-kubeconfig.ts';
import { checkout, start } from '../support/user.ts';

// Making a real bind mount needs privileges, so one test fails the rename as the kernel would.
vi.mock('node:fs/promises', async (original) => {
  const real = await original<typeof fs>();
  return { ...real, rename: vi.fn(real.rename) };
});

let home: string;
let file: string;
let second: string;
let env: Record<string, string>;

beforeEach(async () => {
  home = await fs.mkdtemp(join(tmpdir(), 'slipway-kubeconfig-'));
  [file, second] = [join(home, 'a'), join(home, 'b')];
  env = { HOME: home, KUBECONFIG: file };
});
afterEach(() => fs.rm(home, { recursive: true }));

function entry(name: string, caPem = `ca of ${name}`): KubeconfigEntry {
  return { name, server: `https://${name}`, caPem, certPem: 'cert', keyPem: 'key' };
}

const demo = entry('demo');

async function read(path: string): Promise<{ names: string[]; current: string }> {
  const config = parse(await fs.readFile(path, 'utf8'));
  const [names = [], users, contexts] = ['clusters', 'users', 'contexts'].map((section): string[] =>
    (config[section] ?? []).map((item: { name: string }) => item.name),
  );
  expect([users, contexts]).toEqual([names, names]);
  return { names, current: config['current-context'] };
}

describe('mergeKubeconfig', () => {
  it('makes a private ~/.kube/config by default', async () => {
    const path = await mergeKubeconfig(demo, { env: { HOME: home, KUBECONFIG: '' } });
    expect(path).toBe(join(home, '.kube/config'));
    expect(await read(path)).toEqual({ names: ['demo'], current: 'demo' });
    expect((await fs.stat(path)).mode & 0o777).toBe(0o600);
    expect(await fs.readdir(join(home, '.kube'))).toEqual(['config']);
  });

  it('takes the given path, else the first file that exists, else the last', async () => {
    env.KUBECONFIG = `:${file}:${second}:${home}/c:`;
    expect(await mergeKubeconfig(demo, { env })).toBe(`${home}/c`);
    expect(await mergeKubeconfig(demo, { env, path: second })).toBe(second);
    expect(await mergeKubeconfig(demo, { env })).toBe(second);
  });

  it('keeps the mode, the owner and a symlink', async () => {
    await fs.writeFile(second, '');
    await fs.chmod(second, 0o664);
    if (process.getuid?.() === 0) await fs.chown(second, 1234, 1234);
    const { mode, uid, gid } = await fs.stat(second);
    await fs.symlink('b', file);
    await mergeKubeconfig(demo, { env });
    expect(await fs.readlink(file)).toBe('b');
    expect(await fs.stat(second)).toMatchObject({ mode, uid, gid });
    expect((await read(second)).names).toEqual(['demo']);
  });

  it('writes through a dangling symlink and a hard link', async () => {
    await fs.symlink('real/config', file);
    await mergeKubeconfig(demo, { env });
    await fs.link(join(home, 'real/config'), second);
    await mergeKubeconfig(entry('more'), { env });
    expect((await read(second)).names).toEqual(['demo', 'more']);
  });

  it('writes in place when the file cannot be replaced', async () => {
    await fs.writeFile(file, kubeconfigText(entry('demo', 'long'.repeat(100))));
    vi.mocked(fs.rename).mockRejectedValueOnce(Object.assign(new Error('busy'), { code: 'EBUSY' }));
    const { ino } = await fs.stat(file);
    await mergeKubeconfig(demo, { env });
    expect(await fs.readFile(file, 'utf8')).toBe(kubeconfigText(demo));
    expect(await fs.stat(file)).toMatchObject({ ino });
    expect(await fs.readdir(home)).toEqual(['a']);
  });

  it.each([
    [Buffer.from('users: [oops'), 'invalid-kubeconfig'],
    [Buffer.from('# caf\xe9\n', 'latin1'), 'kubeconfig-unwritable'],
  ])('leaves a file that it cannot read, and no lock', async (bytes, code) => {
    await fs.writeFile(file, bytes);
    await expect(mergeKubeconfig(demo, { env })).rejects.toMatchObject({ code });
    expect(await fs.readFile(file)).toEqual(bytes);
    expect(await fs.readdir(home)).toEqual(['a']);
  });

  it('refuses what is not a regular file', async () => {
    await fs.mkdir(file);
    await expect(mergeKubeconfig(demo, { env })).rejects.toThrow('not a regular file');
  });
});

describe('the lock', () => {
  beforeEach(() => fs.writeFile(`${file}.lock`, ''));

  it('is waited for', async () => {
    const merging = mergeKubeconfig(demo, { env });
    await sleep(60);
    await fs.writeFile(file, kubeconfigText(entry('first')));
    await fs.rm(`${file}.lock`);
    expect((await read(await merging)).names).toEqual(['first', 'demo']);
  });

  it('is named and left in place when the wait ends', async () => {
    await expect(mergeKubeconfig(demo, { env, lockTimeoutMs: 30 })).rejects.toThrow(`${file}.lock`);
    await expect(mergeKubeconfig(demo, { env, signal: AbortSignal.timeout(30) })).rejects.toMatchObject({
      kind: 'interrupted',
    });
    expect(await fs.readdir(home)).toEqual(['a.lock']);
  });

  it('does not hold up a removal that has nothing to do there', async () => {
    await fs.writeFile(file, kubeconfigText(entry('demo-2')));
    await removeFromKubeconfig(demo, { env, lockTimeoutMs: 0 });
  });
});

describe('a slipway that has the lock', () => {
  /** It hangs with its new file written, and not yet in place. */
  async function startHanging() {
    const script = `
      import fs from 'node:fs/promises';
      import { syncBuiltinESMExports } from 'node:module';
      fs.rename = () => new Promise(() => setInterval(() => console.log('hanging'), 20));
      syncBuiltinESMExports();
      const { mergeKubeconfig } = await import(process.argv[1]);
      await mergeKubeconfig(JSON.parse(process.argv[2]), { env: process.env });`;
    const bundle = join(await fs.mkdtemp(join(tmpdir(), 'slipway-bundle-')), 'merge.mjs');
    onTestFinished(() => fs.rm(dirname(bundle), { recursive: true }));
    await build({
      entryPoints: [join(checkout, 'src/kube/user-kubeconfig.ts')],
      outfile: bundle,
      bundle: true,
      platform: 'node',
      format: 'esm',
      mainFields: ['module'],
      banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
    });
    const command = [process.execPath, '--input-type=module', '-e', script, bundle, JSON.stringify(entry('hung'))];
    const { child, result, ended } = start(command, { env: { ...process.env, ...env } });
    const kill = () => child.kill('SIGKILL') && ended;
    onTestFinished(kill);
    await expect.poll(() => result.stdout + result.stderr, { timeout: 20_000 }).toContain('hanging');
    return kill;
  }

  it('holds others up while it lives, and nobody once it is killed', async () => {
    const kill = await startHanging();
    await expect(mergeKubeconfig(demo, { env, lockTimeoutMs: 2000 })).rejects.toThrow(`${file}.lock`);
    await kill();
    await Promise.all(['x', 'y', 'z'].map((name) => mergeKubeconfig(entry(name), { env })));
    expect([(await read(file)).names.sort(), await fs.readdir(home)]).toEqual([['x', 'y', 'z'], ['a']]);
  });

  it('leaves nothing past a removal, though that has nothing else to do', async () => {
    await (await startHanging())();
    expect(await fs.readdir(home)).toHaveLength(2);
    await removeFromKubeconfig(entry('hung'), { env });
    expect(await fs.readdir(home)).toEqual([]);
  });
});

describe('removeFromKubeconfig', () => {
  it('looks in the given paths and those of kubectl, and keeps another current context', async () => {
    for (const path of [file, second]) await mergeKubeconfig(demo, { env, path });
    await mergeKubeconfig(entry('other'), { env });
    await removeFromKubeconfig(demo, { env, paths: [second] });
    expect(await read(file)).toEqual({ names: ['other'], current: 'other' });
    expect(await read(second)).toEqual({ names: [], current: '' });
  });

  it('creates nothing', async () => {
    await removeFromKubeconfig(demo, { env: { HOME: home }, paths: [join(home, 'x/y')] });
    expect(await fs.readdir(home)).toEqual([]);
  });

  it('leaves a namesake, and the current context that names it', async () => {
    const namesake = kubeconfigText(entry('demo', 'another ca'));
    await fs.writeFile(file, 'current-context: demo\n');
    await fs.writeFile(second, namesake);
    await fs.writeFile(`${home}/c`, kubeconfigText(demo));
    await removeFromKubeconfig(demo, { env: { HOME: home, KUBECONFIG: `${file}:${second}:${home}/c` } });
    expect(await fs.readFile(second, 'utf8')).toBe(namesake);
    expect((await read(file)).current).toBe('demo');
    expect((await read(`${home}/c`)).names).toEqual([]);
  });

  it('clears a current context that an earlier file sets', async () => {
    await fs.writeFile(file, 'current-context: demo\n');
    await fs.writeFile(second, kubeconfigText(demo));
    await removeFromKubeconfig(demo, { env: { HOME: home, KUBECONFIG: `${file}:${second}` } });
    expect((await read(file)).current).toBe('');
  });

  it('goes on past a broken file, then reports it', async () => {
    await fs.writeFile(second, 'users: [demo');
    await mergeKubeconfig(demo, { env });
    await expect(removeFromKubeconfig(demo, { env, paths: [second] })).rejects.toThrow(second);
    expect((await read(file)).names).toEqual([]);
  });
});

it('loses nothing among 20 merges and 20 removals at once', { timeout: 30_000 }, async () => {
  const batch = (prefix: string): KubeconfigEntry[] => Array.from({ length: 20 }, (_, n) => entry(`${prefix}-${n}`));
  await Promise.all(batch('old').map((old) => mergeKubeconfig(old, { env })));
  expect((await read(file)).names).toHaveLength(20);
  await Promise.all([
    ...batch('new').map((added) => mergeKubeconfig(added, { env })),
    ...batch('old').map((old) => removeFromKubeconfig(old, { env })),
  ]);
  expect(new Set((await read(file)).names)).toEqual(new Set(batch('new').map(({ name }) => name)));
  expect(await fs.readdir(home)).toEqual(['a']);
});

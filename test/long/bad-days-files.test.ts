// Bad days on which no machine starts.

import {
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';
import { cacheFolder, fetched } from '../support/cache.ts';
import { damage, expectError, smallDisks } from '../support/damage.ts';
import { attempt, checkout, launcher, newUser, run } from '../support/user.ts';

const [version] = await fetched('1.34');
const disks = await smallDisks();
const user = newUser({ prefix: disks.prefix });
const at = (...path) => join(user.folder, ...path);
const bundle = at('bundle.tar');

beforeAll(() => user.run(['create', 'bundle', '--output-file', bundle]));

describe('a full disk', () => {
  const small = at('small');
  const left = async () => (await run(['find', disks.reach(small), '-type', 'f', '!', '-name', 'filler'])).trim();
  beforeAll(() => disks.mount(small, '8m'));

  test('under the cache leaves no part of an entry', async () => {
    const result = await user.attempt(['fetch', '--bundle', bundle], { env: { SLIPWAY_CACHE: small } });
    expectError(result, 'disk-full', small);
    expect(await left()).toBe('');
  });

  test('under a download is named, whatever micromamba or apt makes of it', async () => {
    const env = { ...process.env, SLIPWAY_CACHE: small, SLIPWAY_SOURCE: 'packages' };
    const fetch = () => attempt([...disks.prefix(), launcher, 'fetch', '--provider=embedded'], { env });
    expectError(await fetch(), 'disk-full', `${small}/index`);

    // With Kubernetes at hand, only the node image is left to fetch.
    const entry = join(process.arch, `kubernetes-${version}`);
    mkdirSync(disks.reach(join(small, process.arch)), { recursive: true });
    symlinkSync(join(cacheFolder, entry), disks.reach(join(small, entry)));
    expectError(await fetch(), 'disk-full', 'node-image');
    for (const name of ['index', entry]) rmSync(disks.reach(join(small, name)), { recursive: true });
  });

  test('under a new bundle leaves no part of it', async () => {
    const result = await user.attempt(['create', 'bundle', '--output-file', join(small, 'bundle.tar')]);
    expectError(result, 'write-failed', /bundle.tar.*no space left/);
    expect(await left()).toBe('');
  });

  test('under the home leaves nothing that holds the name', async () => {
    await disks.fill(small);
    const env = { SLIPWAY_HOME: small };
    expectError(await user.attempt(['create', 'cluster'], { env }), 'disk-full', 'cluster.json');
    expect(await user.json(['get', 'clusters'], { env })).toEqual({ clusters: [] });
  });

  test("under the cluster's folder leaves nothing that holds the name", async () => {
    expectError(await user.attempt(['create', 'cluster', '--dir', join(small, 'own')]), 'disk-full', 'cluster.json');
    expect(await user.json(['get', 'clusters'])).toEqual({ clusters: [] });
  });

  test('under an output file is named', async () => {
    expectError(await user.attempt(['graph', '--output-file', join(small, 'graph')]), 'disk-full', `${small}/graph`);
  });

  test('under a kubeconfig that has to be written in place leaves its contexts', async () => {
    const contents = `import { mergeKubeconfig } from './src/kube/user-kubeconfig.ts';
      const [name, path] = process.argv.slice(2);
      mergeKubeconfig({ name, server: 'https://a', caPem: name, certPem: name, keyPem: name.repeat(5000) }, { path });`;
    buildSync({ stdin: { contents, resolveDir: checkout }, bundle: true, platform: 'node', outfile: at('merge.cjs') });
    const merge = (name) => user.attemptOnHost([process.execPath, at('merge.cjs'), name, join(small, 'kubeconfig')]);
    const file = disks.reach(join(small, 'kubeconfig'));
    await disks.free(small);
    await merge('b');
    linkSync(file, `${file}-link`);
    const before = readFileSync(file, 'utf8');
    await disks.fill(small);
    expect((await merge('a')).stderr).toContain('no space left');
    expect(readFileSync(file, 'utf8').trimEnd()).toBe(before.trimEnd());
  });

  test('that takes only the start of standard output is an error', async () => {
    const filler = disks.reach(join(small, 'filler'));
    truncateSync(filler, statSync(filler).size - 4096);
    const result = await user.attemptOnHost(['sh', '-c', '"$0" graph --workers 9 >"$1"', launcher, `${small}/out`]);
    expectError(result, 'disk-full', 'standard output');
    expect(statSync(disks.reach(`${small}/out`)).size).toBe(4096);
  });
});

async function flipByte(path) {
  await using file = await open(path, 'r+');
  const middle = Math.floor((await file.stat()).size / 2);
  const { buffer } = await file.read(Buffer.alloc(1), 0, 1, middle);
  await file.write(Buffer.of(buffer[0] ^ 1), 0, 1, middle);
}

describe('a damaged', () => {
  const cache = at('cache');
  const env = { SLIPWAY_CACHE: cache };
  const fetch = (...flags) => user.attempt(['fetch', ...flags], { env });
  const find = async (name) => (await run(['find', cache, '-name', name, '-type', 'f'])).trim();

  test('file of an unpacked bundle is unpacked again', async () => {
    expect(await fetch('--bundle', bundle)).toMatchObject({ code: 0 });
    const kubelet = await find('kubelet');
    const { size } = statSync(kubelet);
    truncateSync(kubelet, 1000);
    expect(await fetch('--bundle', bundle)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('kubelet has 1000 bytes'),
    });
    expect(statSync(kubelet).size).toBe(size);
    rmSync(cache, { recursive: true });
  });

  test('bundle is refused, be it altered or cut short', async () => {
    await flipByte(bundle);
    expectError(await fetch('--bundle', bundle), 'bundle-damaged', 'was changed');
    truncateSync(bundle, 5_000_000);
    expectError(await fetch('--bundle', bundle), 'bundle-damaged', 'cut short');
    expect(await find('*')).toBe('');
  });

  test('file in the cache is named offline, and fetched again online', async () => {
    const entries = join(cache, process.arch);
    mkdirSync(entries, { recursive: true });
    for (const name of readdirSync(join(cacheFolder, process.arch)).filter((one) => one.startsWith('node-image-')))
      await run(['cp', '-al', join(cacheFolder, process.arch, name), entries]);
    // Only Kubernetes is fetched, so none of the files that are damaged here is a link into the shared cache.
    const online = { ...process.env, ...env, SLIPWAY_SOURCE: 'packages' };
    const refetch = async () =>
      JSON.parse(await run([launcher, 'fetch', '--provider=embedded', '-o', 'json'], { env: online })).source;
    await refetch();
    const kubeadm = await find('kubeadm');
    await run(['touch', '-r', kubeadm, at('time')]);
    await flipByte(kubeadm);
    expectError(await user.attempt(['create', 'cluster'], { env }), 'cache-damaged', 'kubeadm has been changed');

    await run(['touch', '-r', at('time'), kubeadm]);
    expectError(await fetch('--verify'), 'cache-damaged', 'kubeadm has been changed');

    truncateSync(kubeadm, 1000);
    expect(await refetch()).toBe('packages');
    expect(await fetch('--verify')).toMatchObject({ code: 0 });
  });
});

describe("a newer slipway's folder", () => {
  const dir = join(user.env.SLIPWAY_HOME, 'clusters/newer');
  const listing = () => run(['find', user.env.SLIPWAY_HOME, '-printf', '%p %s %C@\\n']);
  let before;

  beforeAll(async () => {
    await user.run(['create', 'manifests', '-f', user.writeConfig({ name: 'newer' })]);
    damage(join(dir, 'cluster.json'), (text) => text.replace('"format": 1', '"format": 2'));
    writeFileSync(at('image.tar'), '');
    before = await listing();
    return () => rmSync(dir, { recursive: true });
  });

  test.each([
    ...['cluster', 'manifests', 'cloud-init', 'ignition-configs', 'permissions-policy'].map((what) => `create ${what}`),
    ...[
      'create cluster -f newer.yaml',
      'plan -f newer.yaml',
      'apply -f newer.yaml --yes',
      'scale --pool worker --count 1',
    ],
    ...['delete cluster --yes', 'delete cluster --yes --force', 'destroy bootstrap', 'kind delete cluster'],
    ...['upgrade --to 1.34', 'rollback', 'stop', 'start', 'rotate-certs', 'replace node worker', 'reboot node worker'],
    ...['snapshot save', 'snapshot list', 'snapshot restore one --yes', 'wait-for install-complete'],
    ...['status', 'check', 'gather', 'doctor --fix', 'get nodes', 'get kubeconfig', 'graph'],
    ...['kubectl', 'shell worker', 'load archive image.tar'],
  ])('refuses %s', async (line) => {
    const { code, stderr } = await user.attempt([...line.split(' '), '--name', 'newer']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('was written by a newer slipway')]);
  });

  test('is listed, and is as it was', async () => {
    expect((await user.json(['get', 'clusters'])).clusters).toMatchObject([{ name: 'newer', state: 'unreadable' }]);
    expect(await listing()).toBe(before);
  });
});

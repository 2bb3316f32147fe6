import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { chmod, mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { packArchive } from '../../src/base/archive.ts';
import { quietTask } from '../../src/base/events.ts';
import { createBundle, versionsOnTheWay } from '../../src/operations/bundle/create.ts';
import { fetchRelease, listVersions } from '../../src/operations/fetch.ts';
import { releaseFromBundle } from '../../src/release/bundle/cached.ts';
import { endOfBundle, fileEntry } from '../../src/release/bundle/format.ts';
import { unpack } from '../../src/release/bundle/unpack.ts';
import { unpackedRelease } from '../../src/release/bundle/unpacked.ts';
import { bundleDigest, openBundle } from '../../src/release/bundle/verify.ts';
import { writeBundle } from '../../src/release/bundle/write.ts';
import { Cache } from '../../src/release/cache.ts';
import { programsKey, releaseKey, systemKey } from '../../src/release/machine-archive.ts';
import { nodeImageName } from '../../src/release/node-image.ts';
import { Releases } from '../../src/release/releases.ts';
import { packed, parsed, whole } from '../../src/release/tar-stream.ts';
import { architecture, dockerArchive, foreign, image, ociArchive } from '../cluster/suites/archives.ts';
import { sha256 } from '../support/upstream/registry.ts';
import { listen } from '../support/upstream/servers.ts';
import { attempt, launcher } from '../support/user.ts';
import { useScratch } from './spec-helpers.ts';

// A few small resources, so that a bundle is made in milliseconds.
const resources = vi.hoisted(() => ({ folder: '' }));
vi.mock('../../src/base/resources.ts', () => ({
  resourcePath: (name) => join(resources.folder, name),
  readResource: (name) => readFile(new URL(`../../dist/resources/${name}`, import.meta.url), 'utf8'),
}));

const scratch = useScratch();
const task = quietTask();
const longPath = `usr/share/${'deep/'.repeat(30)}${'é'.repeat(60)}`;
let count = 0;
const fresh = (name = 'file') => scratch.path(`${count++}-${name}`);
let env;
let made;

async function fill(root, files) {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), content, { mode: 0o755 });
  }
}

beforeAll(async () => {
  resources.folder = scratch.path('resources');
  await fill(resources.folder, { 'boot.mjs': 'boot', 'adapt.sh': 'adapt' });
  // With no PATH there is no engine to ask.
  env = { SLIPWAY_CACHE: scratch.path('cache'), SLIPWAY_OFFLINE: '1', SLIPWAY_PROVIDER: 'embedded', PATH: '' };
  const record = (name, version) => ({ name, version, sha256: sha256(name + version) });
  const add = async (name, packages, build) => {
    const entry = join(env.SLIPWAY_CACHE, process.arch, name);
    await fill(entry, { 'entry.json': JSON.stringify({ format: 1, source: 'packages', packages }) });
    await build(join(entry, 'root'));
  };
  await add(
    await nodeImageName(),
    [record('etcd-server', '3.5.16-4'), record('containerd', '1.7.24')],
    async (root) => {
      const files = { 'usr/bin/catatonit': 'pause', 'usr/bin/busybox': 'box', 'usr/share/busybox-applets': 'sh\n' };
      await fill(root, { ...files, [longPath]: 'far', 'tmp/empty': '' });
      await chmod(join(root, 'tmp'), 0o1777);
      execFileSync('ln', ['-s', '/run', join(root, 'run')]);
    },
  );
  for (const version of ['1.32.3', '1.33.4', '1.34.3'])
    await add(`kubernetes-${version}`, [record('kubernetes', version)], (root) =>
      fill(root, { 'bin/kubectl': version }),
    );
  made = await createBundle({ env, kubernetes: '1.32', upgradeTo: '1.34', file: scratch.path('bundle.tar') });
});

const use = (file, cache = fresh('cache'), wanted = {}) =>
  releaseFromBundle(file, { version: '1.32', architecture, ...wanted }, cache, task);
const tar = (...args) => String(execFileSync('tar', args, { env: { ...process.env, LC_ALL: 'C.UTF-8' } }));

function saved(bytes) {
  const file = fresh();
  writeFileSync(file, bytes);
  return file;
}

/** A bundle with a true seal, whose manifest is changed and which holds only these entries. */
async function handMade(changes, ...entries) {
  const manifest = { ...JSON.parse(tar('-xOf', made.file, 'bundle.json')), ...changes };
  const body = await whole(packed([fileEntry('bundle.json', JSON.stringify(manifest)), ...entries]));
  return saved(Buffer.concat([body, await endOfBundle(sha256(body))]));
}

describe('create bundle', () => {
  test('writes a plain tar with each version on the way, and gives its SHA-256', async () => {
    const bytes = readFileSync(made.file);
    expect(made).toMatchObject({
      sha256: sha256(bytes),
      bytes: bytes.length,
      kubernetes: ['1.32.3', '1.33.4', '1.34.3'],
    });
    expect(await bundleDigest(made.file, task)).toEqual({ sha256: made.sha256, bytes: made.bytes });
    const names = ['boot/boot.mjs', 'boot/resources/adapt.sh', '1.33.4/bin/kubectl', 'images/1.34.3.tar'];
    expect(tar('-tf', made.file).split('\n')).toEqual(expect.arrayContaining([...names, `system/${longPath}`]));
  });

  test('gives the same bytes again, from the cache or from the bundle itself', async () => {
    execFileSync('touch', [join(resources.folder, 'adapt.sh')]);
    const again = await createBundle({ env, kubernetes: '1.32', upgradeTo: '1.34', file: fresh() });
    const fromBundle = { ...env, SLIPWAY_BUNDLE: made.file, SLIPWAY_CACHE: fresh('cache') };
    const repacked = await createBundle({ env: fromBundle, upgradeTo: '1.34', file: fresh() });
    expect([again.sha256, repacked.sha256]).toEqual([made.sha256, made.sha256]);
  });

  test("takes the config's version and architecture", async () => {
    const config = (more) => saved(JSON.stringify({ apiVersion: 'slipway/v1', kind: 'Cluster', ...more }));
    const result = await createBundle({ env, config: config({ kubernetes: '1.33' }), file: fresh() });
    expect(result.kubernetes).toEqual(['1.33.4']);
    await expect(createBundle({ env, config: config({ architecture: foreign }) })).rejects.toMatchObject({
      code: 'not-cached',
    });
    await expect(createBundle({ env, dir: fresh() })).rejects.toMatchObject({ code: 'config-not-found' });
  });

  test('leaves the old file, and no other, when it is stopped', async () => {
    const folder = fresh('out');
    await fill(folder, { 'bundle.tar': 'old' });
    const writing = writeBundle([await use(made.file)], join(folder, 'bundle.tar'), quietTask(AbortSignal.abort()));
    await expect(writing).rejects.toThrow();
    expect(readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual(['old']);
  });

  test('upgrades go one minor at a time, and only forwards', async () => {
    expect(versionsOnTheWay('1.29.4', 'v1.32.1')).toEqual(['1.30', '1.31', '1.32.1']);
    expect(versionsOnTheWay('1.34.1', '1.34.3')).toEqual(['1.34.3']);
    for (const upgradeTo of ['1.33', '1.34', 'latest', '2.0'])
      await expect(createBundle({ env, upgradeTo, file: fresh() })).rejects.toMatchObject({ code: 'invalid-option' });
  });

  test('adds the images of archives, of which the later gets a name that both have', async () => {
    const [old, current] = [image('old'), image('new')];
    const images = [saved(dockerArchive([[old, 'app:1', 'app:old']])), saved(gzipSync(ociArchive('app:1', [current])))];
    const { extraImages } = await use((await createBundle({ env, kubernetes: '1.32', images, file: fresh() })).file);
    const byId = Object.fromEntries(extraImages.map(({ id, names }) => [id, names]));
    expect(byId).toEqual({ [old.id]: ['docker.io/library/app:old'], [current.id]: ['docker.io/library/app:1'] });
    for (const { file, names } of extraImages) expect(tar('-xOf', file, 'index.json')).toContain(names[0]);
  });

  test("adds a cloud's images for each version, and names those that it cannot get", async () => {
    const config = saved(JSON.stringify({ apiVersion: 'slipway/v1', kind: 'Cluster', provider: 'azure' }));
    const controller = (version) => `mcr.microsoft.com/oss/v2/kubernetes/azure-cloud-controller-manager:v${version}`;
    const images = [saved(dockerArchive([[image('controller'), controller('1.33.1')]]))];
    const warnings = [];
    const onEvent = ({ code, message }) => code === 'cloud-images-unbundled' && warnings.push(message);
    const options = { env, config, kubernetes: '1.33', upgradeTo: '1.34', images, onEvent, file: fresh() };
    expect((await createBundle(options)).images).toEqual([controller('1.33.1')]);
    expect(warnings).toEqual([expect.stringContaining(controller('1.34.8'))]);
    expect(warnings[0]).not.toContain(controller('1.33.1'));
  });

  test("pulls an image with the pull secret's login, unless downloads are forbidden", async () => {
    const { id, config, layers } = image('pulled');
    const describe = (content) => ({ mediaType: 'x', digest: `sha256:${sha256(content)}`, size: content.length });
    const manifest = JSON.stringify({ config: describe(config), layers: layers.map(describe) });
    const { url } = await listen(({ url: path, headers }, response) => {
      if (headers.authorization !== `Basic ${btoa('me:p@:%41')}`) return response.writeHead(401).end();
      response.end([config, ...layers].find((blob) => path.endsWith(sha256(blob))) ?? manifest);
    });
    const { host } = new URL(url);
    const pullSecret = JSON.stringify({ auths: { [host]: { auth: btoa('me:p@:%41') } } });
    const options = { kubernetes: '1.32', images: [`${host}/app:1`], file: fresh() };
    const online = { ...env, SLIPWAY_OFFLINE: '', NO_PROXY: '*' };
    await expect(createBundle({ ...options, env })).rejects.toThrow('SLIPWAY_OFFLINE forbids downloads');
    await expect(createBundle({ ...options, env: online })).rejects.toThrow('answered 401');
    const file = saved(JSON.stringify({ apiVersion: 'slipway/v1', kind: 'Cluster', pullSecret }));
    const { extraImages } = await use((await createBundle({ ...options, env: online, config: file })).file);
    expect(extraImages).toMatchObject([{ id, names: [`${host}/app:1`] }]);
    expect(tar('-tf', extraImages[0].file)).toContain(sha256(layers[1]));
  });
});

describe('--bundle', () => {
  test('keeps modes and links, and unpacks once', async () => {
    const cache = fresh('cache');
    const { nodeImage, kubectl } = await use(made.file, cache);
    const system = (path) => join(nodeImage.root, path);
    expect(statSync(system('tmp')).mode & 0o7777).toBe(0o1777);
    expect([readlinkSync(system('run')), readFileSync(system(longPath), 'utf8')]).toEqual(['/run', 'far']);
    const { ino } = statSync(kubectl);
    const debug = vi.spyOn(task, 'debug');
    expect(statSync((await use(made.file, cache)).kubectl).ino).toBe(ino);
    expect(debug).not.toHaveBeenCalled();
  });

  test("has its first version as the default, and stands apart from the cache's own entries", async () => {
    const cache = fresh('cache');
    const withBundle = { ...env, SLIPWAY_BUNDLE: made.file, SLIPWAY_CACHE: cache };
    expect(await fetchRelease({ env: withBundle })).toEqual({ kubernetes: '1.32.3', source: 'bundle' });
    expect((await listVersions({ env: withBundle })).map((one) => one.default)).toEqual([false, false, true]);
    expect(await new Cache(cache).names()).toEqual([]);
    const own = await new Releases({ cache: env.SLIPWAY_CACHE, env }).cached('1.32');
    const bundled = await use(made.file, cache);
    for (const key of [releaseKey, systemKey, programsKey]) expect(key(bundled)).not.toBe(key(own));
  });

  test('keeps the node image as an archive where a tree cannot be held, and packs that again', async () => {
    const root = fresh('root');
    await mkdir(root);
    await unpack(await openBundle(made.file), root, false, task);
    expect(tar('-tf', join(root, 'system/node-image.tar')).split('\n')).toContain(longPath);
    const releases = await Promise.all(made.kubernetes.map((version) => unpackedRelease(root, version)));
    expect((await writeBundle(releases, fresh(), task)).sha256).toBe(made.sha256);
  });

  test('is taken by the command line', async () => {
    const listed = await attempt([launcher, 'get', 'versions', '--bundle', made.file], {
      env: { ...process.env, SLIPWAY_OFFLINE: '1' },
    });
    expect(listed.stdout).toMatch(/1\.33\.4 +bundle/);
  });

  test('refuses a file that is not a whole bundle for these machines, with the cause', async () => {
    const bytes = readFileSync(made.file);
    for (const [file, cause, wanted] of [
      [fresh(), 'there is no such file'],
      [env.SLIPWAY_CACHE, 'it is a folder'],
      [saved(''), 'it is empty'],
      [saved(gzipSync(bytes)), 'it is gzipped'],
      [saved(packArchive([{ path: 'other', content: '', mode: 0o644 }])), 'is not a slipway bundle'],
      [saved(bytes.subarray(0, 700)), 'is cut short'],
      [saved(bytes.subarray(0, -512)), 'is cut short'],
      [await handMade({ format: 2, kubernetes: 'anew' }), 'written by a newer slipway'],
      [await handMade({ kubernetes: [{ version: '../..' }] }), 'malformed bundle.json'],
      [made.file, `is for ${architecture}, but the machines are ${foreign}`, { architecture: foreign }],
      [made.file, 'has no Kubernetes 1.33.1', { version: '1.33.1' }],
    ]) {
      const cache = fresh('cache');
      await expect(use(file, cache, wanted)).rejects.toThrow(cause);
      expect(existsSync(cache)).toBe(false);
    }
  });

  test('refuses any changed byte, even once the sound file is in the cache', async () => {
    const [bytes, filled] = [readFileSync(made.file), fresh('cache')];
    await use(made.file, filled);
    const property = fc.asyncProperty(fc.nat(bytes.length - 1), fc.boolean(), async (place, isFilled) => {
      const changed = Buffer.from(bytes);
      changed[place] ^= 1;
      const cache = isFilled ? filled : fresh('cache');
      await expect(use(saved(changed), cache)).rejects.toMatchObject({ name: 'SlipwayError' });
      expect(await new Cache(join(cache, 'bundles')).names()).toHaveLength(isFilled ? 1 : 0);
    });
    await fc.assert(property, { seed: 4, numRuns: 20 });
  });

  test('writes nothing outside its folder, and no file that raises rights', async () => {
    const outside = fresh('outside');
    await mkdir(outside);
    const other = (type, path, linkpath) => ({ ...fileEntry(path, ''), type, linkpath });
    const system = other('Directory', 'system');
    for (const [cause, ...entries] of [
      ['leads out of its folder', fileEntry(join(outside, 'x'), '')],
      ['leads out of its folder', fileEntry('system/../../x', '')],
      ['lies in none of its folders', other('SymbolicLink', 'system/out', outside), fileEntry('system/out/x', '')],
      ['comes twice', other('SymbolicLink', 'system/x', join(outside, 'x')), fileEntry('system/x', '')],
      ['is neither a file', other('Link', 'system/x', made.file)],
      ['is neither a file', other('SymbolicLink', '1.32.3', outside)],
      ['is neither a file', other('FIFO', 'system/pipe')],
    ])
      await expect(use(await handMade({}, system, ...entries))).rejects.toThrow(cause);
    expect(readdirSync(outside)).toEqual([]);
    const { nodeImage } = await use(await handMade({}, system, { ...fileEntry('system/su', ''), mode: 0o6755 }));
    expect(statSync(join(nodeImage.root, 'su')).mode & 0o7777).toBe(0o755);
  });
});

describe('tar streams', () => {
  async function listed(chunks) {
    const entries = [];
    for await (const { path, linkpath, content } of parsed(Readable.from(chunks)))
      entries.push({ path, linkpath, text: String(await whole(content)) });
    return entries;
  }

  test('give back what was packed, however the bytes are cut', async () => {
    const name = fc.string({ unit: fc.constantFrom(...'aé .='), minLength: 1, maxLength: 90, size: 'max' });
    const path = fc
      .array(
        name.map((part) => `x${part}`),
        { minLength: 1, maxLength: 4 },
      )
      .map((parts) => parts.join('/'));
    const files = fc.array(fc.record({ path, text: fc.string({ maxLength: 1100, size: 'max' }) }), { maxLength: 4 });
    const property = fc.asyncProperty(files, fc.integer({ min: 50, max: 2000 }), async (wanted, size) => {
      const body = await whole(packed(wanted.map((file) => fileEntry(file.path, file.text))));
      const bytes = Buffer.concat([body, Buffer.alloc(1024)]);
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      expect(await listed(chunks)).toEqual(wanted.map((file) => ({ ...file })));
    });
    await fc.assert(property, { seed: 4, numRuns: 60 });
  });

  test("read GNU tar's long names", async () => {
    const root = fresh('tree');
    await fill(root, { [longPath]: 'far' });
    execFileSync('ln', ['-s', longPath, join(root, 'near')]);
    expect(await listed([execFileSync('tar', ['-c', '--format=gnu', '-C', root, longPath, 'near'])])).toEqual([
      { path: longPath, text: 'far' },
      { path: 'near', linkpath: longPath, text: '' },
    ]);
  });
});

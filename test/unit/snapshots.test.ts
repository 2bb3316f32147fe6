import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { packArchive } from '../../src/base/archive.ts';
import { measureDatabase, requireIntact } from '../../src/operations/snapshots/database.ts';
import { packSnapshot, requireNewFile, unpackSnapshot } from '../../src/operations/snapshots/file.ts';
import { claimRevision, revisionAbove } from '../../src/operations/snapshots/last-restore.ts';
import { deleteSnapshot, listSnapshots } from '../../src/operations/snapshots/list.ts';
import { changesBetween, objectsIn } from '../../src/operations/snapshots/objects.ts';
import { lossText } from '../../src/operations/snapshots/plan.ts';
import { requireOwn, versionFor } from '../../src/operations/snapshots/restore.ts';
import { restoreAssets } from '../../src/operations/snapshots/saved-assets.ts';
import { descriptionIn, freeName, requireSnapshot, withWorkFolder } from '../../src/operations/snapshots/store.ts';
import { recordAsOf } from '../../src/operations/snapshots/whole-cluster.ts';
import { useScratch } from './spec-helpers.ts';
import { bootedCluster } from './waits-helpers.ts';

const scratch = useScratch();
const sha256 = (data) => createHash('sha256').update(data).digest();
const withChecksum = (data) => Buffer.concat([data, sha256(data)]);
const failure = (code, words = '') => ({ code, message: expect.stringContaining(words) });
const newCluster = async () => (await bootedCluster({ state: 'created', realTime: true })).cluster;

async function addSnapshot(cluster, name, more = {}) {
  const path = join(cluster.folder.pathOf('snapshots'), name);
  await objectsIn(path).write({ objects: {} });
  writeFileSync(join(path, 'etcd.db'), withChecksum(randomBytes(4096)));
  await descriptionIn(path).write({
    ...{ name, kind: 'etcd', createdAt: new Date().toISOString(), kubernetes: '1.34.3', ca: '' },
    etcd: { version: '3.5.16', revision: 500, ...(await measureDatabase(join(path, 'etcd.db'))) },
    cluster: cluster.record,
    ...more,
  });
  return requireSnapshot(cluster, name);
}

describe('the revision of a restore', () => {
  test('is above all that went before, through any history of writes, saves and restores', () => {
    const event = fc.record({ ms: fc.nat(1e10), writesPerMs: fc.nat(100), restore: fc.option(fc.nat(), { freq: 2 }) });
    const property = fc.property(fc.array(event, { maxLength: 30 }), (events) => {
      let [now, live, lastRestored] = [0, 1, 0];
      const saved = [{ now, live }];
      for (const { ms, writesPerMs, restore } of events) {
        now += ms;
        live += ms * writesPerMs;
        if (restore === null) {
          saved.push({ now, live });
          continue;
        }
        const snapshot = saved[restore % saved.length];
        lastRestored = revisionAbove(snapshot.live, lastRestored, now - snapshot.now);
        expect(lastRestored).toBeGreaterThan(live);
        live = lastRestored;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('rises with each restore, even of a snapshot that the clock puts in the future', async () => {
    const cluster = await newCluster();
    const snapshot = await addSnapshot(cluster, 'one', { createdAt: '2999-01-01T00:00:00.000Z' });
    expect([await claimRevision(cluster, snapshot), await claimRevision(cluster, snapshot)]).toEqual([
      1e9 + 500,
      2e9 + 500,
    ]);
  });
});

describe("etcd's file", () => {
  test.each([512, 2 ** 20 - 16, 2 ** 20, 2 ** 21 + 512])('of %i bytes passes only while it is whole', async (size) => {
    const whole = withChecksum(randomBytes(size));
    const measure = async (content) => measureDatabase(await scratch.write(content, 'etcd.db'));
    expect(await measure(whole)).toEqual({ bytes: size + 32, sha256: sha256(whole).toString('hex') });
    expect([await measure(whole.subarray(0, -1)), await measure('')]).toEqual([undefined, undefined]);
  });

  test("is refused if it is another snapshot's", async () => {
    const snapshot = await addSnapshot(await newCluster(), 'one');
    await requireIntact(snapshot);
    writeFileSync(join(snapshot.path, 'etcd.db'), withChecksum(randomBytes(4096)));
    await expect(requireIntact(snapshot)).rejects.toMatchObject(failure('snapshot-damaged'));
  });
});

describe("a cluster's snapshots", () => {
  test('have names that stay in the folder and are not taken', async () => {
    const cluster = await newCluster();
    for (const name of ['', '..', '../assets', 'a/b', '.work', '-f', 'a'.repeat(64)]) {
      await expect(freeName(cluster, { name })).rejects.toMatchObject(failure('invalid-name'));
      await expect(deleteSnapshot(cluster, name)).rejects.toMatchObject(failure('invalid-name'));
    }
    const { name } = await addSnapshot(cluster, await freeName(cluster, { prefix: 'etcd' }));
    expect(name).toMatch(/^etcd-\d{8}-\d{6}$/);
    expect(await freeName(cluster, { prefix: 'etcd' })).not.toBe(name);
    await expect(freeName(cluster, { name })).rejects.toMatchObject(failure('snapshot-exists'));
  });

  test('are listed by age, without one that is damaged or unfinished', async () => {
    const cluster = await newCluster();
    await addSnapshot(cluster, 'a-new');
    await addSnapshot(cluster, 'b-old', { createdAt: '2020-01-01T00:00:00.000Z' });
    writeFileSync(join((await addSnapshot(cluster, 'broken')).path, 'snapshot.json'), '{');
    const events = [];
    const listed = await withWorkFolder(cluster, () => listSnapshots(cluster, { onEvent: (one) => events.push(one) }));
    expect(listed.map(({ name }) => name)).toEqual(['b-old', 'a-new']);
    expect(Object.keys(listed[0])).not.toContain('cluster');
    expect(events).toMatchObject([failure('snapshot-damaged', 'broken')]);
    await deleteSnapshot(cluster, 'broken');
    expect(readdirSync(cluster.folder.pathOf('snapshots'))).toEqual(['a-new', 'b-old']);
    await expect(deleteSnapshot(cluster, 'broken')).rejects.toMatchObject({ hint: 'It has a-new, b-old.' });
  });

  test('keep what a rollback needs, unless forced', async () => {
    const cluster = await newCluster();
    const { path } = await addSnapshot(cluster, 'before');
    const before = { kubernetes: '1.33', release: cluster.record.release, etcd: { version: '3.5.16', from: '1.33.4' } };
    await cluster.update({ upgrades: [{ to: '1.34.3', state: 'finished', snapshot: 'before', before }] });
    await expect(deleteSnapshot(cluster, 'before')).rejects.toMatchObject(failure('snapshot-in-use', '1.34.3'));
    await deleteSnapshot(cluster, 'before', { force: true });
    expect(existsSync(path)).toBe(false);
  });
});

describe('a snapshot in a file', () => {
  test('comes back as it was, is private, and replaces no file', async () => {
    const cluster = await newCluster();
    const snapshot = await addSnapshot(cluster, 'one');
    const file = scratch.path('back up.tar');
    await packSnapshot(snapshot.path, file);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    await expect(requireNewFile(file)).rejects.toMatchObject(failure('invalid-file', 'exists'));
    await withWorkFolder(cluster, async (path) => {
      const unpacked = await unpackSnapshot(file, path);
      expect(unpacked).toEqual({ ...snapshot, path });
      await requireIntact(unpacked);
    });
  });

  const entry = (path, content = 'text') => ({ path, content, mode: 0o600 });
  test.each([
    ['is empty', '', 'snapshot-damaged', 'cut short'],
    ['is no archive', 'x'.repeat(2000), 'snapshot-damaged', 'damaged header'],
    ['is of something else', packArchive([entry('../other')]), 'snapshot-damaged', 'holds no snapshot.json'],
    ['is from a later slipway', packArchive([entry('snapshot.json', '{"format":9}')]), 'newer-format', 'bad.tar'],
  ])('is refused if it %s', async (_, content, code, words) => {
    const [cluster, file] = [await newCluster(), await scratch.write(content, 'bad.tar')];
    const unpacking = withWorkFolder(cluster, (path) => unpackSnapshot(file, path));
    await expect(unpacking).rejects.toMatchObject(failure(code, words));
    expect(readdirSync(cluster.folder.pathOf('snapshots'))).toEqual([]);
  });
});

describe('a restore', () => {
  test('refuses another cluster and another minor', async () => {
    const cluster = await newCluster();
    const { record } = cluster;
    const snapshot = await addSnapshot(cluster, 'one');
    requireOwn(snapshot, record);
    expect(() => requireOwn(snapshot, { ...record, id: 'demo-2' })).toThrow('an earlier demo');
    const of = (kubernetes) => () => versionFor({ ...snapshot, kubernetes }, record);
    expect(of('1.34.0')()).toBe('1.34.3');
    expect(of('1.33.4')).toThrow(expect.objectContaining({ hint: expect.stringContaining('rollback --restore-data') }));
    expect(of('1.35.0')).toThrow(expect.objectContaining({ hint: expect.stringContaining('upgrade --to 1.35') }));
  });

  test('says what it would undo', () => {
    const changes = changesBetween(
      { 'nodes/a': 1, 'pods/gone': 2, 'pods/same': 3 },
      { 'nodes/a': 7, 'pods/new': 8, 'pods/same': 3 },
    );
    expect(lossText('noon', changes).slice(1)).toEqual([
      '  deleted  pods/gone',
      '  made     pods/new',
      '  changed  nodes/a',
    ]);
    expect(lossText('noon', Array(25).fill(changes[0])).at(-1)).toBe('  and 5 more');
    expect(lossText('noon', null)).toEqual([expect.stringContaining('cannot be asked')]);
  });

  test('of the whole cluster takes the record back, but for what concerns this host', async () => {
    const { record } = await newCluster();
    const here = { server: 'https://127.0.0.1:1', kubeconfigFiles: ['/a'], revision: 9 };
    const now = { ...record, ...here, release: { ...record.release, version: '1.35.0' }, upgrades: [{}] };
    expect({ ...now, ...recordAsOf(record, now) }).toEqual({ ...record, ...here });
  });

  test("of the whole cluster takes the keys back, and leaves what is known of the user's files", async () => {
    const made = (mark, config) => ({ from: mark, made: mark, config });
    function folderWith(mark, files) {
      const assets = { 'pki/ca.pem': made(mark), 'manifests/dns.yaml': made(mark, 'spec') };
      const all = {
        ...files,
        'kubeconfig.sha256': mark,
        'made.json': JSON.stringify({ format: 1, assets, offers: {} }),
      };
      for (const [path, text] of Object.entries(all)) {
        mkdirSync(dirname(scratch.path(`${mark}/${path}`)), { recursive: true });
        writeFileSync(scratch.path(`${mark}/${path}`), text);
      }
      return scratch.path(mark);
    }
    const now = folderWith('now', { 'pki/ca.pem': 'new', 'pki/ca.previous.pem': 'old' });
    await restoreAssets(folderWith('then', { 'pki/ca.pem': 'old', 'nodes/a/kubelet.yaml': 'a' }), now);
    const read = (path) => readFileSync(join(now, path), 'utf8');
    expect(['pki/ca.pem', 'nodes/a/kubelet.yaml', 'kubeconfig.sha256'].map(read)).toEqual(['old', 'a', 'now']);
    expect(readdirSync(join(now, 'pki'))).toEqual(['ca.pem']);
    const assets = { 'pki/ca.pem': made('then'), 'manifests/dns.yaml': made('now', 'spec') };
    expect(JSON.parse(read('made.json')).assets).toEqual(assets);
  });
});

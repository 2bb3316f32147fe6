import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { deleteCluster, listClusters, openCluster } from '../../dist/index.js';
import { ledgerFile } from '../../src/assets/ledger.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { ClusterFolder } from '../../src/operations/folder.ts';
import { NameEntry } from '../../src/operations/names.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { damage, damages, expectError } from '../support/damage.ts';
import { launcher, newUser } from '../support/user.ts';

// A staged cluster has a whole record and no machines.
const user = newUser();
const [home, dir] = [user.env.SLIPWAY_HOME, join(user.folder, 'project')];
const which = { name: 'hurt', env: user.env };
const [record, spare] = [join(dir, 'cluster.json'), join(dir, 'cluster.spare.json')];

const { spec } = await loadSpec({ config: { name: 'hurt', provider: 'embedded' } });
const staged = {
  ...{ id: 'hurt-0123abcd', name: 'hurt', provider: 'embedded', state: 'staged', createdAt: '', ownsFolder: false },
  ...{ ports: [], kubeconfigFiles: [], spec, release: { version: '1.34.3', source: 'packages', packages: [] } },
};

afterEach(() => {
  for (const path of [home, dir]) rmSync(path, { recursive: true, force: true });
});

beforeEach(async () => {
  const folder = new ClusterFolder(dir);
  await folder.record.write(staged);
  await ledgerFile(folder.pathOf('assets')).write({ assets: {}, offers: {} });
  await new NameEntry('hurt', settingsFrom(user.env)).claim(folder, staged);
});

async function expectGone() {
  expect(readdirSync(dir)).toEqual([]);
  expect(await listClusters(which)).toEqual([]);
  expect(readdirSync(join(home, 'clusters'))).toEqual([]);
}

const harms = [
  ...Object.entries(damages).map(([name, how]) => [name, (file) => damage(file, how)]),
  ['missing', rmSync],
];

test.each(harms)('a cluster.json that is %s is named, and its spare mends it or serves a delete', async (_, harm) => {
  harm(record);
  await expect(openCluster(which)).rejects.toMatchObject({
    code: 'damaged-file',
    message: expect.stringContaining('cluster.json is'),
    hint: expect.stringMatching(/^Copy .*cluster.spare.json over it/),
  });
  expect(await listClusters(which)).toMatchObject([{ name: 'hurt', state: 'unreadable' }]);
  copyFileSync(spare, record);
  expect(await listClusters(which)).toMatchObject([{ name: 'hurt', state: 'staged' }]);
  harm(record);
  expect(await deleteCluster(which)).toBe(true);
  await expectGone();
});

test.each(Object.entries(damages))('with the spare %s too, only a forced delete goes on', async (_, how) => {
  for (const file of [record, spare]) damage(file, how);
  await expect(deleteCluster(which)).rejects.toMatchObject({ hint: expect.stringContaining('--force') });
  expect(await deleteCluster({ ...which, force: true })).toBe(true);
  await expectGone();
});

test('a forced delete frees the name even if no file says whose the folder is', async () => {
  for (const file of [record, spare, join(home, 'linked/hurt.json')]) damage(file, damages.empty);
  const codes = [];
  await deleteCluster({ ...which, force: true, onEvent: (event) => codes.push(event.code) });
  expect(codes).toContain('machines-left');
  await expectGone();
});

test('a forced delete asks before it removes the keys of a cluster that cannot be read', async () => {
  for (const file of [record, spare]) damage(file, damages.empty);
  const { code, stderr } = await user.attempt(['delete', 'cluster', '--name', 'hurt', '--force']);
  expect([code, stderr, existsSync(record)]).toEqual([2, expect.stringContaining('--yes'), true]);
});

test("a forced delete leaves a folder whose cluster.json is another program's", async () => {
  const other = join(dir, 'other');
  mkdirSync(join(other, 'assets'), { recursive: true });
  writeFileSync(join(other, 'cluster.json'), '{ "apiVersion": "vlabs" }');
  writeFileSync(join(other, 'assets/logo.svg'), '<svg/>');
  await expect(deleteCluster({ dir: other, env: user.env, force: true })).rejects.toMatchObject({
    code: 'cluster-not-found',
  });
  expect(readdirSync(other, { recursive: true }).sort()).toEqual(['assets', 'assets/logo.svg', 'cluster.json']);
});

test('with its ledger damaged, a folder in the home goes, and what may be an edit is kept elsewhere', async () => {
  const folder = new ClusterFolder(join(home, 'clusters/inside'));
  await folder.record.write({ ...staged, id: 'inside-0123abcd', name: 'inside', ownsFolder: true });
  mkdirSync(folder.pathOf('assets'));
  for (const name of ['assets/made.json', 'metadata.json']) writeFileSync(join(folder.path, name), '{');
  await deleteCluster({ ...which, name: 'inside' });
  expect(existsSync(folder.path)).toBe(false);
  expect(readdirSync(join(home, 'kept/inside-0123abcd'))).toEqual(['metadata.json']);
});

test("a damaged note of the name's link does not stop a delete", async () => {
  damage(join(home, 'linked/hurt.json'), damages.truncated);
  expect(await deleteCluster(which)).toBe(true);
  await expectGone();
});

test("a delete from the spare still asks before it clears the user's hosts", async () => {
  const onHosts = {
    ...spec,
    provider: 'ssh',
    controlPlane: { ...spec.controlPlane, hosts: [{ ssh: '127.0.0.1:1' }] },
  };
  writeFileSync(spare, JSON.stringify({ format: 1, ...staged, provider: 'ssh', state: 'created', spec: onHosts }));
  damage(record, damages.empty);
  const { code, stderr } = await user.attempt(['delete', 'cluster', '--name', 'hurt']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('--yes')]);
});

test.each(['cluster.json', 'assets/made.json'])('a newer %s refuses even a forced delete', async (name) => {
  const before = readdirSync(dir, { recursive: true });
  damage(join(dir, name), (text) => text.replace('"format": 1', '"format": 2'));
  await expect(deleteCluster({ ...which, force: true })).rejects.toMatchObject({ code: 'newer-format' });
  expect(readdirSync(dir, { recursive: true })).toEqual(before);
});

test.skipIf(!existsSync('/dev/full'))('a result that cannot be written is an error', async () => {
  const result = await user.attemptOnHost(['sh', '-c', '"$0" get clusters >/dev/full', launcher]);
  expectError(result, 'disk-full', 'standard output');
});

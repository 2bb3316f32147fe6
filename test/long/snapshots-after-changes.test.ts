import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { snapshotTools } from '../cluster/suites/snapshots.ts';
import { newUser } from '../support/user.ts';

const user = newUser();
let cluster;
const { select, snapshot, restore, write, read } = snapshotTools(user, () => cluster);
const change = (...args) => user.run([...args, ...select(), '--timeout', '90s']);
const nodes = async () => (await cluster.get('nodes')).items.map(({ metadata }) => metadata);
const publishedCa = async () => (await cluster.get('-n', 'kube-public', 'configmap/cluster-info')).data.kubeconfig;
let firstCa;

beforeAll(async () => {
  cluster = await user.create({ name: 'changed', pools: [{ name: 'worker', count: 0 }] });
  firstCa = await publishedCa();
});

test('a stopped cluster is saved, and stays stopped', async () => {
  await write('note', 'before');
  await change('stop', '--grace', '0');
  expect(await snapshot('save', 'small')).toMatchObject({ kind: 'cluster' });
  expect((await user.json(['get', 'clusters'])).clusters).toMatchObject([{ state: 'stopped' }]);
  await change('start');
});

test("etcd's data from before a new node and a new CA is told of both", async () => {
  await change('rotate-certs', '--ca');
  await change('scale', '--pool', 'worker', '--count', '1', '--no-checks');
  await snapshot('save', 'large', '--etcd-only');
  const secondCa = await publishedCa();
  expect(secondCa).not.toBe(firstCa);

  await restore('small', '--etcd-only');
  expect((await nodes()).map(({ labels }) => labels['slipway/pool'])).toEqual(['control-plane', 'worker']);
  expect(await publishedCa()).toBe(secondCa);
});

test("the whole cluster goes back to its nodes and keys, and the user's kubeconfig follows", async () => {
  await write('note', 'after');
  await restore('small');
  expect([await read('note'), await publishedCa()]).toEqual(['before', firstCa]);
  expect((await user.json(['get', 'nodes', ...select()])).nodes).toHaveLength(1);
  const kubectl = join(cluster.dir, 'provider/kubernetes', cluster.kubernetes, 'bin/kubectl');
  expect(await user.onHost([kubectl, 'get', 'nodes', '-o', 'name'])).toBe('node/changed-control-plane\n');
});

test('a node that has gone since a snapshot of etcd does not come back', async () => {
  await restore('large');
  expect((await nodes()).map(({ name }) => name)).toEqual(['changed-control-plane']);
  expect(await user.json(['check', ...select()])).toMatchObject({ passed: true });
});

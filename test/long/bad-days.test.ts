// One cluster has one bad day after another. Its home is a small file system of its own.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { fetched } from '../support/cache.ts';
import { damage, damages, expectError, smallDisks } from '../support/damage.ts';
import { cgroupsOf, killMachine, processesOf } from '../support/host.ts';
import { newUser } from '../support/user.ts';

await fetched('1.34');
const disks = await smallDisks();
const user = newUser({ prefix: disks.prefix });
const home = user.env.SLIPWAY_HOME;
const inFolder = (path) => disks.reach(join(home, 'clusters/badday', path));
const on = (line) => [...line.split(' '), '--name', 'badday'];
const said = (command, text) =>
  expect.poll(() => command.result.stderr, { timeout: 120_000, interval: 50 }).toMatch(text);
let cluster;

beforeAll(() => disks.mount(home, '3g'));

test('a create whose worker loses power names it, and is finished by running again', async () => {
  const create = user.start(on('create cluster --workers 1'));
  await said(create, '✓ Start badday-worker');
  cluster = JSON.parse(readFileSync(inFolder('cluster.json'), 'utf8'));
  killMachine(cluster, 'badday-worker');
  const { code, stderr } = await create.ended;
  expect([code, stderr]).toEqual([6, expect.stringMatching(/error \[.*badday-worker/)]);
  await user.run(on('create cluster'));
});

test('while one command changes it, those that would too are refused, and others answer', async () => {
  const first = user.start(on('snapshot save --etcd-only'));
  await said(first, '•');
  first.child.kill('SIGSTOP');
  const lines = ['delete cluster', 'stop', 'rotate-certs', 'scale --pool worker --count 2', 'snapshot save'];
  const [nodes, ...others] = await Promise.all(['get nodes', ...lines].map((line) => user.attempt(on(line))));
  first.child.kill('SIGCONT');
  for (const other of others) expectError(other, 'cluster-busy');
  expect(nodes).toMatchObject({ code: 0, stdout: expect.stringContaining('badday-worker') });
  expect(await first.ended).toMatchObject({ code: 0 });
});

test('each damaged file is named by a command that needs it, or does no harm', async () => {
  const needs = {
    'cluster.json': 'status',
    'assets/pki/ca.pem': 'status',
    'assets/pki/super-admin.pem': 'snapshot save',
    'assets/made.json': 'snapshot save',
    'provider/state.json': 'snapshot save',
  };
  const harmless = ['cluster.spare.json', 'metadata.json', 'journal.jsonl'];
  for (const how of Object.values(damages)) {
    for (const [path, line] of Object.entries(needs)) {
      const undo = damage(inFolder(path), how);
      const result = await user.attempt(on(line)).finally(undo);
      expect.soft(result.stderr, path).toMatch(new RegExp(`error \\[damaged-file]: .*${path}.*\\n +\\S`));
    }
    const undos = harmless.map((path) => damage(inFolder(path), how));
    expect
      .soft(await user.attempt(on('status')))
      .toMatchObject({ stderr: '', stdout: expect.stringContaining('badday-worker') });
    for (const undo of undos) undo();
  }
});

test('a rotation replaces a removed certificate, names a worker that loses power, and is finished by running again', async () => {
  rmSync(inFolder('assets/pki/super-admin.pem'));
  const rotation = user.start(on('rotate-certs'));
  await said(rotation, '✓ Reach the machines');
  killMachine(cluster, 'badday-worker');
  const { code, stderr } = await rotation.ended;
  expect([code, stderr]).toEqual([6, expect.stringMatching(/error \[.*badday-worker/)]);
  await user.run(on('rotate-certs'));
});

test('a rotation names a worker that freezes, and is finished by running again', async () => {
  const signalWorker = (signal) => {
    for (const { pid } of processesOf(cluster, 'badday-worker/')) process.kill(pid, signal);
  };
  const rotation = user.start(on('rotate-certs --timeout 60s'));
  await said(rotation, '✓ Reach the machines');
  signalWorker('SIGSTOP');
  const { code, stderr } = await rotation.ended.finally(() => signalWorker('SIGCONT'));
  expect([code, stderr]).toEqual([6, expect.stringMatching(/error \[.*badday-worker/s)]);
  await user.run(on('rotate-certs'));
});

test('a full disk under an output file is named, and no part of the file is left', async () => {
  const small = join(user.folder, 'small');
  await disks.mount(small, '8k');
  expectError(await user.attempt([...on('snapshot save'), '--to', join(small, 'etcd.tar')]), 'disk-full', small);
  const gathered = await user.attempt([...on('gather'), '--output-file', join(small, 'logs.tar.gz')]);
  expectError(gathered, 'write-failed', /logs.tar.gz.*no space left/);
  expect(readdirSync(disks.reach(small))).toEqual([]);
});

test('a full home is named, and even then a cluster with all its state damaged is deleted', async () => {
  const state = ['cluster.json', 'metadata.json', 'assets/made.json', 'provider/state.json', 'journal.jsonl'];
  await disks.fill(home);
  // The nodes' disks are there too.
  expectError(await user.attempt(on('snapshot save')), 'command-failed', 'no space left on device');
  await disks.free(home);
  for (const path of state) damage(inFolder(path), damages.truncated);
  await disks.fill(home);
  await user.run(on('delete cluster'));
  expect([processesOf(cluster), await cgroupsOf(cluster)]).toEqual([[], []]);
  expect(existsSync(inFolder('')) ? readdirSync(inFolder('')) : 'gone').toBe('gone');
  expect(readFileSync(user.env.KUBECONFIG, 'utf8')).not.toContain('badday');
});

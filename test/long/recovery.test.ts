import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createCluster } from '../../dist/index.js';
import { killMachine, processesOf, sandboxPid } from '../support/host.ts';
import { idle, newUser, patiently, run } from '../support/user.ts';

const user = newUser();
const quickly = { ...patiently, interval: 10 };
const stateOf = async (name) =>
  (await user.json(['get', 'clusters'])).clusters.find((cluster) => cluster.name === name)?.state;

describe('a cluster whose create is cut short', () => {
  const dir = join(user.folder, 'project');
  const create = ['create', 'cluster', '--name', 'cut', '--dir', dir, '--workers', '1'];
  const ca = () => readFileSync(join(dir, 'assets/pki/ca.pem'), 'utf8');
  let cluster;

  test('survives kill -9 while machines start, and Ctrl-C exits 8', async () => {
    mkdirSync(dir);
    writeFileSync(join(dir, 'notes.txt'), 'mine');
    const killed = user.start(create);
    await expect.poll(() => killed.result.stderr, quickly).toContain('Start cut-worker');
    killed.child.kill('SIGKILL');
    await killed.ended;

    const interrupted = user.start(create);
    await expect.poll(() => interrupted.result.stderr, quickly).toContain('Wait for the API');
    const second = await user.attempt(['delete', 'cluster', '--name', 'cut']);
    expect([second.code, second.stderr]).toEqual([1, expect.stringContaining('[cluster-busy]')]);
    interrupted.child.kill('SIGINT');
    expect(await interrupted.ended).toMatchObject({ code: 8, stderr: expect.stringContaining('carries on') });
    expect(await stateOf('cut')).toBe('unfinished');
  });

  test('is not taken over by another config', async () => {
    const { code, stderr } = await user.attempt([...create, '--workers', '2']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('made from another config')]);
  });

  test('is finished by running again, with the same keys, from a cache that is then cleared', async () => {
    const [first, cache] = [ca(), join(user.folder, 'cache')];
    const shared =
      process.env.SLIPWAY_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(process.env.HOME, '.cache'), 'slipway');
    await run(['sh', '-c', 'cp -al "$0" "$1" || cp -a "$0/." "$1"', shared, cache]);
    cluster = user.cluster(await user.json(['create', 'cluster', '--name', 'cut'], { env: { SLIPWAY_CACHE: cache } }));
    rmSync(cache, { recursive: true });
    expect(ca()).toBe(first);
    expect(await user.json(['check', '--dir', dir])).toMatchObject({ passed: true });
  });

  test('gets a dead node back, and keeps the changes made since', async () => {
    await cluster.kubectl(['delete', 'storageclass', 'standard']);
    killMachine(cluster, 'cut-worker');
    await expect.poll(() => stateOf('cut'), patiently).toBe('degraded');
    await user.run(create);
    expect((await cluster.get('storageclasses')).items).toEqual([]);
    await cluster.startPod('kept', idle, { nodeName: 'cut-worker' });
    expect(await cluster.inPod('kept', 'nslookup -type=a kubernetes.default.svc.cluster.local')).toContain('10.96.0.1');
  });

  test('comes back, with its data and its address, after all its processes end as in a reboot', async () => {
    process.kill(sandboxPid(cluster), 'SIGKILL');
    await expect.poll(() => processesOf(cluster), patiently).toEqual([]);
    expect(await stateOf('cut')).toBe('stopped');
    expect((await user.json(create, { env: { SLIPWAY_CACHE: join(user.folder, 'empty') } })).server).toBe(
      cluster.server,
    );
    await expect.poll(() => cluster.inPod('kept', 'echo back'), patiently).toBe('back\n');
  });

  test('gets a dead port relay back, and a program that only did that does not delete it', async () => {
    process.kill(processesOf(cluster, 'sandbox.ports')[0].pid, 'SIGKILL');
    await expect.poll(() => stateOf('cut'), patiently).toBe('degraded');
    {
      await using revived = await createCluster({ name: 'cut', env: user.env });
      expect(revived.server).toBe(cluster.server);
    }
    expect(await stateOf('cut')).toBe('running');
  });

  test('is not deleted through a copy of its folder', async () => {
    const copy = join(user.folder, 'copy');
    mkdirSync(copy);
    copyFileSync(join(dir, 'cluster.json'), join(copy, 'cluster.json'));
    expect((await user.attempt(['delete', 'cluster', '--dir', copy])).stderr).toContain('[folder-is-copy]');
    expect((await user.attempt(['delete', 'cluster', '--dir', ''])).code).toBe(2);
    expect(await stateOf('cut')).toBe('running');
  });

  test("is deleted without the user's own files", async () => {
    await user.run(['delete', 'cluster', '--name', 'cut']);
    expect(readdirSync(dir)).toEqual(['notes.txt']);
    expect(readdirSync(join(user.env.SLIPWAY_HOME, 'clusters'))).toEqual([]);
  });
});

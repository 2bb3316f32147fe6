import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createCluster, listClusters } from '../../dist/index.js';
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

  test('gets a dead node back', async () => {
    killMachine(cluster, 'cut-worker');
    await expect.poll(() => stateOf('cut'), patiently).toBe('degraded');
    await user.run(create);
    await cluster.startPod('kept', idle, { nodeName: 'cut-worker' });
    expect(await cluster.inPod('kept', 'nslookup -type=a kubernetes.default.svc.cluster.local')).toContain('10.96.0.1');
  });

  test('comes back, with its data and its address, after all its processes end as in a reboot', async () => {
    process.kill(sandboxPid(cluster), 'SIGKILL');
    await expect.poll(() => processesOf(cluster), patiently).toEqual([]);
    expect(await stateOf('cut')).toBe('stopped');
    expect((await user.json(create)).server).toBe(cluster.server);
    await expect.poll(() => cluster.inPod('kept', 'echo back'), patiently).toBe('back\n');
  });

  test("is deleted without the user's own files", async () => {
    await user.run(['delete', 'cluster', '--name', 'cut']);
    expect(readdirSync(dir)).toEqual(['notes.txt']);
    expect(readdirSync(join(user.env.SLIPWAY_HOME, 'clusters'))).toEqual([]);
  });
});

test('a timeout says what was awaited', async () => {
  const config = user.writeConfig({
    name: 'slow',
    manifests: [{ apiVersion: 'none.test/v1', kind: 'Thing', metadata: { name: 'a' } }],
    networking: { cni: 'none', kubeProxy: 'none' },
  });
  const first = user.start(['create', 'cluster', '-f', config]);
  await expect.poll(() => first.result.stderr, { ...patiently, timeout: 120_000 }).toContain('Apply your manifests');
  first.child.kill('SIGTERM');
  await first.ended;
  const { code, stderr } = await user.attempt(['create', 'cluster', '-f', config, '--timeout', '15s']);
  expect(code).toBe(6);
  expect(stderr).toMatch(/Timed out after 15 s.\n.*waiting for the API to know none.test\/v1 Thing a/);
  await user.run(['delete', 'cluster', '--name', 'slow']);
});

test('with no CNI or proxy, create returns once nodes have registered, even if the kubeconfig cannot be written', async () => {
  const config = user.writeConfig({ name: 'bare', networking: { cni: 'none', kubeProxy: 'none' } });
  const { code, stdout, stderr } = await user.attempt([
    'create',
    'cluster',
    '-f',
    config,
    '--kubeconfig',
    '/proc/config',
    '-o',
    'json',
  ]);
  expect([code, stderr]).toEqual([0, expect.stringContaining('set KUBECONFIG to')]);
  const cluster = user.cluster(JSON.parse(stdout));
  const ready = (await cluster.get('node/bare-control-plane')).status.conditions.find(({ type }) => type === 'Ready');
  expect(ready).toMatchObject({ status: 'False', message: expect.stringContaining('cni plugin not initialized') });
  expect(await cluster.kubectl(['get', 'daemonsets', '-A', '-o', 'name'])).toBe('daemonset.apps/slipway-agent\n');
  await user.run(['delete', 'cluster', '--name', 'bare']);
});

test("a flag that crashes a part fails in the part's own words, and the library cleans up", async () => {
  const creating = createCluster({
    config: { name: 'crash', flags: { apiServer: { 'no-such-flag': 1 } } },
    env: user.env,
  });
  await expect(creating).rejects.toMatchObject({
    code: 'component-crashing',
    exitCode: 5,
    message: expect.stringContaining('unknown flag: --no-such-flag'),
  });
  expect(await listClusters({ env: user.env })).toEqual([]);
  expect(existsSync(join(user.env.SLIPWAY_HOME, 'clusters/crash'))).toBe(false);
});

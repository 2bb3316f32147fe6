import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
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

describe('a cluster with no CNI or proxy', () => {
  const [dir, manifest] = ['bare', 'manifest.yaml'].map((name) => join(user.folder, name));
  const config = user.writeConfig({
    name: 'bare',
    networking: { cni: 'none', kubeProxy: 'none' },
    manifests: [manifest],
  });
  const createWith = (header, ...flags) => {
    writeFileSync(manifest, `${header}\nmetadata: {name: a}\n`);
    return user.attempt(['create', 'cluster', '-f', config, '--dir', dir, '-o', 'json', ...flags]);
  };
  let cluster;

  test('stops at a manifest that the API cannot take', async () => {
    const { code, stderr } = await createWith('apiVersion: v1\nkind: ConfigMop', '--progress', 'json');
    expect(code).toBe(6);
    expect(JSON.parse(stderr.trim().split('\n').at(-1))).toMatchObject({ type: 'error', code: 'manifest-refused' });
  });

  test('says at a timeout what was awaited', async () => {
    const { code, stderr } = await createWith('apiVersion: none.test/v1\nkind: Thing', '--timeout', '15s');
    expect(code).toBe(6);
    expect(stderr).toMatch(/Timed out after 15 s.\n.*waiting for the API to know none.test\/v1 Thing a/);
    expect(stderr).toContain(`The evidence is in ${dir}/log-bundle-`);
    expect(stderr).not.toContain('[no-cni]');
  });

  test('is done once its node has registered, even if the kubeconfig cannot be written', async () => {
    const { code, stdout, stderr } = await createWith(
      'apiVersion: v1\nkind: ConfigMap',
      '--kubeconfig',
      '/proc/config',
    );
    expect([code, stderr]).toEqual([0, expect.stringContaining('set KUBECONFIG to')]);
    cluster = user.cluster(JSON.parse(stdout));
    const ready = (await cluster.get('node/bare-control-plane')).status.conditions.find(({ type }) => type === 'Ready');
    expect(ready).toMatchObject({ status: 'False', message: expect.stringContaining('cni plugin not initialized') });
    expect(await cluster.kubectl(['get', 'daemonsets', '-A', '-o', 'name'])).toBe('daemonset.apps/slipway-agent\n');
    expect((await cluster.get('configmap/a')).kind).toBe('ConfigMap');
  });

  test('can be deleted after its folder is gone', async () => {
    // The node writes to its disk meanwhile.
    await expect.poll(() => run(['rm', '-rf', dir]), quickly).toBe('');
    expect(await stateOf('bare')).toBe('unreadable');
    expect(await user.json(['delete', 'cluster', '--name', 'bare'])).toEqual({ deleted: true });
    expect(processesOf(cluster)).toEqual([]);
    expect(await stateOf('bare')).toBeUndefined();
  });
});

test('a listener that throws stops the create, which leaves nothing', async () => {
  const onEvent = ({ step }) => {
    if (step === 'api') throw new Error('enough');
  };
  await expect(createCluster({ name: 'heard', onEvent, env: user.env })).rejects.toMatchObject({
    code: 'listener-failed',
  });
  expect(await stateOf('heard')).toBeUndefined();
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
    findings: [{ code: 'bad-flag', machines: ['crash-control-plane'] }],
    logBundle: undefined,
  });
  expect(await listClusters({ env: user.env })).toEqual([]);
  expect(existsSync(join(user.env.SLIPWAY_HOME, 'clusters/crash'))).toBe(false);
});

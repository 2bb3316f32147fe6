import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createCluster, listClusters } from '../../dist/index.js';
import { processesOf } from '../support/host.ts';
import { newUser, patiently, run } from '../support/user.ts';

const user = newUser();
const quickly = { ...patiently, interval: 10 };
const stateOf = async (name) =>
  (await user.json(['get', 'clusters'])).clusters.find((cluster) => cluster.name === name)?.state;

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

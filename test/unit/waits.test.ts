import { rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { makeAuthority } from '../../src/assets/x509.ts';
import { quietTask } from '../../src/base/events.ts';
import { parseDuration } from '../../src/cli/options.ts';
import { machinesOf } from '../../src/operations/machines.ts';
import { clusterStatus, listClusters } from '../../src/operations/status.ts';
import { waitForBootstrap } from '../../src/operations/waits/bootstrap.ts';
import { requireBootable } from '../../src/operations/waits/create.ts';
import { waitForInstall } from '../../src/operations/waits/install.ts';
import { durationText, RepeatedErrors } from '../../src/operations/waits/patience.ts';
import { tearDownBootstrap, teardownAdvice } from '../../src/operations/waits/teardown.ts';
import { waitForBootstrapComplete, waitForInstallComplete } from '../../src/operations/waits/wait-for.ts';
import { lossyBalancer } from './api-helpers.ts';
import { bootedCluster, inTurn, node, pod } from './waits-helpers.ts';

const down = [503, 'no backend'];
const expiredToken = JSON.stringify({ token: 'abcdef.0123456789abcdef', expiresAt: '2020-01-01T00:00:00Z' });

describe('bootstrap-complete', () => {
  test('shows its deadlines, an error once, and each message of the ConfigMap', async () => {
    const { world, watcher, said } = await bootedCluster();
    const at = (bootstrap) => () => Object.assign(world, { failure: undefined, bootstrap });
    const idle = () => {};
    world.failure = down;
    inTurn(
      world,
      idle,
      idle,
      idle,
      at(undefined),
      idle,
      at({ message: 'waiting for 2 control planes' }),
      idle,
      at({ status: 'complete', address: '192.0.2.9' }),
    );
    expect(await waitForBootstrap(watcher, {})).toEqual({ bootstrapMachine: '192.0.2.9', unapplied: null });
    expect(said('notice')).toEqual([
      expect.stringMatching(/^Waiting up to 20m, until \d\d:\d\d:\d\d \S+, for the API at https:/),
      expect.stringMatching(/^Waiting up to 45m, until /),
    ]);
    expect(said('step-progress')).toEqual([
      'waiting for the API (no backend)',
      'waiting for the ConfigMap kube-system/bootstrap',
      'waiting for 2 control planes',
    ]);
  });

  test.each(['baremetal', 'vsphere'])('gives %s an hour', async (provider) => {
    const { watcher, said } = await bootedCluster({ provider });
    await waitForBootstrap(watcher, {});
    expect(said('notice')[1]).toContain('up to 60m');
  });

  test('gives up in time on a server that never answers', async () => {
    const { watcher, cluster, api } = await bootedCluster({ realTime: true });
    const balancer = await lossyBalancer(api.port);
    await cluster.update({ server: balancer.url });
    await waitForBootstrap(watcher, {});
    balancer.forget();
    await expect(waitForBootstrap(watcher, { apiTimeoutMs: 50 })).rejects.toMatchObject({
      exitCode: 5,
      message: expect.stringContaining('The API did not answer within 0.05s'),
    });
  });

  test('says what it was waiting for when the time is up', async () => {
    const { world, watcher } = await bootedCluster();
    world.bootstrap = { status: 'progressing', message: 'waiting for cp3' };
    await expect(waitForBootstrap(watcher, { timeoutMs: 50_000 })).rejects.toThrow('It was waiting for cp3.');
  });

  test('ends at once when bootstrap has failed', async () => {
    const { world, watcher } = await bootedCluster();
    world.bootstrap = { status: 'failed', message: 'the API refused Deployment web' };
    await expect(waitForBootstrap(watcher, {})).rejects.toMatchObject({
      exitCode: 5,
      message: 'Bootstrap failed: the API refused Deployment web',
    });
  });

  test("ends when the endpoint keeps showing another cluster's certificate", async () => {
    const { watcher, api } = await bootedCluster({ caPem: (await makeAuthority('test')).certPem, realTime: true });
    await expect(waitForBootstrap(watcher, {})).rejects.toMatchObject({ code: 'api-untrusted', exitCode: 5 });
    expect(api.requests).toEqual([]);
  });

  test('ends when the token has expired, unless the control planes have joined', async () => {
    const { world, watcher, write } = await bootedCluster();
    await write('assets/boot/token.json', expiredToken);
    world.failure = down;
    await expect(waitForBootstrap(watcher, {})).rejects.toMatchObject({ code: 'token-expired', exitCode: 5 });
    world.failure = undefined;
    world.bootstrap.status = 'progressing';
    await expect(waitForBootstrap(watcher, { timeoutMs: 50_000 })).rejects.toMatchObject({ code: 'timed-out' });
    world.nodes.shift();
    await expect(waitForBootstrap(watcher, {})).rejects.toMatchObject({ code: 'token-expired' });
  });

  test('ends when the cluster is deleted', async () => {
    const { world, watcher, cluster } = await bootedCluster();
    world.failure = down;
    inTurn(world, () => rmSync(cluster.folder.path, { recursive: true }));
    await expect(waitForBootstrap(watcher, {})).rejects.toMatchObject({ code: 'cluster-deleted' });
  });

  test('makes a staged cluster one that is being created', async () => {
    const { options } = await bootedCluster({ state: 'staged' });
    await waitForBootstrapComplete(options);
    expect(await listClusters(options)).toMatchObject([{ state: 'unfinished' }]);
  });
});

describe('destroy bootstrap', () => {
  test('refuses, and asks nothing of the machine, before bootstrap is complete', async () => {
    const { world, watcher, api } = await bootedCluster();
    world.bootstrap.status = 'progressing';
    await expect(tearDownBootstrap(watcher)).rejects.toMatchObject({ code: 'bootstrap-incomplete' });
    world.failure = down;
    await expect(tearDownBootstrap(watcher, { timeoutMs: 50_000 })).rejects.toThrow('could not ask the API');
    expect(api.sent('PATCH')).toEqual([]);
  });

  test('asks once, waits for the answer, and then forgets the machine', async () => {
    const { world, watcher, api, cluster } = await bootedCluster();
    inTurn(world, ...[() => {}, () => {}], () => Object.assign(world.bootstrap, { teardown: 'done' }));
    const result = await tearDownBootstrap(watcher);
    expect(teardownAdvice(result)).toMatch(/192\.0\.2\.9 has wiped its keys.*out of your balancer/s);
    expect(api.sent('PATCH').map(({ body }) => body)).toEqual([{ data: { teardown: 'requested' } }]);
    expect((await machinesOf(cluster, quietTask())).map(({ role }) => role)).not.toContain('bootstrap');
  });

  test('spares a machine that has yet to apply a manifest, unless it is forced', async () => {
    const { world, watcher } = await bootedCluster();
    world.bootstrap.message = 'waiting for the API to take Widget one';
    await expect(tearDownBootstrap(watcher, { timeoutMs: 50_000 })).rejects.toThrow('to take Widget one');
    expect(world.bootstrap.teardown).toBeUndefined();
    await tearDownBootstrap(watcher, { timeoutMs: 50_000, force: true });
    expect(world.bootstrap.teardown).toBe('requested');
  });

  test('finishes if the machine is gone, or there was none', async () => {
    const { world, watcher } = await bootedCluster();
    expect(await tearDownBootstrap(watcher, { timeoutMs: 50_000 })).toEqual({
      outcome: 'silent',
      address: '192.0.2.9',
    });
    world.bootstrap = { status: 'complete' };
    expect(await tearDownBootstrap(watcher)).toEqual({ outcome: 'none', address: null });
  });
});

describe('install-complete', () => {
  const web = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' } };
  const webWith = (availableReplicas) => ({ ...web, spec: { replicas: 1 }, status: { availableReplicas } });
  const webPod = (more) =>
    pod('web-7c-x', {
      labels: { 'pod-template-hash': '7c' },
      ownerReferences: [{ kind: 'ReplicaSet', name: 'web-7c' }],
      ...more,
    });
  const installed = { manifests: async () => [web], hasPodNetwork: true };

  test('exits 6 with the condition of each component that is never available', async () => {
    const { world, watcher } = await bootedCluster();
    world.nodes[3] = node('w1', '192.0.2.13', 'Unknown');
    // Once bootstrap is complete, a machine at the bootstrap machine's address counts.
    world.nodes[1] = node('cp2', '192.0.2.9');
    world.nodes.splice(2, 1);
    world.pods = [...world.pods.slice(1), webPod({ status: 'False', waiting: 'ImagePullBackOff' })];
    world.workloads['deployments/web'] = webWith(0);
    const error = await waitForInstall(watcher, installed, { timeoutMs: 50_000 }).catch((thrown) => thrown);
    expect(error.exitCode).toBe(6);
    const rows = error.message.split('\n').map((line) => line.trim().replace(/ {2,}/g, ' | '));
    expect(rows.filter((row) => row.includes('| unavailable'))).toEqual([
      'nodes/control-plane | unavailable | 2 of 3 Ready; 1 yet to join',
      'nodes/worker | unavailable | 0 of 1 Ready; w1: the kubelet is away',
      'etcd/cp1 | unavailable | not there yet',
      'deployment/default/web | unavailable | 0 of 1 available; web-7c-x: ImagePullBackOff',
    ]);
    expect(rows).toContain('kube-scheduler/cp2 | available | Ready');
  });

  test('exits 7 if a container keeps restarting, though it is ready at every look', async () => {
    const { world, watcher } = await bootedCluster();
    world.workloads['deployments/web'] = webWith(1);
    let restartCount = 0;
    world.onLook = () => world.pods.splice(12, 1, webPod({ restartCount: restartCount++ }));
    let components;
    const onFailure = (found) => {
      components = found;
    };
    const wait = waitForInstall(watcher, installed, { timeoutMs: 50_000, onFailure });
    await expect(wait).rejects.toMatchObject({ code: 'cluster-unstable', exitCode: 7 });
    expect(components.filter(({ state }) => state !== 'available')).toMatchObject([
      { name: 'deployment/default/web', state: 'unstable' },
    ]);
  });

  test('begins its count again after the API was away', async () => {
    const { world, watcher, said } = await bootedCluster();
    world.workloads['deployments/web'] = webWith(1);
    inTurn(
      world,
      () => {},
      () => Object.assign(world, { failure: down }),
      () => Object.assign(world, { failure: undefined }),
    );
    await waitForInstall(watcher, installed, {});
    expect(said('step-progress').at(-1)).toContain('stay available for 30s, as api did not');
  });

  test('where the user brings the network, nodes need only register', async () => {
    const { world, watcher } = await bootedCluster();
    world.nodes[3] = node('w1', '192.0.2.13', 'False');
    const components = await waitForInstall(watcher, { ...installed, hasPodNetwork: false }, { stableMs: 0 });
    expect(components).toContainEqual({ name: 'nodes/worker', state: 'available', condition: '1 of 1 registered' });
  });

  test("waits for the folder's manifests, then marks the cluster created and hands it over", async () => {
    const { world, options, write } = await bootedCluster({ state: 'staged' });
    await write('manifests/mine.json', JSON.stringify(web));
    world.workloads['deployments/web'] = webWith(1);
    const result = await waitForInstallComplete({ ...options, stableMs: 0 });
    expect(result.components.at(-1).name).toBe('deployment/default/web');
    expect(JSON.stringify(result)).not.toMatch(/PRIVATE KEY|LS0tLS1CRUdJ/);
    expect(await readFile(options.env.KUBECONFIG, 'utf8')).toContain('current-context: slipway-demo');
    expect(await listClusters(options)).toMatchObject([{ state: 'running', nodeCount: 4 }]);
  });

  test('runs beside a create, and leaves the record to it', async () => {
    const { cluster, options } = await bootedCluster();
    const lock = await cluster.folder.lock();
    expect(await waitForInstallComplete({ ...options, stableMs: 0 })).toMatchObject({ context: null });
    await lock.release();
    expect((await cluster.folder.record.read()).state).toBe('creating');
  });
});

describe('machines that came by themselves', () => {
  test('are known from the API, and as last seen while it is down', async () => {
    const { world, cluster } = await bootedCluster({ state: 'created' });
    expect(await clusterStatus(cluster)).toMatchObject({ state: 'running', healthy: true, nodeCount: 4 });
    world.nodes[3] = node('w1', '-oProxyCommand=x', 'Unknown');
    world.nodes.shift();
    expect(await clusterStatus(cluster)).toMatchObject({
      state: 'degraded',
      faults: ['w1 is not Ready.', "Only 3 of the config's 4 nodes have joined."],
    });
    world.failure = down;
    expect(await clusterStatus(cluster)).toMatchObject({
      state: 'unreachable',
      faults: ['The API server is down (no backend).'],
    });
    expect((await machinesOf(cluster, quietTask())).map(({ name, address }) => `${name} ${address}`.trim())).toEqual([
      'demo-bootstrap 192.0.2.9',
      'cp2 192.0.2.11',
      'cp3 192.0.2.12',
      'w1',
    ]);
  });

  test('are not looked for while the cluster is only staged', async () => {
    const { api, cluster } = await bootedCluster({ state: 'staged' });
    expect(await clusterStatus(cluster)).toMatchObject({ state: 'staged', healthy: false, nodeCount: 4, nodes: [] });
    expect(api.requests).toEqual([]);
  });
});

test('a create refuses a platform whose machines slipway cannot make, and names the ways on', () => {
  expect(() => requireBootable({ provider: { aws: {} } })).toThrow(
    expect.objectContaining({ exitCode: 4, hint: expect.stringMatching(/wait-for.*--provider embedded/s) }),
  );
});

test('an error that comes each second for 20 minutes is shown ever more rarely, with its count', () => {
  const errors = new RepeatedErrors();
  const shown = Array.from({ length: 1200 }, (_, second) => errors.note('refused', second * 1000)).filter(Boolean);
  expect(shown).toEqual(['refused', ...[31, 91, 211, 451, 751, 1051].map((count) => `refused; ${count} times so far`)]);
});

test('a duration is shown as a flag would take it', () => {
  const holds = (ms) => expect(Math.round(parseDuration(durationText(ms)))).toBe(ms);
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 1e9 }), (ms) => void holds(ms)),
    { seed: 1 },
  );
});

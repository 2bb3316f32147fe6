import { once } from 'node:events';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, createServer } from 'node:tls';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Assets } from '../../src/assets/graph.ts';
import { adminClient, authorities } from '../../src/assets/pki.ts';
import { Succession } from '../../src/assets/trust.ts';
import { certificatesIn } from '../../src/base/pem.ts';
import { kubeconfigText } from '../../src/kube/kubeconfig.ts';
import { removeFromKubeconfig, renewInKubeconfig } from '../../src/kube/user-kubeconfig.ts';
import { nodeFiles, signerPatchPath } from '../../src/node/files.ts';
import { leavesOf } from '../../src/operations/certificates/expiry.ts';
import { phasesFor } from '../../src/operations/certificates/phases.ts';
import { progressFile } from '../../src/operations/certificates/progress.ts';
import { noteRestore } from '../../src/operations/snapshots/last-restore.ts';
import { clusterStatus } from '../../src/operations/status.ts';
import { requireNothingOwed } from '../../src/operations/upgrade/preflight.ts';
import { day, redate } from '../support/expire.ts';
import { inputsFor } from './asset-helpers.ts';
import { bootedCluster } from './waits-helpers.ts';

vi.mock('../../src/base/resources.ts', () => ({
  resourcePath: (name) => join(import.meta.dirname, '../../dist/resources', name),
}));

async function scratch() {
  const folder = await mkdtemp(join(tmpdir(), 'slipway-certificates-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

describe('the phases', () => {
  const plan = (reached, choices, authorityExpired = false) => phasesFor({ reached, authorityExpired }, choices, 'it');

  test('always come in order, and begin again with the one that was cut short', () => {
    const order = ['trusting', 'issuing', 'dropping'];
    const run = fc.record({ pause: fc.boolean(), killedIn: fc.nat(3) });
    const property = fc.property(fc.array(run), (runs) => {
      const finished = [];
      let reached;
      for (const { pause, killedIn } of [...runs, { pause: false, killedIn: 3 }]) {
        if (finished.includes('dropping')) break;
        const phases = plan(reached, { ca: true, pause: pause && reached !== 'dropping' });
        finished.push(...phases.slice(0, killedIn).filter((phase) => phase !== 'paused'));
        reached = phases[killedIn] ?? phases.at(-1);
      }
      expect(finished).toEqual(order);
    });
    fc.assert(property, { seed: 5 });
  });

  test('are one once an authority has expired, also when that one was cut short', () => {
    expect(plan('issuing', { ca: true }, true)).toEqual(['replacing']);
    expect(plan('replacing', { ca: true })).toEqual(['replacing']);
  });

  test.each([
    [undefined, { pause: true }, false, /Only a rotation with --ca/],
    ['paused', {}, false, /unfinished/],
    [undefined, {}, true, /has expired/],
    ['dropping', { ca: true, pause: true }, false, /no trust left/],
  ])('are refused at %s with %j', (reached, choices, expired, message) => {
    expect(() => plan(reached, choices, expired)).toThrow(message);
  });
});

/** Whether each side accepts the other. */
async function shakeHands(apiServer, client) {
  const options = { cert: apiServer['apiserver.crt'], key: apiServer['apiserver.key'], ca: apiServer['ca.crt'] };
  const server = createServer({ ...options, requestCert: true }, (socket) => socket.end('hello')).listen(
    0,
    '127.0.0.1',
  );
  await once(server, 'listening');
  const keys = { cert: client['apiserver-kubelet-client.crt'], key: client['apiserver-kubelet-client.key'] };
  const socket = connect({ host: '127.0.0.1', port: server.address().port, ca: client['ca.crt'], ...keys });
  const said = await socket.toArray().catch(() => []);
  server.close();
  return said.length > 0;
}

test('nodes one phase apart accept each other, old clients work until the end, and then do not', async () => {
  const [folder, inputs] = [await scratch(), await inputsFor({})];
  const after = async (...hows) => {
    const assets = new Assets(folder, inputs);
    return assets.settling(async () => {
      for (const how of hows) for (const authority of authorities) await new Succession(assets, authority)[how]();
      await Promise.all(leavesOf(inputs.topology.nodes).map((leaf) => assets.renew(leaf)));
      const files = await nodeFiles(assets, inputs.topology.nodes[0]);
      return Object.fromEntries(files.map(({ path, content }) => [path.replace('/etc/kubernetes/pki/', ''), content]));
    });
  };
  const phases = [
    await after(),
    await after('nominate', 'nominate'),
    await after('promote', 'promote'),
    await after('forgetPrevious'),
  ];
  const [old, trusting, issuing, dropped] = phases;
  for (const [a, b] of [
    [old, trusting],
    [trusting, issuing],
    [issuing, dropped],
  ])
    expect([await shakeHands(a, b), await shakeHands(b, a)]).toEqual([true, true]);
  expect(await shakeHands(issuing, old)).toBe(true);
  expect(await shakeHands(dropped, { ...old, 'ca.crt': dropped['ca.crt'] })).toBe(false);

  expect(phases.map((files) => certificatesIn(files['etcd/ca.crt']).length)).toEqual([1, 2, 2, 1]);
  expect(phases.map((files) => signerPatchPath in files)).toEqual([false, true, true, false]);
  expect([trusting['signer.crt'], issuing['signer.crt']]).toEqual([old['ca.crt'], dropped['ca.crt']]);
  const leaves = Object.keys(old).filter(
    (path) => certificatesIn(old[path] ?? '').length > 0 && !path.endsWith('ca.crt'),
  );
  expect(leaves.filter((path) => old[path] === trusting[path])).toEqual([]);
  expect(await readdir(folder)).not.toContain('replaced');
});

test("a renewal keeps a copy of a certificate that was the user's", async () => {
  const [folder, inputs] = [await scratch(), await inputsFor({})];
  const renew = (assets = new Assets(folder, inputs)) => assets.settling(() => assets.renew(adminClient));
  await renew();
  await writeFile(join(folder, adminClient.path), 'mine');
  await renew();
  const [time] = await readdir(join(folder, 'replaced'));
  expect(await readFile(join(folder, 'replaced', time, adminClient.path), 'utf8')).toBe('mine');
});

test("a kubeconfig gets only the new keys, a namesake's none, and delete finds it by either CA", async () => {
  const [folder, pem] = [
    await scratch(),
    (text) => `-----BEGIN CERTIFICATE-----\n${text}\n-----END CERTIFICATE-----\n`,
  ];
  const entry = { name: 'c', server: 'https://mine', caPem: pem('old'), certPem: 'cert', keyPem: 'key' };
  const edited = (keys) => `# mine\n${kubeconfigText(keys).replace('current-context: c', 'current-context: other')}`;
  const [ours, namesake, broken] = ['ours', 'namesake', 'broken'].map((name) => join(folder, name));
  await writeFile(ours, edited(entry));
  await writeFile(namesake, edited({ ...entry, caPem: pem('another') }));
  await writeFile(broken, 'c: [');
  const keys = { caPem: pem('new') + pem('old'), certPem: 'cert2', keyPem: 'key2' };
  const options = { paths: [broken, ours], env: { KUBECONFIG: namesake } };
  expect(await renewInKubeconfig({ ...entry, ...keys, server: 'https://theirs' }, options)).toMatchObject({
    renewed: [ours],
    failures: [{ code: 'invalid-kubeconfig' }],
  });
  expect(await readFile(ours, 'utf8')).toBe(edited({ ...entry, ...keys }));
  await removeFromKubeconfig({ name: 'c', caPem: pem('new') }, { ...options, paths: [ours] });
  expect(await readFile(ours, 'utf8')).not.toContain('https://mine');
  expect(await readFile(namesake, 'utf8')).toContain('https://mine');
});

describe('status, with no API,', () => {
  async function down() {
    const { world, cluster } = await bootedCluster({ state: 'created', realTime: true });
    world.failure = [503, { message: 'no backend' }];
    const [folder, inputs] = [cluster.folder.pathOf('assets'), await inputsFor({})];
    const assets = new Assets(folder, inputs);
    await assets.settling(() => Promise.all(authorities.map((authority) => assets.get(authority))));
    const endIn = (days, file) => redate(folder, Date.now() + days * day, (path) => path === file);
    return { cluster, endIn };
  }

  test('warns 30 days ahead, and then says what has expired and what renews it', async () => {
    const { cluster, endIn } = await down();
    await endIn(31, 'pki/admin.pem');
    expect(await clusterStatus(cluster)).toMatchObject({
      warnings: [],
      certificates: { file: 'assets/pki/admin.pem' },
    });
    await endIn(29, 'pki/admin.pem');
    expect((await clusterStatus(cluster)).warnings).toEqual([expect.stringContaining('expire soon')]);
    await endIn(-2, 'pki/admin.pem');
    expect((await clusterStatus(cluster)).faults[0]).toMatch(/have expired.*"slipway rotate-certs --name demo"/);
    await endIn(-1, 'pki/etcd-ca.pem');
    expect((await clusterStatus(cluster)).faults[0]).toMatch(/etcd-ca.pem expired.*rotate-certs --ca/);
  });

  test('shows what is unfinished and what is behind', async () => {
    const { cluster } = await down();
    await progressFile(cluster.folder).write({ phase: 'paused' });
    const behind = { controlPlanes: {}, kubelets: { w1: '1.33.4' }, addons: '1.33.4' };
    Object.assign(cluster.record, { behind, upgrades: [{ to: '1.34.3', state: 'rolling-back' }] });
    expect(await clusterStatus(cluster)).toMatchObject({
      rotation: 'paused',
      upgrade: { to: '1.34.3', state: 'rolling-back' },
      behind: [
        { part: 'kubelet', node: 'w1', version: '1.33.4' },
        { part: 'add-ons', node: null, version: '1.33.4' },
      ],
      warnings: [expect.stringContaining('rotate-certs --ca'), expect.stringContaining('slipway rollback')],
    });
  });

  test('and an upgrade agree on what is unfinished, which holds up no rollback of its own', async () => {
    const { cluster } = await down();
    Object.assign(cluster.record, { upgrades: [{ to: '1.34.3', state: 'rolling-back' }] });
    await noteRestore(cluster, 1, 'before');
    await requireNothingOwed(cluster, 'rollback');
    const refusal = await requireNothingOwed(cluster, 'upgrade').catch((error) => error);
    expect(refusal).toMatchObject({
      code: 'change-unfinished',
      exitCode: 2,
      hint: expect.stringContaining('rollback'),
    });
    expect((await clusterStatus(cluster)).warnings).toContain(`${refusal.message} ${refusal.hint}`);

    Object.assign(cluster.record, { upgrades: [{ to: '1.34.3', state: 'unfinished' }] });
    await expect(requireNothingOwed(cluster, 'rollback')).rejects.toThrow('restore of snapshot before');
    await noteRestore(cluster, 1);
    await requireNothingOwed(cluster, 'upgrade');
    await progressFile(cluster.folder).write({ phase: 'paused' });
    await expect(requireNothingOwed(cluster, 'upgrade')).rejects.toThrow('paused');
  });
});

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import {
  bootJournal,
  editManifest,
  folderWithInstallConfig,
  followBoot,
  pullPassword,
  virtualAddress,
} from '../cluster/suites/boot.ts';
import { startLab } from '../support/lab.ts';
import { newUser } from '../support/user.ts';

const lab = await startLab();
afterAll(() => lab.stop());
const user = newUser({ host: lab.operator });
await lab.addNames({ 'api.demo.lab.test': virtualAddress });
const sshKey = await lab.operator.run(['cat', '/root/.ssh/id_ed25519.pub']);
const dir = folderWithInstallConfig(user, 'demo', { masters: 3, workers: 1, sshKey });

const slipway = (...args) => user.run([...args, '--dir', dir]);
const kubectl = (...args) => user.run(['kubectl', '--dir', dir, '--', ...args]);
const get = async (...args) => JSON.parse(await kubectl('get', ...args, '-o', 'json'));
const tokenFile = join(dir, 'assets/boot/token.json');
const patiently = { timeout: 240_000, interval: 2000 };

const machines = {};
async function boot(name, role, options) {
  const cloudInit = readFileSync(join(dir, `${role}.cloud-init.yaml`), 'utf8');
  machines[name] = await lab.add(name, { cloudInit, ...options });
  followBoot(machines[name]);
}

describe('machines that boot by themselves under cloud-init', { timeout: 900_000 }, () => {
  it('get documents with an edited and two added manifests', async () => {
    await slipway('create', 'manifests');
    editManifest(join(dir, 'manifests/slipway-coredns.yaml'), 'Deployment', ({ metadata }) => {
      metadata.labels.edited = 'by-the-user';
    });
    const added = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'added' }, data: { greeting: 'hello' } };
    writeFileSync(join(dir, 'manifests/added.yaml'), stringify(added));
    const ofLaterKind = { apiVersion: 'lab.test/v1', kind: 'Widget', metadata: { name: 'late' } };
    writeFileSync(join(dir, 'manifests/a-widget.yaml'), stringify(ofLaterKind));
    lab.operator.start(['python3', '-m', 'http.server', '8000', '--directory', join(lab.shared, 'web')]);
    await slipway('create', 'cloud-init', '--bundle-url', `http://${lab.operator.address}:8000/bundle.tar`);
    await user.onHost(['sh', '-ec', 'mkdir "$0/web"; ln -s "$1/bundle.tar" "$0/web/"', lab.shared, dir]);
  });

  it('wait for the bootstrap machine, with or without a bundle of their own', async () => {
    await boot('worker-a', 'worker');
    await boot('master-a', 'master');
    for (const name of ['master-b', 'master-c']) {
      await boot(name, 'master', { mounts: [{ hostPath: dir, nodePath: '/media/install', readOnly: true }] });
      await machines[name].sh('mkdir -p /var/lib/slipway; ln -s /media/install/bundle.tar /var/lib/slipway/');
    }
    for (const [name, what] of Object.entries({ a: 'bundle', b: 'API', c: 'API' }))
      await expect.poll(() => bootJournal(machines[`master-${name}`]), patiently).toContain(`waiting for the ${what}`);
  });

  it('complete the bootstrap', async () => {
    await boot('bootstrap', 'bootstrap');
    await slipway('wait-for', 'bootstrap-complete', '--timeout', '12m');

    const pki = '/etc/kubernetes/pki/etcd';
    const members = await machines['master-a'].sh(
      `/opt/slipway/bin/etcdctl --cacert ${pki}/ca.crt --cert ${pki}/peer.crt --key ${pki}/peer.key member list`,
    );
    const rows = members.trim().split('\n');
    const voters = rows.map((row) => row.split(', ')).map((cells) => `${cells[2]} learner=${cells[5]}`);
    expect(voters.sort()).toEqual(['a', 'b', 'c'].map((letter) => `master-${letter} learner=false`));
    expect(await kubectl('get', 'nodes,pods,secrets', '-A')).not.toMatch(/(^|-)bootstrap |kubeadm-certs/m);
  });

  it('let core in with the SSH key, and give it sudo', async () => {
    expect(await lab.operator.run(['ssh', 'core@bootstrap', 'sudo', 'id', '-u'])).toBe('0\n');
  });

  it('take a manifest whose kind comes only after the bootstrap', async () => {
    const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } };
    const definition = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'widgets.lab.test' },
      spec: { group: 'lab.test', scope: 'Cluster', names: { plural: 'widgets', kind: 'Widget' }, versions: [version] },
    };
    await user.run(['kubectl', '--dir', dir, '--', 'apply', '-f', '-'], { input: stringify(definition) });
    await expect.poll(() => kubectl('get', 'widgets', '-o', 'name'), patiently).toBe('widget.lab.test/late\n');
  });

  it('lose the bootstrap machine, and pass check without it', async () => {
    await slipway('destroy', 'bootstrap');
    await expect.poll(() => machines.bootstrap.isRunning(), patiently).toBe(false);
    await slipway('wait-for', 'install-complete', '--timeout', '5m', '--stable-for', '5s');
    await slipway('check');
    expect((await get('configmap', 'added')).data).toEqual({ greeting: 'hello' });
    expect((await get('-n', 'kube-system', 'deployment', 'coredns')).metadata.labels.edited).toBe('by-the-user');
    const taints = (await get('nodes')).items.map(({ metadata, spec }) => [metadata.name, spec.taints?.[0].key]);
    expect(Object.fromEntries(taints)).toEqual({
      ...Object.fromEntries(['a', 'b', 'c'].map((one) => [`master-${one}`, 'node-role.kubernetes.io/control-plane'])),
      'worker-a': undefined,
    });
  });

  it('leave no key on the bootstrap machine', async () => {
    const { bootstrap } = machines;
    await bootstrap.reboot();
    await bootstrap.attempt(['systemctl', 'is-system-running', '--wait']);
    const [, caKeyLine] = readFileSync(join(dir, 'assets/pki/ca.pem'), 'utf8').match(/PRIVATE KEY-----\n.{40}(.*)/);
    const search = ['grep', '-rlFs', '--devices=skip', '--exclude=bundle.tar', '-e', caKeyLine, '-e', pullPassword];
    expect((await bootstrap.attempt([...search, '/etc', '/var', '/run'])).stdout).toBe('');
    await bootstrap.kill();
  });

  it('are joined by a late worker, after the token has expired', async () => {
    const { token } = JSON.parse(readFileSync(tokenFile, 'utf8'));
    writeFileSync(tokenFile, JSON.stringify({ token, expiresAt: '2020-01-01T00:00:00Z' }));
    await kubectl('-n', 'kube-system', 'delete', 'secret', `bootstrap-token-${token.split('.')[0]}`);
    await slipway('create', 'cloud-init');
    await boot('worker-b', 'worker');
    const pooled = () => kubectl('get', 'nodes', '-l', 'slipway/pool=worker', '--no-headers');
    await expect.poll(pooled, patiently).toMatch(/^worker-b +Ready /m);

    for (const name of ['master-a', 'worker-a']) {
      const journal = await machines[name].run(['journalctl', '--output=cat', '--no-pager']);
      for (const secret of [token.split('.')[1], pullPassword]) expect(journal).not.toContain(secret);
    }
  });
});

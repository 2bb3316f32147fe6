import { once } from 'node:events';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startLab } from '../support/lab.ts';
import { launcher, newUser, patiently } from '../support/user.ts';

const lab = await startLab();
afterAll(lab.stop);
const user = newUser({ host: lab.operator });
const [gate, balancer, host] = await Promise.all([
  lab.add('gate'),
  lab.add('balancer', { subnet: 2 }),
  lab.add('host', { subnet: 2, debian: 13 }),
]);
const config = user.writeConfig({
  name: 'behind',
  provider: { ssh: { jump: 'gate' } },
  controlPlane: { hosts: ['host'] },
  networking: { apiServer: { endpoint: 'api.behind.test:8443', endpointAddress: balancer.address } },
});
const create = ['create', 'cluster', '-f', config, '--progress', 'json'];
const select = ['--name', 'behind'];
let bare;

beforeAll(async () => {
  await lab.operator.sh('ip route add unreachable 198.51.100.0/24');
  const relay = `/usr/lib/systemd/systemd-socket-proxyd ${host.address}:6443`;
  await balancer.sh(`systemd-run --socket-property ListenStream=8443 ${relay}`);
  bare = await host.fingerprint();
});

async function interruptAt(words) {
  const { child, result, ended } = user.startOnHost(['sh', '-c', 'echo $$; exec "$@"', 'sh', launcher, ...create]);
  while (!words.test(result.stderr) && child.exitCode === null) await Promise.race([once(child.stderr, 'data'), ended]);
  await lab.operator.run(['kill', '-INT', result.stdout.trim()]);
  expect((await ended).code, result.stderr).toBe(8);
}

test('a create that is interrupted while it sends can be deleted', async () => {
  await interruptAt(/system: sent 100 MB/);
  await user.run(['delete', 'cluster', ...select, '--yes']);
  await expect.poll(() => host.fingerprint(), patiently).toEqual(bare);
});

test('one that carries on sends only the rest, and reaches the API with no route and no name', async () => {
  await interruptAt(/\d: sent 100 MB/);
  const { code, stderr } = await user.attempt(create);
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/\d: sent 100 MB/);
  expect(stderr).not.toContain('system: sent');
  expect(await user.json(['status', ...select])).toMatchObject({ state: 'running', faults: [] });
});

test('kubectl, shell and check go the same way', async () => {
  expect(await user.run(['kubectl', ...select, 'get', 'nodes', '-o', 'name'])).toBe('node/behind-control-plane\n');
  const inEtcd = ['exec', '-n', 'kube-system', 'etcd-behind-control-plane', '--', 'etcdctl', 'version'];
  expect(await user.run(['kubectl', ...select, ...inEtcd])).toContain('etcdctl version');
  expect(await user.run(['shell', ...select, 'control-plane', '--', 'uname', '-n'])).toBe('host\n');
  expect(await user.json(['check', ...select])).toMatchObject({ passed: true });
  await expect.poll(() => lab.operator.sh('pgrep -ax ssh || true'), patiently).toBe('');
});

test('with the jump host gone, delete --force gives the host up', async () => {
  await gate.kill();
  const { code, stderr } = await user.attempt(['delete', 'cluster', ...select, '--yes', '--force']);
  expect(code).toBe(0);
  expect(stderr).toContain('Gave up host');
  expect((await user.json(['get', 'clusters'])).clusters).toEqual([]);
});

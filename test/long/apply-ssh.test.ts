import { afterAll, beforeAll, expect, test } from 'vitest';
import { applying } from '../cluster/suites/apply.ts';
import { startLab } from '../support/lab.ts';
import { newUser } from '../support/user.ts';

const lab = await startLab();
afterAll(lab.stop);
const user = newUser({ host: lab.operator });
const [, two, three] = await Promise.all(['one', 'two', 'three'].map((name) => lab.add(name)));
let cluster;
const { select, lines, apply, plan, change, places, etcdMembers } = applying(user, () => cluster);

const base = { name: 'given', provider: 'ssh', controlPlane: { hosts: ['one'] } };
const withWorkers = (...hosts) => ({ ...base, pools: [{ name: 'worker', hosts }] });
const isInstalled = async (host) => (await host.attempt(['test', '-e', '/opt/slipway'])).code === 0;

beforeAll(async () => {
  await lab.operator.sh('echo "Host *\nCiphers aes128-gcm@openssh.com" >>/root/.ssh/config');
  cluster = await user.create(base);
});

test('hosts are added', async () => {
  await apply(withWorkers('two', 'three'));
  expect(await places()).toMatchObject({
    worker: expect.stringContaining(two.address),
    worker2: expect.stringContaining(three.address),
  });
});

test('the first is cleared once that is agreed to, and the second keeps its name', async () => {
  const { code, stderr } = await user.attempt(['apply', '-f', user.writeConfig(withWorkers('three'))]);
  expect({ code, stderr }).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/delete +machine +given-worker +on two/),
  });
  expect(await isInstalled(two)).toBe(true);

  await apply(withWorkers('three'), '--yes');
  expect(Object.keys(await places())).toEqual(['control-plane', 'worker2']);
  expect(await isInstalled(two)).toBe(false);
  expect(await plan(withWorkers('three'))).toEqual([]);
});

test('a host that was cleared by hand is installed again', async () => {
  const before = await places();
  await three.sh('sh /opt/slipway/scripts/host-state.sh restore');
  expect(lines(await change('apply', '--yes'))).toEqual(['replace machine worker2']);
  expect(await places()).toEqual(before);
});

test('the control plane gains an endpoint and another member, and then moves to that', async () => {
  const networking = { apiServer: { virtualAddress: '192.0.2.200' } };
  const on = (...hosts) => ({ ...withWorkers('three'), controlPlane: { hosts }, networking });
  await apply(on('one', 'two'), '--no-checks');
  expect(await user.json(['status', ...select()])).toMatchObject({ healthy: true, server: 'https://192.0.2.200:6443' });
  await apply(on('two'), '--no-checks', '--yes');
  expect(await etcdMembers('control-plane2')).toEqual(['control-plane2']);
  expect(await user.json(['check', ...select()])).toMatchObject({ passed: true });
});

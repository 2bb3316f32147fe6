import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { joinFrom, joinSuite } from '../cluster/suites/join.ts';
import { networkPolicySuite } from '../cluster/suites/network-policy.ts';
import { startLab } from '../support/lab.ts';
import { newUser, patiently } from '../support/user.ts';

const lab = await startLab();
afterAll(lab.stop);
const user = newUser({ host: lab.operator });
const [, far] = await Promise.all([lab.add('near'), lab.add('far', { subnet: 2, debian: 13 })]);
const labels = { 'node-role.kubernetes.io/edge': '', tier: 'edge' };
let cluster;

beforeAll(async () => {
  cluster = await user.create({
    name: 'wide',
    provider: 'ssh',
    controlPlane: { hosts: ['near'] },
    pools: [{ name: 'worker', hosts: ['far'], labels }],
    networking: { ipFamily: 'dual', apiServer: { virtualAddress: '192.0.2.200' } },
  });
});

networkPolicySuite(() => cluster);

test('routes and the tunnel come back when something removes them', async () => {
  const routes = () => far.sh('ip route show table all proto 213');
  const before = await routes();
  expect(before.match(/slipway\.vx/g)).toHaveLength(2);
  await far.sh('ip link delete slipway.vx');
  await expect.poll(routes, patiently).toBe(before);
});

joinSuite({ lab, user, cluster: () => cluster, peer: 'wide-control-plane', pool: 'worker', labels });

describe('a control plane joins', () => {
  test('with the keys that were uploaded for it', async () => {
    const machine = await lab.add('second');
    const flags = ['--name', 'wide', '--control-plane', '--prepare', 'second'];
    await joinFrom(machine, (await user.json(['create', 'join-command', ...flags])).command);
    const log = () => cluster.kubectl(['logs', '--namespace=kube-system', 'etcd-second']);
    await expect.poll(log, patiently).toContain('ready to serve client requests');
    await cluster.kubectl([
      'wait',
      '--namespace=kube-system',
      'pod/kube-apiserver-second',
      '--for=condition=Ready',
      '--timeout=90s',
    ]);
  });
});

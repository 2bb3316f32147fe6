import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { joinFrom, joinSuite } from '../cluster/suites/join.ts';
import { networkPolicySuite } from '../cluster/suites/network-policy.ts';
import { startLab } from '../support/lab.ts';
import { newUser, patiently, serve } from '../support/user.ts';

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

test('a machine with a containerd and a kubelet of its own keeps them, and joins', async () => {
  const machine = await lab.add('own', { debian: 13 });
  // Debian 13's programs, which another node has already, and the units that Kubernetes' packages would bring.
  const programs = `-C /opt/slipway/system/usr/bin containerd containerd-shim-runc-v2 ctr -C ../sbin runc -C /opt/slipway/${cluster.kubernetes}/bin kubelet kubeadm`;
  await lab.operator.sh(`ssh root@far tar -c ${programs} | ssh root@own tar -x -C /usr/local/bin`);
  await machine.sh(String.raw`mkdir /etc/containerd; cd /etc/systemd/system
    printf '%s\n' 'version = 2' '[plugins."io.containerd.grpc.v1.cri"]' 'sandbox_image = "localhost/slipway/pause:1"' \
      'restrict_oom_score_adj = true' 'disable_apparmor = true' 'disable_hugetlb_controller = true' \
      'containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }' >/etc/containerd/config.toml
    printf '%s\n' [Service] Type=notify Delegate=yes ExecStart=/usr/local/bin/containerd >containerd.service
    printf '%s\n' [Install] WantedBy=multi-user.target [Service] Restart=always EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env \
      'ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS' >kubelet.service
    systemctl start containerd`);
  const own = () =>
    machine.sh(
      'cat /etc/containerd/config.toml /etc/systemd/system/containerd.service /etc/systemd/system/kubelet.service',
    );
  const before = await own();
  const { command } = await user.json(['create', 'join-command', '--name', 'wide', '--prepare', 'own']);
  await joinFrom(machine, command, '/usr/local/bin');
  expect(await own()).toBe(before);
  await cluster.kubectl(['wait', 'node/own', '--for=condition=Ready', '--timeout=120s']);
  await cluster.startPod('on-own', serve('own'), { nodeName: 'own' });
  const { podIP } = (await cluster.get('pod/on-own')).status;
  await expect.poll(() => far.sh(`curl -sSm 3 http://${podIP}:8080`), patiently).toBe('own\n');
  await expect.poll(() => cluster.kubectl(['logs', 'on-own']), patiently).toContain('serving');
});

test.each([
  [['--ttl', '5s'], 'invalid-option'],
  [['--pool', 'worker'], 'invalid-option'],
  [['--pool', 'other', '--prepare', 'far'], 'pool-not-found'],
  [['--prepare', 'far'], 'is a node already'],
])('create join-command %j is refused', async (flags, cause) => {
  await expect(user.run(['create', 'join-command', '--name', 'wide', ...flags])).rejects.toThrow(cause);
});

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

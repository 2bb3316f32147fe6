import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { readKeyPair } from '../../src/assets/pki.ts';
import { issue } from '../../src/assets/x509.ts';
import { killMachine } from '../support/host.ts';
import { startLab } from '../support/lab.ts';
import { newUser } from '../support/user.ts';

const slowly = { timeout: 180_000, interval: 1500 };
const manifests = '/etc/kubernetes/manifests';
const blockPeers = `nft 'add table inet fault; add chain inet fault in { type filter hook input priority 0; }; add rule inet fault in tcp dport 2380 drop'`;

const report = (what, since) => console.log(`${what}: ${((performance.now() - since) / 1000).toFixed(0)} s`);

async function doctor(user, name) {
  const { code, stdout } = await user.attempt(['doctor', '--name', name, '-o', 'json']);
  return { code, findings: JSON.parse(stdout).findings };
}

const healthy = (user, name) => expect.poll(() => doctor(user, name), slowly).toEqual({ code: 0, findings: [] });

/** Until it is the one finding. */
async function named(user, name, title, finding) {
  const start = performance.now();
  await expect.poll(() => doctor(user, name), slowly).toMatchObject({ code: 7, findings: [finding] });
  report(`doctor, ${title}`, start);
}

/** `meanwhile` may break the cluster as it comes up. */
async function failedCreate(user, title, config, meanwhile) {
  const start = performance.now();
  const creating = user.start(['create', 'cluster', '-f', user.writeConfig(config), '--progress', 'json']);
  await meanwhile?.((step) =>
    expect
      .poll(() => creating.result.stderr, { ...slowly, interval: 20 })
      .toContain(`"step-finished","step":"${step}"`),
  );
  const { code, stderr } = await creating.ended;
  report(`create, ${title}`, start);
  const error = JSON.parse(stderr.trim().split('\n').at(-1));
  return { ...error, exitCode: code };
}

describe('a running cluster', () => {
  const user = newUser();
  let cluster;
  const on = (node, script) => () => cluster.shell(node, script);
  // The kubelet would give the old pod half a minute to end.
  const editPod = (name, change) =>
    `old=$(pgrep -f '^${name} ' || true); sed '${change}' ${manifests}/${name}.yaml >/tmp/pod; mv /tmp/pod ${manifests}/${name}.yaml; sleep 2; kill -9 $old 2>/dev/null || true`;

  beforeAll(async () => {
    cluster = await user.create({ name: 'ill', controlPlane: { count: 3 }, pools: [{ name: 'worker' }] });
  });
  afterAll(() => user.run(['delete', 'cluster', '--name', 'ill']));

  async function expireCertificate() {
    const ca = readKeyPair(readFileSync(join(cluster.dir, 'assets/pki/ca.pem'), 'utf8'), 'ca');
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 366 * 86_400_000 });
    const request = {
      commonName: 'kube-apiserver',
      usages: ['server'],
      names: ['10.213.0.2', '10.213.0.11', '127.0.0.1', '10.96.0.1'],
    };
    const { certPem, keyPem } = await issue(request, ca).finally(() => vi.useRealTimers());
    const install = 'cd /etc/kubernetes/pki; cat >pair; cp pair apiserver.key; sed /END/q pair >apiserver.crt; rm pair';
    await user.run(['shell', '--name', 'ill', 'control-plane2', '--', 'sh', '-ec', install], {
      input: certPem + keyPem,
    });
  }

  const faults = [
    {
      title: 'a bad kubelet flag',
      make: on(
        'worker',
        'echo KUBELET_KUBEADM_ARGS=--no-such=1 >/var/lib/kubelet/kubeadm-flags.env; systemctl restart kubelet',
      ),
      finding: { code: 'bad-flag', machines: ['ill-worker'], cause: expect.stringMatching(/^kubelet .* --no-such/) },
      mend: on('worker', 'rm /var/lib/kubelet/kubeadm-flags.env; systemctl restart kubelet'),
    },
    {
      title: 'containerd stopped',
      make: on('worker', 'systemctl stop containerd'),
      finding: { code: 'runtime-stopped', machines: ['ill-worker'] },
      mend: on('worker', 'systemctl start containerd'),
    },
    {
      title: 'a dead balancer',
      make: on('external-load-balancer', 'systemctl stop haproxy'),
      finding: { code: 'balancer-down', machines: ['ill-external-load-balancer'] },
      mend: on('external-load-balancer', 'systemctl restart haproxy'),
    },
    {
      title: 'a full disk',
      make: on('worker', 'mount -t tmpfs -o size=1m small /var/log/pods; ! cat /dev/zero >/var/log/pods/filler'),
      finding: { code: 'disk-full', machines: ['ill-worker'], cause: expect.stringContaining('/var/log/pods') },
      mend: on('worker', 'umount -l /var/log/pods'),
    },
    {
      title: 'no CNI',
      make: on('worker', 'rm /etc/cni/net.d/*'),
      finding: { code: 'no-cni', machines: ['ill-worker'] },
      mend: on('worker', 'systemctl restart containerd kubelet'),
    },
    {
      title: 'an expired certificate',
      make: expireCertificate,
      finding: {
        code: 'certificate-expired',
        machines: ['ill-control-plane2'],
        cause: expect.stringContaining('apiserver.crt'),
      },
      // As the finding says.
      mend: ({ fix }) => user.run(/"slipway (.*)"/.exec(fix)[1].split(' ')),
    },
    {
      title: 'a missing image',
      make: on('control-plane3', editPod('kube-scheduler', 's#image: .*#&-missing#')),
      finding: { code: 'image-missing', machines: ['ill-control-plane3'], cause: expect.stringContaining('-missing') },
      mend: on('control-plane3', editPod('kube-scheduler', 's#-missing##')),
    },
    {
      title: "etcd's peer port blocked",
      make: on('control-plane3', blockPeers),
      finding: { code: 'etcd-peer-blocked', machines: ['ill-control-plane3'] },
      mend: on('control-plane3', 'nft delete table inet fault'),
    },
    {
      title: 'a bad API server flag',
      make: on('control-plane2', editPod('kube-apiserver', 's/- kube-apiserver$/&\\n    - --no-such=1/')),
      finding: {
        code: 'bad-flag',
        machines: ['ill-control-plane2'],
        cause: expect.stringMatching(/^kube-apiserver .* --no-such/),
      },
      mend: on('control-plane2', editPod('kube-apiserver', '/--no-such/d')),
    },
    {
      title: 'a machine that is down',
      make: () => killMachine(cluster, 'ill-worker'),
      finding: { code: 'machine-down', machines: ['ill-worker'] },
      mend: () => user.run(['create', 'cluster', '--name', 'ill']),
    },
  ];

  test('gives no finding when it has just been created', async () => {
    expect(await doctor(user, 'ill')).toEqual({ code: 0, findings: [] });
  });

  test.each(faults)(
    'with $title gives that finding, and none once it is mended',
    async ({ title, make, finding, mend }) => {
      await make();
      let found;
      try {
        await named(user, 'ill', title, finding);
        await user.run(['gather', '--name', 'ill']);
        const { code, stdout } = await user.attempt(['analyze', '--name', 'ill', '-o', 'json']);
        [found] = JSON.parse(stdout).findings;
        expect([code, found]).toMatchObject([7, finding]);
        expect(found.evidence).not.toEqual([]);
      } finally {
        await mend(found);
      }
      await healthy(user, 'ill');
    },
  );
});

describe('a create gives up', () => {
  const user = newUser();
  const cri = (setting) => ({ containerdPatches: [`[plugins."io.containerd.grpc.v1.cri"]\n${setting}\n`] });
  const blockAll = async (finished) => {
    // One member that can be dialled is enough for all three to talk.
    const nodes = ['', '2', '3'].map((number) => `doomed-control-plane${number}`);
    for (const node of nodes) await finished(`machine/${node}`);
    await Promise.all(nodes.map((node) => user.run(['shell', '--name', 'doomed', node, '--', 'sh', '-c', blockPeers])));
  };

  test.each([
    ['a bad API server flag', { flags: { apiServer: { 'no-such': 1 } } }, 5, 'bad-flag'],
    ['a bad kubelet flag', { flags: { kubelet: { 'max-pods': 'many' } } }, 5, 'bad-flag'],
    ['a missing image', cri('sandbox_image = "localhost/none:1"'), 5, 'image-missing'],
    ['a crash', { flags: { apiServer: { 'audit-policy-file': '/no/such/file' } } }, 5, 'component-crashing'],
    ['no CNI', cri('cni.conf_template = ""'), 7, 'no-cni'],
    ["etcd's peer port blocked", { controlPlane: { count: 3 } }, 5, 'etcd-peer-blocked', blockAll],
  ])('on %s', async (title, config, exitCode, code, meanwhile) => {
    try {
      const error = await failedCreate(user, title, { name: 'doomed', ...config }, meanwhile);
      expect([error.exitCode, error.findings[0]?.code], JSON.stringify(error)).toEqual([exitCode, code]);
      expect(error.code).not.toBe('timed-out');
      expect(existsSync(error.logBundle)).toBe(true);
      expect((await user.attempt(['analyze', error.logBundle])).stdout).toMatch(`finding 1 [${code}]`);
    } finally {
      await user.run(['delete', 'cluster', '--name', 'doomed']);
    }
  });
});

describe('over SSH', async () => {
  const lab = await startLab();
  afterAll(() => lab.stop());
  const user = newUser({ host: lab.operator, provider: 'ssh' });
  const config = (apiServer) => ({
    name: 'far',
    provider: 'ssh',
    controlPlane: { hosts: [{ ssh: 'one' }] },
    networking: { apiServer },
  });
  const keys = '/home/tester/.ssh/authorized_keys';
  let host;

  beforeAll(async () => {
    host = await lab.add('one');
  });

  test('a create with a wrong key is refused with that finding', async () => {
    await host.sh(`mv ${keys} /root/keys`);
    const error = await failedCreate(user, 'a wrong SSH key', config({})).finally(() =>
      host.sh(`mv /root/keys ${keys}`),
    );
    expect(error).toMatchObject({ exitCode: 4, findings: [{ code: 'ssh-key-rejected' }] });
  });

  test("a create gives up on the user's dead balancer", async () => {
    const error = await failedCreate(
      user,
      "the user's dead balancer",
      config({ endpoint: `${lab.operator.address}:6443` }),
    );
    await user.run(['delete', 'cluster', '--name', 'far', '--yes']);
    expect(error).toMatchObject({ exitCode: 5, findings: [{ code: 'balancer-down' }] });
  });

  test('doctor names a virtual address that nobody holds, and a key that has stopped working', async () => {
    await user.run(['create', 'cluster', '-f', user.writeConfig(config({ virtualAddress: '192.0.2.200' }))]);
    try {
      expect(await doctor(user, 'far')).toEqual({ code: 0, findings: [] });
      await host.sh('systemctl stop slipway-keepalived');
      await named(user, 'far', 'no virtual address', {
        code: 'balancer-down',
        cause: expect.stringContaining('holds'),
      });
      await host.sh('systemctl start slipway-keepalived');
      await healthy(user, 'far');

      await user.onHost(['ssh-keygen', '-q', '-N', '', '-t', 'ed25519', '-f', 'spare']);
      await host.sh(`cp ${keys} /root/keys; cat >${keys}`, { input: await user.onHost(['cat', 'spare.pub']) });
      await named(user, 'far', 'a wrong SSH key', { code: 'ssh-key-rejected' });
      const withKeys = ['gather', 'bootstrap', '--name', 'far', '--key', '/root/.ssh/id_ed25519', '--key', 'spare'];
      expect((await user.json(withKeys)).findings).toEqual([]);
    } finally {
      await host.sh(`cat /root/keys >>${keys} || true`);
      await user.run(['delete', 'cluster', '--name', 'far', '--yes']);
    }
  });
});

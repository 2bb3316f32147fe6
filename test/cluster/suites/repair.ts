import { expect, test } from 'vitest';
import { killMachine } from '../../support/host.ts';
import { patiently } from '../../support/user.ts';

/** For an embedded cluster with a worker. */
export function repairSuite(user, getCluster) {
  async function doctor(...flags) {
    const { code, stdout } = await user.attempt(['doctor', '--name', getCluster().name, '-o', 'json', ...flags]);
    return { code, ...JSON.parse(stdout) };
  }
  const codes = async () => (await doctor()).findings.map(({ code }) => code);
  async function repaired(...wanted) {
    await expect.poll(codes, patiently).toEqual(expect.arrayContaining(wanted));
    const result = await doctor('--fix');
    expect(result).toMatchObject({ code: 0, findings: [] });
    expect(result.repairs.filter(({ error }) => error)).toEqual([]);
    expect(result.repairs.map(({ code }) => code)).toEqual(expect.arrayContaining(wanted));
  }

  test('doctor --fix starts a disabled service, and brings back an add-on', async () => {
    await getCluster().shell('worker', 'systemctl disable --now containerd');
    await getCluster().kubectl(['delete', '-n', 'kube-system', 'deployment/coredns', 'service/kube-dns']);
    await repaired('runtime-stopped', 'addon-missing');
    expect(await getCluster().shell('worker', 'systemctl is-enabled containerd')).toBe('enabled\n');
    await getCluster().get('service', '-n', 'kube-system', 'kube-dns');
  });

  test('doctor --fix writes damaged configs again, and keeps the old ones', async () => {
    const cluster = getCluster();
    await cluster.shell('worker', 'echo "[no yaml" >/var/lib/kubelet/config.yaml; systemctl restart kubelet');
    await cluster.shell('control-plane', 'rm /etc/kubernetes/manifests/kube-scheduler.yaml');
    await repaired('component-crashing', 'component-not-running');
    expect(await cluster.shell('worker', 'cat /var/lib/slipway/before-repair/*/var/lib/kubelet/config.yaml')).toContain(
      '[no yaml',
    );
  });

  test('doctor --fix brings back lost images and a CNI config', async () => {
    const cluster = getCluster();
    await cluster.shell('worker', 'ctr -n k8s.io images rm $(ctr -n k8s.io images ls -q | grep kube-proxy)');
    const proxy = [
      '-n',
      'kube-system',
      '-l',
      'k8s-app=kube-proxy',
      `--field-selector=spec.nodeName=${cluster.name}-worker`,
    ];
    await cluster.kubectl(['delete', 'pod', ...proxy]);
    await cluster.shell('control-plane', 'rm /etc/cni/net.d/*');
    await repaired('image-missing', 'no-cni');
  });

  test('doctor --fix starts a machine', async () => {
    await killMachine(getCluster(), `${getCluster().name}-worker`);
    await repaired('machine-down');
  });

  test('doctor --fix leaves a full disk, and says so', async () => {
    const cluster = getCluster();
    await cluster.shell(
      'worker',
      'mount -t tmpfs -o size=1m small /var/log/pods; ! cat /dev/zero >/var/log/pods/filler',
    );
    try {
      expect(await doctor('--fix')).toMatchObject({ code: 7, repairs: [], findings: [{ code: 'disk-full' }] });
    } finally {
      await cluster.shell('worker', 'umount -l /var/log/pods');
    }
  });
}

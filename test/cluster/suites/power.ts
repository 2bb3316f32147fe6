import { describe, expect, test } from 'vitest';
import { processesOf } from '../../support/host.ts';
import { busybox, patiently, service } from '../../support/user.ts';

const keeper = `trap 'echo asked >>/data/index.html; exit' TERM; echo started >>/data/index.html
  httpd -f -p 8080 -h /data & wait`;

function workload() {
  const labels = { app: 'keeper' };
  const container = {
    name: 'main',
    image: busybox,
    command: ['sh', '-c', keeper],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  const spec = {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
  };
  return [{ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'keeper' }, spec }, service('keeper')];
}

/** A local cluster with a workload and data is stopped and started, and on `embedded` also killed. */
export function powerSuite(cluster, user) {
  const slipway = (...args) => user.json([...args, '--name', cluster().name]);
  const page = () => cluster().inPod('keeper-0', 'wget -T 2 -qO- http://keeper');

  /** With no wait before it: `start` has promised that the control plane and the statuses are alive. */
  async function expectAliveSince(moment, written) {
    const { items } = await cluster().get('leases', '--namespace=kube-system');
    const leases = items.filter(({ metadata }) => metadata.name.startsWith('kube-'));
    expect(leases.map(({ spec }) => Date.parse(spec.acquireTime) > moment)).toEqual([true, true]);
    const [{ state }] = (await cluster().get('pod/keeper-0')).status.containerStatuses;
    expect(Date.parse(state.running?.startedAt) < moment - 1000).toBe(false);
    expect((await cluster().get('configmap', written)).kind).toBe('ConfigMap');
  }

  describe('stop and start', () => {
    test('keep the address, the objects and the volumes, and let a workload end in good order', async () => {
      await cluster().apply(...workload());
      await expect.poll(page, patiently).toBe('started\n');
      await cluster().kubectl(['create', 'configmap', 'before-stop']);

      const { stopped } = await slipway('stop');
      const moment = Date.now();
      expect(stopped).toContain(`${cluster().name}-control-plane`);
      expect((await slipway('stop')).stopped).toEqual([]);
      expect(JSON.parse((await user.attempt(['status', '--name', cluster().name, '-o', 'json'])).stdout).state).toBe(
        'stopped',
      );
      expect((await user.attempt(['shell', '--name', cluster().name, 'control-plane'])).stderr).toContain(
        'slipway start',
      );
      if (user.provider === 'embedded') expect(processesOf(cluster())).toEqual([]);

      const { server, started } = await slipway('start', '--timeout=90s');
      expect([server, started.sort()]).toEqual([cluster().server, stopped]);
      await expectAliveSince(moment, 'before-stop');
      await expect.poll(page, patiently).toBe('started\nasked\nstarted\n');
      expect((await slipway('start')).started).toEqual([]);
    });

    test.runIf(user.provider === 'embedded')('start also follows the death of all its processes at once', async () => {
      await cluster().kubectl(['create', 'configmap', 'before-kill']);
      const pids = processesOf(cluster()).map(({ pid }) => String(pid));
      // Some end with others before their turn.
      await user.attemptOnHost(['sh', '-c', 'kill -9 "$@"', 'sh', ...pids]);
      await expect.poll(() => processesOf(cluster()), patiently).toEqual([]);
      const moment = Date.now();

      expect((await slipway('start', '--timeout=90s')).server).toBe(cluster().server);
      await expectAliveSince(moment, 'before-kill');
      await expect.poll(page, patiently).toBe('started\nasked\nstarted\nstarted\n');
    });

    test('leave a healthy cluster, whose controllers act', async () => {
      await cluster().kubectl([
        'delete',
        'statefulset/keeper',
        'service/keeper',
        '--cascade=foreground',
        '--timeout=60s',
      ]);
      await cluster().kubectl(['delete', 'pvc/data-keeper-0', '--wait=false']);
      const status = async () =>
        JSON.parse((await user.attempt(['status', '--name', cluster().name, '-o', 'json'])).stdout).faults;
      await expect.poll(status, patiently).toEqual([]);
    });
  });
}

import { beforeAll, describe, expect, test } from 'vitest';
import { patiently, serve } from '../../support/user.ts';

/** The lab's machines share a kernel that has no config to read, and may have swap. */
const inTheLab = ['--ignore-preflight-errors', 'SystemVerification,Swap'];

/** Runs the words of `create join-command` on a machine that it has prepared. */
export function joinFrom(machine, command, programs = '/opt/slipway/bin') {
  return machine.run([...command, ...inTheLab], { env: { PATH: `${programs}:/usr/sbin:/usr/bin` } });
}

/**
 * Adds a node named `joiner`, on the second subnet, to a cluster on the lab's machines, and takes it away again.
 * `peer` is a node on the first subnet. `pool` names a pool, which has `labels`.
 */
export function joinSuite({ lab, user, cluster, peer, pool, labels = {} }) {
  describe('a stock kubeadm join', () => {
    const page = (name) => serve(`${name} $(seq 20000)`).replace('httpd', 'httpd -v');
    let machine;
    let bare;

    beforeAll(async () => {
      machine = await lab.add('joiner', { subnet: 2 });
      bare = await machine.fingerprint();
      const flags = ['--name', cluster().name, '--prepare', 'joiner', '--pool', pool, '--ttl', '10m'];
      await joinFrom(machine, (await user.run(['create', 'join-command', ...flags])).trim().split(' '));
      await cluster().kubectl(['wait', 'node/joiner', '--for=create']);
      await cluster().kubectl(['wait', 'node/joiner', '--for=condition=Ready', '--timeout=120s']);
      await Promise.all([
        cluster().startPod('on-joiner', page('joiner'), { nodeName: 'joiner' }),
        cluster().startPod('on-peer', page('peer'), { nodeName: peer }),
      ]);
    });

    test("adds a node whose pods and the others' reach one another, under their own addresses", async () => {
      const [joined, other] = await Promise.all(['on-joiner', 'on-peer'].map((name) => cluster().get('pod', name)));
      for (const [from, to] of [
        [joined, other],
        [other, joined],
      ]) {
        for (const [index, { ip }] of to.status.podIPs.entries()) {
          const fetch = `timeout 5 wget -qO- http://${ip.includes(':') ? `[${ip}]` : ip}:8080`;
          await expect.poll(() => cluster().inPod(from.metadata.name, fetch), patiently).toMatch(/ 20000\n$/);
          const logs = () => cluster().kubectl(['logs', to.metadata.name]);
          await expect.poll(logs, patiently).toContain(from.status.podIPs[index].ip);
        }
      }
      expect(await machine.sh(`curl -sSm 5 http://${other.status.podIP}:8080`)).toMatch(/^peer /);
      expect(await cluster().inPod('on-joiner', 'cat /sys/class/net/eth0/mtu')).toBe('1450\n');
    });

    test("its pods find Services by name, and it gets its pool's labels", async () => {
      const lookup = () =>
        cluster().inPod('on-joiner', 'timeout 3 nslookup -type=a kubernetes.default.svc.cluster.local');
      await expect.poll(lookup, patiently).toContain('Name:');
      expect((await cluster().get('node/joiner')).metadata.labels).toMatchObject({ 'slipway/pool': pool, ...labels });
    });

    test('the node is not prepared a second time', async () => {
      const { code, stderr } = await user.attempt([
        'create',
        'join-command',
        '--name',
        cluster().name,
        '--prepare',
        'joiner',
      ]);
      expect(code).toBe(4);
      expect(stderr).toContain('is a node already');
    });

    test('its machine can be put back as it was', async () => {
      await machine.sh('sh /opt/slipway/scripts/host-state.sh restore');
      await cluster().kubectl(['delete', 'node/joiner', 'pod/on-joiner', 'pod/on-peer', '--force']);
      await expect.poll(() => machine.fingerprint(), { timeout: 15_000 }).toEqual(bare);
    });
  });
}

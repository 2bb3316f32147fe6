import { existsSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { startLab } from '../support/lab.ts';
import { patiently } from '../support/user.ts';

const lab = await startLab();
afterAll(async () => {
  await lab.stop();
  expect(existsSync(lab.shared)).toBe(false);
});

describe.each([12, 13])('Debian %i', (debian) => {
  test('is bare, and its fingerprint changes with what an installer leaves but not with a login', async () => {
    const machine = await lab.add(`bare${debian}`, { debian });
    expect(await machine.sh('ls /opt; which containerd runc iptables nft node kubelet || true')).toBe('');
    const before = await machine.fingerprint();
    expect(await lab.operator.run(['ssh', machine.name, 'sudo', 'id', '-u'])).toBe('0\n');
    await expect.poll(() => machine.fingerprint(), { timeout: 15_000 }).toEqual(before);
    await machine.sh(
      'echo >>/usr/bin/zcat; mkdir /var/lib/left; ip route add unreachable 10.1.0.0/16; systemd-run -u left sleep 99',
    );
    const changes = (await machine.fingerprint()).filter((line) => !before.includes(line)).join('\n');
    for (const trace of ['/usr/bin/zcat', '/var/lib/left', '10.1.0.0/16', 'process sleep', 'cgroup system.slice/left'])
      expect(changes).toContain(trace);
  });

  test('runs user data with cloud-init, and ends at poweroff', async () => {
    const cloudInit = '#cloud-config\nusers: [{ name: core }]\nruncmd: [id core >/root/ran, systemctl poweroff]\n';
    const machine = await lab.add(`cloud${debian}`, { debian, cloudInit });
    await expect.poll(machine.isRunning, patiently).toBe(false);
    await machine.reboot();
    expect(await machine.sh('cat /root/ran')).toContain('(core)');
  });
});

test("the router forwards only the machines' own addresses", async () => {
  const [near, far] = await Promise.all([lab.add('near'), lab.add('far', { subnet: 2 })]);
  const pings = () => far.sh("awk '/^Icmp: [0-9]/ { print $2 }' /proc/net/snmp");
  await near.sh(`ip address add 10.244.0.2/32 dev eth0; ! ping -c1 -W1 -I 10.244.0.2 ${far.address}`);
  expect(await pings()).toBe('0\n');
  await near.sh(`ping -c1 ${far.address}`);
  expect(await pings()).toBe('1\n');
});

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { patiently } from '../support/user.ts';
import { bareHosts } from './suites/hosts.ts';

const { user, one, two, three, hidden, far, gate, expectBare } = await bareHosts();

describe('refusals', () => {
  /** Gives each problem as `path code`, and its message. */
  async function problemsOf(config) {
    const file = user.writeConfig({ name: 'refused', provider: 'ssh', ...config });
    const { code, stderr } = await user.attempt(['create', 'cluster', '-f', file, '--progress', 'json']);
    expect(code, stderr).toBe(4);
    const { problems } = JSON.parse(stderr.trim().split('\n').at(-1));
    return Object.fromEntries(problems.map(({ path, code, message }) => [`${path} ${code}`, message]));
  }

  test('every problem of every host is told at once', async () => {
    await three.sh('mkdir -p /var/lib/etcd/member; systemd-run --unit squatter systemd-socket-activate -l 10250 true');
    await far.sh('mv /etc/sudoers.d/tester /root');
    await expect.poll(() => three.sh('ss -ltn'), patiently).toContain(':10250');
    const problems = await problemsOf({
      controlPlane: { hosts: ['one', 'root@far', 'three'] },
      pools: [{ name: 'worker', hosts: [one.address, far.address, `${two.address}:2222`, `nobody@${gate.address}`] }],
      networking: { apiServer: { virtualAddress: hidden.address } },
    });
    await three.sh('systemctl stop squatter; rm -r /var/lib/etcd');
    await far.sh('mv /root/tester /etc/sudoers.d');
    expect(problems).toEqual({
      'controlPlane.hosts[1] virtual-address-off-link': expect.stringContaining('198.51.100.0/24'),
      'controlPlane.hosts[2] host-leftovers': expect.stringContaining('/var/lib/etcd/member'),
      'controlPlane.hosts[2] host-port-in-use': expect.stringContaining('10250/tcp'),
      'pools[0].hosts[0] duplicate-host': expect.stringContaining('same machine as one'),
      'pools[0].hosts[1] ssh-no-sudo': expect.stringContaining('password is required'),
      'pools[0].hosts[2] ssh-unreachable': expect.stringContaining('Connection refused'),
      'pools[0].hosts[3] ssh-key-rejected': expect.stringContaining('Permission denied'),
      'networking.apiServer.virtualAddress virtual-address-in-use': expect.stringContaining(hidden.address),
    });
  });

  test('a wrong key is named as such', async () => {
    const identityFile = join(user.folder, 'wrong key');
    await user.onHost(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', identityFile]);
    expect(await problemsOf({ provider: { ssh: { identityFile } }, controlPlane: { hosts: ['one'] } })).toEqual({
      'controlPlane.hosts[0] ssh-key-rejected': expect.stringContaining('ssh-add'),
    });
  });

  test("an unknown or changed host key is refused, a jump host's too, whatever the user's config says", async () => {
    const knownHostsFile = join(user.folder, 'known hosts');
    const known = `${two.address} ${await one.sh('cat /etc/ssh/ssh_host_ed25519_key.pub')}`;
    writeFileSync(knownHostsFile, known);
    const problems = await problemsOf({
      provider: { ssh: { knownHostsFile } },
      controlPlane: { hosts: ['one'] },
      pools: [{ name: 'worker', hosts: ['two', 'hidden'] }],
    });
    expect(problems).toEqual({
      'controlPlane.hosts[0] ssh-host-key': expect.stringContaining(`${one.address} is not known`),
      'pools[0].hosts[0] ssh-host-key': expect.stringMatching(/has changed.*SHA256:.*ssh-keygen -R/),
      'pools[0].hosts[1] ssh-host-key': expect.stringContaining(`${gate.address} is not known`),
    });
    expect(readFileSync(knownHostsFile, 'utf8')).toBe(known);
  });

  test('they leave no trace', async () => {
    expect((await user.json(['get', 'clusters'])).clusters).toEqual([]);
    await expectBare();
  });
});

import { afterAll, beforeAll, expect } from 'vitest';
import { startLab } from '../../support/lab.ts';
import { newUser } from '../../support/user.ts';

/** Five bare hosts: `far` is on another subnet, and `hidden` admits only what comes through `gate`. */
export async function bareHosts() {
  const lab = await startLab();
  afterAll(lab.stop);
  const user = newUser({ host: lab.operator });
  const [one, two, three, hidden, far, gate] = await Promise.all([
    ...['one', 'two', 'three', 'hidden'].map((name) => lab.add(name)),
    lab.add('far', { subnet: 2 }),
    lab.add('gate'),
  ]);
  const hosts = [one, two, three, hidden, far];
  const fingerprints = () => Promise.all(hosts.map((host) => host.fingerprint()));
  let bare;

  beforeAll(async () => {
    await hidden.sh(`echo 'AllowUsers tester@${gate.address}' >>/etc/ssh/sshd_config; systemctl restart ssh`);
    // That cipher is the cheapest, and some gigabytes are sent.
    const input = 'Host hidden\nProxyJump gate\nHost *\nStrictHostKeyChecking no\nCiphers aes128-gcm@openssh.com\n';
    await lab.operator.sh('cat >>/root/.ssh/config', { input });
    bare = await fingerprints();
  });

  async function expectBare() {
    const only = (sign, lines, others) => lines.filter((line) => !others.has(line)).map((line) => `${sign} ${line}`);
    const changes = async () =>
      (await fingerprints()).flatMap((now, index) => [
        ...only(`${hosts[index].name} +`, now, new Set(bare[index])),
        ...only(`${hosts[index].name} -`, bare[index], new Set(now)),
      ]);
    await expect.poll(changes, { timeout: 30_000 }).toEqual([]);
  }

  return { lab, user, hosts, one, two, three, hidden, far, gate, expectBare };
}

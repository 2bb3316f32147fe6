import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startLab } from '../support/lab.ts';
import { idle, newUser, patiently, serve, service } from '../support/user.ts';
import { joinSuite } from './suites/join.ts';

const lab = await startLab();
afterAll(lab.stop);
const user = newUser({ host: lab.operator });
const [one, two, three, hidden, far, gate] = await Promise.all([
  ...['one', 'two', 'three', 'hidden'].map((name) => lab.add(name)),
  lab.add('far', { subnet: 2 }),
  lab.add('gate'),
]);
const hosts = [one, two, three, hidden, far];
const virtualAddress = '192.0.2.200';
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

describe('three control planes and two workers, from a bundle', () => {
  const config = {
    name: 'site',
    provider: 'ssh',
    controlPlane: { hosts: ['one', `root@${two.address}`, 'three'] },
    pools: [{ name: 'worker', hosts: ['hidden', { ssh: 'far', name: 'far' }] }],
    networking: { apiServer: { virtualAddress } },
  };
  const bundle = join(user.folder, 'bundle.tar');
  const create = ['create', 'cluster', '-f', user.writeConfig(config)];
  let cluster;

  beforeAll(async () => {
    await user.run(['create', 'bundle', '-f', user.writeConfig(config), '--output-file', bundle]);
    // The lab has no way out, so nothing need be told to stay offline.
    Object.assign(user.env, { SLIPWAY_BUNDLE: bundle, SLIPWAY_CACHE: join(user.folder, 'cache'), SLIPWAY_OFFLINE: '' });
    cluster = user.cluster(await user.json(create));
  });

  test("the nodes have their hosts' addresses, and check passes", async () => {
    const { items } = await cluster.get('nodes');
    expect(
      Object.fromEntries(items.map(({ metadata, status }) => [metadata.name, status.addresses[0].address])),
    ).toEqual({
      'site-control-plane': one.address,
      'site-control-plane2': two.address,
      'site-control-plane3': three.address,
      'site-worker': hidden.address,
      far: far.address,
    });
    expect(cluster.server).toBe(`https://${virtualAddress}:6443`);
    expect(await user.json(['check', '--name', 'site'])).toMatchObject({ passed: true });
  });

  test('a second run changes nothing on any host', async () => {
    const processes = 'pgrep -l "^(kube|etcd|keepalived|containerd$)"';
    const before = await Promise.all(hosts.map((host) => host.sh(`touch /run/mark; ${processes}`)));
    await user.run(create);
    const changed = 'find /etc /opt /usr -xdev -cnewer /run/mark';
    expect(await Promise.all(hosts.map((host) => host.sh(`${changed}; ${processes}`)))).toEqual(before);
  });

  test("a page larger than a packet is fetched across subnets, and the server sees the client's own address", async () => {
    await cluster.apply(service('web'));
    await Promise.all([
      cluster.startPod('web', serve('$(seq 20000)').replace('httpd', 'httpd -v'), { nodeName: 'far' }),
      cluster.startPod('client', idle, { nodeName: 'site-worker' }),
    ]);
    await expect.poll(() => cluster.inPod('client', 'timeout 5 wget -qO- http://web'), patiently).toMatch(/ 20000\n$/);
    const log = await user.run(['kubectl', '--name', 'site', 'logs', 'web']);
    expect(log).toContain((await cluster.get('pod/client')).status.podIP);
  });

  test('shell runs a command as root, word for word, and leaves no ssh behind', async () => {
    const words = ['two words', "it's", '$HOME\n!'];
    const script = 'id -u; uname -n; cat; printf "<%s>" "$@"; exit 9';
    const command = ['shell', '--name', 'site', 'worker', '--', 'sh', '-c', script, 'sh', ...words];
    expect(await user.attempt(command, { input: 'in\n' })).toMatchObject({
      code: 9,
      stdout: `0\nhidden\nin\n<${words.join('><')}>`,
    });
    await expect.poll(() => lab.operator.sh('pgrep -ax ssh || find /tmp -name "slipway-ssh-*"'), patiently).toBe('');
  });

  test("host keys are pinned, so the user's known hosts no longer decide", async () => {
    const pins = join(cluster.dir, 'provider/known-hosts');
    expect(readdirSync(pins)).toHaveLength(5);
    const pin = readFileSync(join(pins, 'far'));
    writeFileSync(join(pins, 'far'), readFileSync(join(pins, 'site-worker')));
    const { code, stderr } = await user.attempt(['shell', '--name', 'site', 'far', '--', 'true']);
    writeFileSync(join(pins, 'far'), pin);
    expect(code).toBe(4);
    expect(stderr).toMatch(/ssh-host-key.*has changed.*remove .*known-hosts\/far/s);
  });

  test('another cluster cannot take a host', async () => {
    const other = user.writeConfig({ name: 'other', provider: 'ssh', controlPlane: { hosts: ['far'] } });
    const { code, stderr } = await user.attempt(['create', 'cluster', '-f', other]);
    expect(code).toBe(4);
    expect(stderr).toContain('belongs to the cluster site');
  });

  joinSuite({ lab, user, cluster: () => cluster, peer: 'site-worker', pool: 'worker' });

  test('kubectl outlives the cache', async () => {
    await user.onHost(['rm', '-rf', user.env.SLIPWAY_CACHE, bundle]);
    delete user.env.SLIPWAY_BUNDLE;
    expect(await user.run(['kubectl', '--name', 'site', 'get', '--raw', '/readyz'])).toBe('ok');
  });

  let holder;

  test('with the holder of the virtual address killed, the API still takes writes', async () => {
    const addresses = await Promise.all(hosts.map((host) => host.sh('ip address')));
    const holders = hosts.filter((_, index) => addresses[index].includes(`${virtualAddress}/`));
    expect(holders).toHaveLength(1);
    [holder] = holders;
    await holder.kill();
    let tries = 0;
    const write = () => cluster.kubectl(['create', 'configmap', `try-${tries++}`, '--request-timeout=3s']);
    await expect.poll(write, patiently).toContain('created');
  });

  test('delete names a host that is down, and run again leaves all hosts as they were', async () => {
    const remove = ['delete', 'cluster', '--name', 'site', '--yes'];
    const { code, stderr } = await user.attempt(remove);
    await holder.powerOn();
    expect(code).toBe(4);
    expect(stderr).toMatch(new RegExp(`Could not clear \\S+\\. .*${holder.address}.*--force`, 's'));
    await user.run(remove);
    expect(existsSync(cluster.dir)).toBe(false);
    await expectBare();
  });
});

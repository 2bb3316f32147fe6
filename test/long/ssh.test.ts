import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { bareHosts } from '../cluster/suites/hosts.ts';
import { joinSuite } from '../cluster/suites/join.ts';
import { idle, patiently, serve, service } from '../support/user.ts';

const { lab, user, hosts, one, two, three, hidden, far, expectBare } = await bareHosts();
const virtualAddress = '192.0.2.200';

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
    const pinOf = (node) =>
      join(
        pins,
        readdirSync(pins).find((file) => file.startsWith(`${node}_`)),
      );
    const pin = readFileSync(pinOf('far'));
    writeFileSync(pinOf('far'), readFileSync(pinOf('site-worker')));
    const { code, stderr } = await user.attempt(['shell', '--name', 'site', 'far', '--', 'true']);
    writeFileSync(pinOf('far'), pin);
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

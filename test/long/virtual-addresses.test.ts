import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startLab } from '../support/lab.ts';
import { newUser, patiently, serve, service } from '../support/user.ts';

const lab = await startLab();
afterAll(lab.stop);
const user = newUser({ host: lab.operator });
const hosts = await Promise.all(['one', 'two', 'three', 'four', 'five'].map((name) => lab.add(name)));
const [one, two, three, four, five] = hosts;
await lab.operator.sh('cat >>/root/.ssh/config', { input: 'Host *\nCiphers aes128-gcm@openssh.com\n' });

const [api, ingress] = ['192.0.2.200', '192.0.2.201'];
/** A second subnet on the same link, where an address can end as `ingress` does, and so get the same router id. */
const [twin, ofIpv6] = ['203.0.113.201', '2001:db8::201'];

async function onRunning(script) {
  const said = hosts.map(async (host) => ((await host.isRunning()) ? host.sh(script) : ''));
  return Promise.all(said);
}

async function holdersOf(address) {
  const found = await onRunning(`ip -oneline address show to ${address}`);
  return hosts.filter((_, index) => found[index].trim()).map(({ name }) => name);
}

const expectHolders = (address, ...names) => expect.poll(() => holdersOf(address), patiently).toEqual(names);

async function soleHolderOf(address) {
  await expect.poll(() => holdersOf(address), patiently).toHaveLength(1);
  const [name] = await holdersOf(address);
  return hosts.find((host) => host.name === name);
}

const warningsOf = async ({ name }) =>
  JSON.parse((await user.attempt(['status', '--name', name, '-o', 'json'])).stdout).warnings;
const fetchPage = async (address) =>
  user.onHost([
    'node',
    '-e',
    `fetch('http://${address}', { signal: AbortSignal.timeout(2000) }).then((r) => r.text()).then(console.log)`,
  ]);
const startController = (cluster, name, nodeName) =>
  cluster.startPod(name, serve(name), { nodeName, container: { ports: [{ containerPort: 8080, hostPort: 80 }] } });
const named = (...names) => names.map((name) => ({ ssh: name, name }));

afterEach(async ({ task }) => {
  if (task.result?.state !== 'fail') return;
  const journal = "journalctl --quiet --no-pager --lines 40 --unit slipway-keepalived --unit 'slipway-ingress-*'";
  console.log((await onRunning(`hostname; ip -brief address; ${journal}`)).join('\n'));
});

let site;

describe('three control planes', () => {
  const nodeOn = { one, two, three };
  const isApiUp = (host) => host.attempt(['/opt/slipway/scripts/api-ready.sh']).then(({ code }) => code === 0);

  beforeAll(async () => {
    site = await user.create({
      name: 'site',
      provider: 'ssh',
      controlPlane: { hosts: named(...Object.keys(nodeOn)) },
      networking: { apiServer: { virtualAddress: api }, ingress: { virtualAddresses: [ingress] } },
    });
  });

  test('one holds the ingress address from the start, and status warns that nothing answers there', async () => {
    await soleHolderOf(ingress);
    expect(await warningsOf(site)).toEqual([expect.stringContaining(`No ingress controller answers at ${ingress}`)]);
    expect(await user.attempt(['status', '--name', 'site'])).toMatchObject({ code: 0 });
  });

  test('the ingress address goes to where a controller answers, and on when that has gone', async () => {
    const idle = await soleHolderOf(ingress);
    const [first, second] = Object.keys(nodeOn).filter((name) => name !== idle.name);
    await startController(site, 'first', first);
    await expectHolders(ingress, first);
    expect(await fetchPage(ingress)).toContain('first');
    expect(await warningsOf(site)).toEqual([]);
    await startController(site, 'second', second);
    await site.kubectl(['delete', 'pod/first']);
    await expectHolders(ingress, second);
    expect(await fetchPage(ingress)).toContain('second');
    await site.kubectl(['delete', 'pod/second']);
    expect(await warningsOf(site)).toHaveLength(1);
  });

  test("a Service's external address serves as well", async () => {
    await site.apply(service('web', { externalIPs: [ingress] }));
    await site.startPod('web', serve('web'));
    await expect.poll(() => fetchPage(ingress), patiently).toContain('web');
    expect(await warningsOf(site)).toEqual([]);
  });

  const signal = (name) => `kill -${name} $(pidof kube-apiserver)`;
  test.each([
    {
      what: 'its API server is killed',
      // The kubelet would start another, which might answer before the address has moved.
      harm: (host) => host.sh(`systemctl stop kubelet; ${signal('KILL')}`),
      heal: (host) => host.sh('systemctl start kubelet'),
    },
    { what: 'its API server hangs', harm: (host) => host.sh(signal('STOP')), heal: (host) => host.sh(signal('CONT')) },
    { what: 'its machine is killed', harm: (host) => host.kill(), heal: (host) => host.powerOn() },
  ])('the API answers at its address again when the holder fails: $what', async ({ what, harm, heal }) => {
    const read = () => site.kubectl(['get', '--raw', '/api/v1/namespaces/default', '--request-timeout=1s']);
    for (let round = 0; round < Number(process.env.FAILOVERS ?? 1); round++) {
      const holder = await soleHolderOf(api);
      const began = performance.now();
      await harm(holder);
      await expect.poll(read, { ...patiently, interval: 50 }).toContain('"default"');
      console.log(`${what}: the API answered after ${((performance.now() - began) / 1000).toFixed(1)} s`);
      const heir = await soleHolderOf(api);
      expect(heir.name).not.toBe(holder.name);
      await heal(holder);
      await expect.poll(() => isApiUp(holder), { ...patiently, timeout: 120_000 }).toBe(true);
      await soleHolderOf(api);
    }
    await soleHolderOf(ingress);
  });
});

const ownApi = '192.0.2.210';
const config = (virtualAddresses, workers = []) => ({
  name: 'next',
  provider: 'ssh',
  controlPlane: { hosts: named('four') },
  pools: workers.length > 0 ? [{ name: 'worker', hosts: named(...workers) }] : [],
  networking: { ipFamily: 'dual', apiServer: { virtualAddress: ownApi }, ingress: { virtualAddresses } },
});
const apply = (...wanted) => ['apply', '--yes', '-f', user.writeConfig(config(...wanted))];

describe('a second cluster on the link', () => {
  let next;

  beforeAll(() =>
    four.sh(`ip address add 203.0.113.4/24 dev $(ip -oneline address show to ${four.address} | cut -d ' ' -f 2)`),
  );
  afterAll(async () => {
    for (const name of ['site', 'next']) await user.run(['delete', 'cluster', '--name', name, '--yes']);
  });

  test("cannot take the first one's address, or one of no link", async () => {
    const create = (address) => user.attempt(['create', 'cluster', '-f', user.writeConfig(config([address]))]);
    expect((await create(ingress)).stderr).toMatch(/virtualAddresses\[0\].*has the address 192.0.2.201 already/s);
    expect((await create('198.51.100.201')).stderr).toContain('on the link of no host');
  });

  test('keeps an address that has the same router id', async () => {
    next = await user.create(config([twin]));
    await expectHolders(twin, 'four');
    await soleHolderOf(ingress);
    await expect
      .poll(() => four.sh('/opt/slipway/bin/nft list table ip slipway-ingress-ipv4'), patiently)
      .toMatch(/packets [1-9]/);
  });

  test('has a node look for its controller, as the operator has no route there', async () => {
    expect(await warningsOf(next)).toEqual([expect.stringContaining(twin)]);
    await startController(next, 'old', 'four');
    expect(await warningsOf(next)).toEqual([]);
  });

  test('apply refuses an address that is taken', async () => {
    expect((await user.attempt(apply([ingress]))).stderr).toContain('virtual-address-in-use');
  });
});

describe('a cluster that changes', () => {
  const former = '192.0.2.211';
  let [next, bare] = [undefined, []];

  beforeAll(async () => {
    bare = await Promise.all([four.fingerprint(), five.fingerprint()]);
    next = await user.create(config([former]), ['--kubernetes', '1.33']);
  });

  test('apply changes the addresses, and a new worker stands for them', async () => {
    await expectHolders(former, 'four');
    await user.run(apply([ingress, ofIpv6], ['five']));
    await expectHolders(former);
    await startController(next, 'new', 'five');
    await expectHolders(ingress, 'five');
    await expectHolders(ofIpv6, 'five');
    expect(await fetchPage(`[${ofIpv6}]`)).toContain('new');
    await next.kubectl(['delete', 'pod/new']);
  });

  test('all outlast an upgrade', { timeout: 600_000 }, async () => {
    await user.run(['upgrade', '--name', 'next', '--to', '1.34']);
    await startController(next, 'upgraded', 'four');
    for (const address of [ownApi, ingress, ofIpv6]) await expectHolders(address, 'four');
    expect(await fetchPage(ingress)).toContain('upgraded');
    expect(await warningsOf(next)).toEqual([]);
  });

  test('apply takes one away, and delete leaves the hosts as they were', async () => {
    await user.run(apply([ingress], ['five']));
    await expectHolders(ofIpv6);
    await user.run(['delete', 'cluster', '--name', 'next', '--yes']);
    await expect.poll(() => Promise.all([four.fingerprint(), five.fingerprint()]), patiently).toEqual(bare);
  });
});

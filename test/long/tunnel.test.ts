// The agent's pod network on a real kernel, with network namespaces for nodes and pods, and no Kubernetes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { noRules, policyRules } from '../../src/agent/policy/rules.ts';
import { startTestHost } from '../support/test-host.ts';
import { checkout } from '../support/user.ts';

const host = await startTestHost({ engines: [] });
afterAll(host.stop);
// Not `ip netns exec`, which wants a sysfs of its own.
const on = (name) => ['nsenter', `--net=/run/netns/${name}`];
const sh = (script) => host.run(['sh', '-ec', `on() { nsenter --net=/run/netns/"$@"; }\n${script}`]);
const program = join(host.shared, 'connect.mjs');
const contents = `
  import { connect } from './any-links.ts';
  import { peerOf } from './peers.ts';
  const [nodes, ...rest] = process.argv.slice(2);
  await connect(JSON.parse(nodes).map(peerOf), ...rest);`;
buildSync({
  stdin: { contents, resolveDir: join(checkout, 'src/agent') },
  outfile: program,
  bundle: true,
  format: 'esm',
  platform: 'node',
});

/** Nodes 1 and 2 share the first link, and node 3 is behind the router. Each has one pod, at its range's .2. */
const linkOf = { 1: 1, 2: 1, 3: 2 };
const ipv4 = {
  pods: '10.244.0.0/16',
  node: (n) => `10.0.${linkOf[n]}.1${n}`,
  pod: (n, last) => `10.244.${n}.${last}`,
  prefix: 24,
  overhead: 50,
};
const ipv6 = {
  pods: 'fd44::/16',
  node: (n) => `fd00:${linkOf[n]}::1${n}`,
  pod: (n, last) => `fd44:${n}::${last || ''}`,
  prefix: 64,
  overhead: 70,
};

const layOut = `
  ip -all netns delete
  add() { ip netns add $1; on $1 sysctl -q net.ipv4.ip_forward=1 net.ipv4.conf.all.rp_filter=1 \
    net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.accept_dad=0; on $1 ip link set lo up; }
  wire() { on $1 ip link add $2 up type veth peer name eth0 netns $3; on $3 ip link set eth0 mtu 1460 up; }
  give() { for address in $3 $4; do on $1 ip address add $address dev $2; done; }
  leave() { for gateway in $2 $3; do on $1 ip route add default via $gateway; done; }
  add router
  for link in 1 2; do on router ip link add link$link up type bridge; give router link$link 10.0.$link.1/24 fd00:$link::1/64; done
  for n in 1 2 3; do
    link=$((n / 3 + 1)); add node$n; add pod$n
    wire router to$n node$n; on router ip link set to$n master link$link
    give node$n eth0 10.0.$link.1$n/24 fd00:$link::1$n/64; leave node$n 10.0.$link.1 fd00:$link::1
    wire node$n veth0 pod$n; give node$n veth0 10.244.$n.1/24 fd44:$n::1/64
    give pod$n eth0 10.244.$n.2/24 fd44:$n::2/64; leave pod$n 10.244.$n.1 fd44:$n::1
  done`;

describe.each([
  ['IPv4', [ipv4]],
  ['IPv6', [ipv6]],
  ['both families', [ipv4, ipv6]],
])('with %s', (_, families) => {
  const [carrier] = families;
  const nodeOf = (n, addresses = families.map((family) => family.node(n))) => ({
    metadata: { name: `node${n}` },
    spec: { podCIDRs: families.map(({ pod, prefix }) => `${pod(n, 0)}/${prefix}`) },
    status: { addresses: addresses.map((address) => ({ type: 'InternalIP', address })) },
  });
  const all = [1, 2, 3].map((n) => nodeOf(n));
  const podSubnet = families.map(({ pods }) => pods).join(',');
  const configs = (n) => join(host.shared, `cni${n}`);
  const connect = (n, nodes = all) =>
    host.run([...on(`node${n}`), 'node', program, JSON.stringify(nodes), `node${n}`, podSubnet, configs(n)]);
  const reaches = async (from, address) =>
    (await host.attempt([...on(from), 'ping', '-c1', '-W3', address])).code === 0;
  const routes = () => sh('on node1 ip route show table all proto 213');

  beforeAll(async () => {
    await sh(layOut);
    for (const n of [1, 2, 3]) await connect(n);
  });

  test('pods and nodes reach all pods, and pods reach what is outside', async () => {
    for (const { pod, node } of families) {
      for (const from of ['pod1', 'pod3', 'node1', 'node3'])
        for (const to of [1, 2, 3]) expect(await reaches(from, pod(to, 2)), `${from} to ${pod(to, 2)}`).toBe(true);
      expect(await reaches('pod1', node(3))).toBe(true);
    }
  });

  test('only the node behind the router is reached through the tunnel, and pods leave room for that', async () => {
    const tunnelled = (await routes()).split('\n').filter((line) => line.includes('slipway.vx'));
    expect(tunnelled.map((line) => line.split(' ')[0])).toEqual(all[2].spec.podCIDRs);
    const { plugins } = JSON.parse(readFileSync(join(configs(1), '10-slipway.conflist'), 'utf8'));
    expect(plugins.find(({ type }) => type === 'ptp').mtu).toBe(1460 - carrier.overhead);
  });

  test('only a node can send into the tunnel', async () => {
    const received = async () => {
      const [{ stats64 }] = JSON.parse(await sh('on node3 ip -json -statistics link show slipway.vx'));
      return stats64.rx.bytes;
    };
    // A VXLAN header for network 213, and a frame too large to be mistaken for the kernel's own chatter.
    const send = `const socket = dgram.createSocket(process.argv[1].includes(':') ? 'udp6' : 'udp4');
      const packet = Buffer.concat([Buffer.from('080000000000d500ffffffffffff020000000001', 'hex'), Buffer.alloc(1200)]);
      socket.send(packet, 4789, process.argv[1], () => setTimeout(() => socket.close(), 200));`;
    const arrivesFrom = async (from) => {
      const before = await received();
      await host.run([...on(from), 'node', '-e', send, carrier.node(3)]);
      return (await received()) - before >= 1000;
    };
    for (const from of ['node1', 'pod1', 'pod3', 'router'])
      expect(await arrivesFrom(from), from).toBe(from === 'node1');
  });

  test("a policy's rules tell pods apart behind the tunnel", async () => {
    const addressesOf = (n) => families.map(({ pod }) => pod(n, 2));
    const ingress = { isolated: addressesOf(3), allowed: [[{ end: 'source', ranges: addressesOf(1) }]] };
    const apply = (input) => host.run([...on('node3'), 'nft', '-f', '-'], { input });
    await apply(policyRules({ ingress, egress: { isolated: [], allowed: [] }, known: addressesOf(3) }));
    const answers = addressesOf(3).map((address) =>
      Promise.all(['pod1', 'pod2', 'node1'].map((from) => reaches(from, address))),
    );
    expect(await Promise.all(answers)).toEqual(families.map(() => [true, false, false]));
    await apply(noRules);
  });

  test('what is removed comes back, and a second pass changes nothing', async () => {
    const before = await routes();
    await sh('on node1 ip link delete slipway.vx');
    for (const _ of [1, 2]) {
      await connect(1);
      expect(await routes()).toBe(before);
    }
    expect(await reaches('pod1', carrier.pod(3, 2))).toBe(true);
  });

  test('a node that moves is followed, and the tunnel goes with the last that needed it', async () => {
    const moved = nodeOf(
      2,
      families.map(({ node }) => node(3).replace(/13$/, '12')),
    );
    await connect(1, [all[0], moved]);
    expect((await routes()).match(/slipway\.vx/g)).toHaveLength(families.length);
    expect((await sh('on node1 bridge fdb show dev slipway.vx')).match(/dst \S+/g)).toEqual([
      `dst ${moved.status.addresses[0].address}`,
    ]);
    await connect(1, all.slice(0, 2));
    expect(await sh('on node1 ip link')).not.toContain('slipway.vx');
    expect(await reaches('pod1', carrier.pod(2, 2))).toBe(true);
  });
});

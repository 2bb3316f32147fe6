import { execFileSync } from 'node:child_process';
import { cpus, hostname, networkInterfaces, totalmem } from 'node:os';
import { describe, expect, test } from 'vitest';
import { checkCandidate } from '../../src/providers/ssh/host-checks.ts';
import { addressOf, readSurvey, traitsOf } from '../../src/providers/survey.ts';

const gibibyte = 2 ** 30;
const networking = {
  apiServer: { virtualAddress: '192.0.2.5' },
  ipFamily: 'ipv4',
  podSubnet: '10.244.0.0/16',
  serviceSubnet: '10.96.0.0/16',
  cni: 'slipway',
  kubeProxy: 'iptables',
};

/** A server with a second link, which holds the virtual address and runs pods. */
const sections = {
  clock: '1000',
  os: 'PRETTY_NAME="Rocky Linux 9.4"\nID="rocky"\nID_LIKE="rhel centos fedora"',
  machine: 'aarch64',
  hostname: 'one',
  identity: 'a\nnet:[1]',
  present: '/run/systemd/system\n/sys/fs/cgroup/cgroup.controllers',
  'uid-map': '         0          0 4294967295',
  limits: 'Max open files            1073741816           1073741816           files',
  cpus: '4',
  memory: 'MemTotal:        8388608 kB',
  disk: '/dev/sda1 41943040 1 20971520 50% /\n/dev/sda1 41943040 1 20971520 50% /',
  trie: ['10.244.0.1', '127.0.0.1', '172.16.0.9', '192.0.2.5', '192.0.2.10']
    .map((address) => `   |-- ${address}\n      /32 host LOCAL\n   |-- 192.0.2.255\n      /32 link BROADCAST`)
    .join('\n'),
  routes: `Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT
eth1 000010AC 00000000 0001 0 0 0 0000FFFF 0 0 0
eth0 00000000 010200C0 0003 0 0 100 00000000 0 0 0
eth0 000200C0 00000000 0001 0 0 100 00FFFFFF 0 0 0`,
  addresses6: `fe800000000000000000000000000010 02 40 20 80 eth0
20010db80000000011112222aaaabbbb 02 40 00 01 eth0
20010db8000000000000000000000010 02 40 00 80 eth0`,
  tcp: '0: 00000000:0016 00000000:0000 0A 00000000:00000000',
  end: '',
};

function factsWith(changes = {}) {
  const report = Object.entries({ ...sections, ...changes }).map(([name, body]) => `\n== ${name}\n${body}\n`);
  return readSurvey(report.join(''), { asked: 999_500, answered: 1_002_000 });
}

test.skipIf(process.platform !== 'linux')('the survey of this machine agrees with Node.js', () => {
  const asked = Date.now();
  const report = execFileSync('sh', [new URL('../../src/providers/survey.sh', import.meta.url).pathname]).toString();
  const facts = readSurvey(report, { asked, answered: Date.now() });
  expect(facts).toMatchObject({
    hostname: hostname(),
    cpus: cpus().length,
    memoryBytes: totalmem(),
    clockSkewSeconds: 0,
  });
  const own = Object.values(networkInterfaces())
    .flat()
    .filter(({ family, internal, address }) => family === 'IPv4' && !internal && !address.startsWith('169.254.'));
  expect(facts.addresses.map(({ address }) => address)).toEqual(expect.arrayContaining(own.map((one) => one.address)));
  expect(() => readSurvey(report.slice(0, -20), { asked, answered: asked })).toThrow('something other');
});

describe("a node's address", () => {
  test("is on the default route's link, and is never the virtual one", () => {
    expect(addressOf(factsWith(), networking)).toBe('192.0.2.10');
    expect(addressOf(factsWith({ sources: '192.0.2.1 dev eth0 src 192.0.2.5' }), networking)).toBe('192.0.2.10');
    expect(addressOf(factsWith(), { ...networking, ipFamily: 'dual' })).toBe('192.0.2.10,2001:db8::10');
  });

  test("with no default route, is none of the pods'", () => {
    expect(addressOf(factsWith({ routes: 'Iface' }), networking)).toBe('172.16.0.9');
  });

  test('lies in the machine subnets', () => {
    expect(addressOf(factsWith(), { ...networking, machineSubnets: ['172.16.0.0/12'] })).toBe('172.16.0.9');
    expect(() => addressOf(factsWith(), { ...networking, machineSubnets: ['192.0.2.4/30'] })).toThrow(
      'one has no IPv4 address in 192.0.2.4/30, only 192.0.2.10',
    );
  });
});

test("pods get the resolvers behind a host's stub", () => {
  const upstream = '/run/systemd/resolve/resolv.conf';
  const stub = factsWith({ resolvers: 'nameserver 127.0.0.53', upstream });
  const plain = factsWith({ resolvers: 'nameserver 192.0.2.1', upstream });
  expect([[stub, stub], [plain], [stub, plain]].map((hosts) => traitsOf(hosts).resolvConf)).toEqual([
    upstream,
    undefined,
    '/opt/slipway/resolv.conf',
  ]);
  expect(traitsOf([plain])).toMatchObject({ userNamespace: false, cgroupVersion: 2, openFiles: 2 ** 20 });
  expect(plain.memoryBytes).toBe(8 * gibibyte);
});

describe('a second host', () => {
  function remarksOn(changes, { address = '192.0.2.11', role = 'control-plane' } = {}) {
    const first = { target: 'one', role, facts: factsWith(), addresses: ['192.0.2.10'] };
    const facts = factsWith({ identity: 'b', trie: `|-- ${address}\n/32 host LOCAL`, ...changes });
    const second = { target: 'two', role, facts, addresses: [address] };
    const remarks = checkCandidate(second, [first, second], { networking }, 'ours-0123abcd');
    return remarks.map(({ severity, code, message }) => `${severity} ${code}: ${message}`);
  }

  test.for([
    [{}],
    [{ os: 'ID=fedora\nVARIANT_ID=coreos' }],
    [{ os: 'ID=ubuntu\nID_LIKE=debian' }],
    [{ clock: '1005' }],
    [{ owner: 'ours-0123abcd', running: 'kubelet', leftovers: '/etc/kubernetes/pki', tcp: '0: 0:192B' }],
    [{ leftovers: '/opt/slipway/lost+found' }],
  ])('is fit with %j', ([changes]) => expect(remarksOn(changes)).toEqual([]));

  test.for([
    [{ os: 'PRETTY_NAME="Arch Linux"\nID=arch' }, /^warning host-unsupported: It runs Arch Linux/],
    [{ present: '/sys/fs/cgroup/cgroup.controllers' }, /^error host-no-systemd/],
    [{ present: '/run/systemd/system' }, /^error host-cgroups: It has cgroup v1, but one has v2/],
    [{ machine: 'x86_64' }, /^error host-architecture: It is amd64, but one is arm64/],
    [{ machine: 'riscv64' }, /^error host-architecture: Its processor is riscv64/],
    [{ absent: 'tar' }, /^error host-program-missing: It lacks tar/],
    [{ identity: sections.identity }, /^error duplicate-host: It is the same machine as one/],
    [{ clock: '989' }, /^warning clock-skew: Its clock is 10 s behind/],
    [{ clock: '1122' }, /^error clock-skew: Its clock is 120 s ahead/],
    [{ memory: 'MemTotal: 1048576 kB' }, /^error host-memory: It has 1.0 GiB/],
    [{ disk: 'a 9 1 3145728 5% /\na 9 1 3145728 5% /' }, /^error host-disk: It has 3.0 GiB free on \/, .* 4.0 GiB/],
    [{ disk: 'a 9 1 3145728 5% /\nb 9 1 1048576 5% /var' }, /^error host-disk: It has 1.0 GiB free on \/var/],
    [{ tcp: '0: 0:192B\n1: 0:280A' }, /^error host-port-in-use: .* 6443\/tcp, 10250\/tcp/],
    [{ disk: 'a 104857600 1 10485760 90% /\na 104857600 1 10485760 90% /' }, /^error host-disk: .* 19.0 GiB.*15%/],
    [{ resolvers: 'nameserver 127.0.0.1' }, /^warning host-resolver/],
    [{ running: 'containerd' }, /^error host-in-use: It runs containerd/],
    [{ leftovers: '/var/lib/etcd/member' }, /^error host-leftovers: .*\/var\/lib\/etcd\/member/],
    [{ cni: '/etc/cni/net.d/87-podman.conflist' }, /^error host-leftovers: .*87-podman/],
    [{ owner: 'theirs-89abcdef', running: 'kubelet' }, /^error host-taken: It belongs to the cluster theirs /],
    [{ firewalls: 'firewalld' }, /^warning host-firewall: firewalld .*6443\/tcp, 2379-2380\/tcp, 10250\/tcp.*VRRP/],
    [{ selinux: '1' }, /^warning host-selinux/],
  ])('with %j gets one remark', ([changes, remark]) => {
    expect(remarksOn(changes)).toEqual([expect.stringMatching(remark)]);
  });

  test('needs an address of its own, outside the cluster, and a control plane one beside the virtual address', () => {
    expect(remarksOn({}, { address: '192.0.2.10' })).toEqual([expect.stringMatching(/^error host-address/)]);
    expect(remarksOn({}, { address: '172.16.0.3' })).toEqual([expect.stringMatching(/off-link.*172.16.0.0\/16/)]);
    expect(remarksOn({}, { address: '172.16.0.3', role: 'worker' })).toEqual([]);
    expect(remarksOn({}, { address: '10.96.0.3', role: 'worker' })).toEqual([expect.stringMatching(/serviceSubnet/)]);
  });
});

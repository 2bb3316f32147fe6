import { X509Certificate } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { BlockList } from 'node:net';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { masqueradeRules } from '../../src/agent/masquerade.ts';
import { haproxyConfig } from '../../src/assets/haproxy.ts';
import { clusterConfiguration } from '../../src/assets/kubeadm.ts';
import { kubeletFlags } from '../../src/assets/kubelet.ts';
import { firstRoutes, podRanges } from '../../src/assets/pod-network.ts';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import { proxyVariables } from '../../src/node/proxy.ts';
import { machineOf, networkOf, publishedAt } from '../../src/operations/infrastructure.ts';
import { bindPorts, closePorts } from '../../src/providers/host-network.ts';
import { nodeSubnetChoices } from '../../src/spec/addresses.ts';
import { inspectConfig } from '../../src/spec/load.ts';
import { addressAt, cidrOf, overlap, parseSubnet, parseSubnets, tryParseSubnet } from '../../src/spec/subnet.ts';
import { inputsFor } from './asset-helpers.ts';

const networkingOf = async (networking) => (await inputsFor({ networking })).spec.networking;
const problemsOf = async (config) => (await inspectConfig({ config }, { checkHost: false })).problems;

describe('IPv6 ranges', () => {
  it("hold what Node's own arithmetic says, and are written one way", () => {
    const property = fc.property(fc.ipV6(), fc.integer({ min: 0, max: 127 }), fc.ipV6(), (address, prefix, other) => {
      const subnet = parseSubnet(`${address}/${prefix}`);
      const list = new BlockList();
      list.addSubnet(address, prefix, 'ipv6');
      expect(list.check(addressAt(subnet, 1), 'ipv6')).toBe(true);
      expect(overlap(subnet, parseSubnet(`${other}/128`))).toBe(list.check(other, 'ipv6'));
      expect(parseSubnet(cidrOf(subnet))).toEqual(subnet);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('overlap no IPv4 range', () => expect(overlap(parseSubnet('::/0'), parseSubnet('0.0.0.0/0'))).toBe(false));

  it.each(['fd00::/129', 'fd00::', 'fe80::1%eth0/64', '[fd00::]/64', 'fd00::1::/64', '10.0.0.0/33'])(
    'do not include %s',
    (text) => expect(tryParseSubnet(text)).toBeUndefined(),
  );
});

describe('the spec', () => {
  it("has kind's defaults, and an IPv4 range for the machines in any case", async () => {
    expect(await networkingOf({ ipFamily: 'ipv6' })).toMatchObject({
      nodeSubnet: '10.213.0.0/22,fd00:10:213::/64',
      podSubnet: 'fd00:10:244::/56',
      serviceSubnet: 'fd00:10:96::/112',
    });
    expect(await networkingOf({ ipFamily: 'dual' })).toMatchObject({
      podSubnet: '10.244.0.0/16,fd00:10:244::/56',
      serviceSubnet: '10.96.0.0/16,fd00:10:96::/112',
    });
  });

  it('tidies ranges, keeps their order, and completes a missing family', async () => {
    const given = { nodeSubnet: 'fd01::/64', podSubnet: 'FD02:0::1/56, 10.1.0.0/16', serviceSubnet: 'fd03::/112' };
    const networking = await networkingOf({ ipFamily: 'dual', ...given });
    expect(networking).toMatchObject({
      nodeSubnet: '10.213.0.0/22,fd01::/64',
      podSubnet: 'fd02::/56,10.1.0.0/16',
      serviceSubnet: 'fd03::/112,10.96.0.0/16',
    });
    expect(await networkingOf(networking)).toEqual(networking);
  });

  const six = (fields) => ({ networking: { ipFamily: 'ipv6', ...fields } });
  const dual = (fields) => ({ networking: { ipFamily: 'dual', ...fields } });
  const sized = (flag, size) => ({ flags: { controllerManager: { [`node-cidr-mask-size${flag}`]: size } } });
  const on = (...addresses) => ({
    controlPlane: { ports: addresses.map((address) => ({ nodePort: 80, hostPort: 8080, address })) },
  });

  it.each([
    [{ networking: { nodeSubnet: 'fd01::/64' } }, 'invalid-subnet networking.nodeSubnet', 'Set ipFamily to dual'],
    [six({ podSubnet: '10.1.0.0/16' }), 'invalid-subnet networking.podSubnet', 'only IPv6'],
    [dual({ podSubnet: 'fd01::/56,fd02::/56' }), 'invalid-subnet networking.podSubnet', 'two ranges of one family'],
    [dual({ podSubnet: '10.1.0.0/16,' }), 'invalid-subnet networking.podSubnet', '"" is not'],
    [dual({ ipFamily: 'both', podSubnet: 'fd01::/56' }), 'invalid-value networking.ipFamily', 'dual'],
    [dual({ podSubnet: 'fd00:10:96::/56' }), 'overlapping-subnets networking.podSubnet', 'fd00:10:96::/112'],
    [six({ nodeSubnet: 'fe80::/64' }), 'reserved-subnet networking.nodeSubnet', 'link-local'],
    [six({ serviceSubnet: 'fd01::/64' }), 'subnet-too-large networking.serviceSubnet', '/108'],
    [six({ serviceSubnet: 'fd01::/125' }), 'subnet-too-small networking.serviceSubnet', '/124'],
    [six({ podSubnet: 'fd01::/112' }), 'subnet-too-small networking.podSubnet', 'takes a /64'],
    [{ ...six(), ...sized('-ipv6', 124) }, 'subnet-too-large networking.podSubnet', '/108'],
    [{ ...six(), ...sized('-ipv6', 127) }, 'invalid-range-size flags.controllerManager', 'from 8 to 124'],
    [on('0.0.0.0', '::'), 'duplicate-port controlPlane.ports[1].hostPort', '8080/TCP'],
    [on('::', '127.0.0.1'), 'duplicate-port controlPlane.ports[1].hostPort', '8080/TCP'],
    [on('::1', '0:0::1'), 'duplicate-port controlPlane.ports[1].hostPort', '8080/TCP'],
  ])('refuses %j', async (config, expected, words) => {
    const problems = await problemsOf(config);
    expect(problems.map(({ code, path }) => `${code} ${path}`)).toEqual([expected]);
    expect(problems[0].message).toContain(words);
  });

  it('refuses one range size for two families', async () => {
    const [{ message }] = await problemsOf({ ...dual(), ...sized('', 24) });
    expect(message).toContain('node-cidr-mask-size-ipv4');
  });

  it('lets each family have the same port', async () => {
    expect(await problemsOf(on('0.0.0.0', '::1'))).toEqual([]);
  });

  it('sizes the ranges of nodes by family', async () => {
    const inputs = await inputsFor({ ...dual({ podSubnet: 'fd01::/112' }), ...sized('-ipv6', 124), pools: [{}] });
    expect([...podRanges(inputs).values()]).toEqual([
      ['fd01::/124', '10.244.0.0/24'],
      ['fd01::10/124', '10.244.1.0/24'],
    ]);
    expect(firstRoutes(inputs, inputs.topology.nodes[0]).match(/\S+ via \S+/g)).toEqual([
      'fd01::10/124 via fd00:10:213::14',
      '10.244.1.0/24 via 10.213.0.20',
    ]);
  });
});

describe('nodeSubnetChoices', () => {
  it.each([{}, { ipFamily: 'ipv6' }, { ipFamily: 'dual', podSubnet: '10.213.8.0/21,fd00:10:213::/56' }])(
    'start with the default, and overlap nothing, for %j',
    async (given) => {
      const networking = await networkingOf(given);
      const choices = nodeSubnetChoices(networking);
      expect([choices.length, choices[0]]).toEqual([64, networking.nodeSubnet]);
      const all = [...choices, networking.podSubnet, networking.serviceSubnet].flatMap(parseSubnets);
      expect(all.filter((a) => all.some((b) => a !== b && overlap(a, b)))).toEqual([]);
      const nodeSubnet = choices.at(-1);
      expect(await networkingOf({ ...given, nodeSubnet })).toEqual({ ...networking, nodeSubnet });
    },
  );

  it("are only the user's own range, if there is one", async () => {
    expect(nodeSubnetChoices(await networkingOf({ nodeSubnet: '10.9.0.0/24' }))).toEqual(['10.9.0.0/24']);
  });
});

describe('an IPv6-only cluster', async () => {
  const inputs = await inputsFor({
    name: 'six',
    controlPlane: { count: 3, ports: [{ nodePort: 30080 }] },
    networking: { ipFamily: 'ipv6', apiServer: { address: '::', port: 6443 } },
  });
  const { spec, topology } = inputs;

  it('has brackets wherever a port follows an address', async () => {
    const configuration = clusterConfiguration(inputs, { founder: true });
    expect(configuration.controlPlaneEndpoint).toBe('[fd00:10:213::2]:6443');
    expect(JSON.stringify(configuration.etcd)).toContain('six-control-plane2=https://[fd00:10:213::b]:2380');
    expect(await haproxyConfig.make(inputs)).toContain('server six-control-plane [fd00:10:213::a]:6443');
    expect(publishedAt(networkOf(spec, topology).ports, topology).server).toBe('https://[::1]:6443');
    expect(configuration.apiServer.certSANs).toEqual(['localhost', '127.0.0.1', '::1']);
  });

  it("asks for machines with both addresses, and leads all ports but the API's to IPv6", () => {
    expect(machineOf(topology.nodes[0])).toMatchObject({ address: '10.213.0.10', ipv6Address: 'fd00:10:213::a' });
    const { ports, ...network } = networkOf(spec, topology);
    expect(network).toEqual({
      subnet: '10.213.0.0/22',
      gateway: '10.213.0.1',
      ipv6: { subnet: 'fd00:10:213::/64', gateway: 'fd00:10:213::1' },
      internalRanges: ['fd00:10:244::/56', 'fd00:10:96::/112'],
    });
    expect(ports.map((port) => port.machineIpv6Address ?? port.machineAddress)).toEqual([
      '10.213.0.2',
      'fd00:10:213::a',
    ]);
  });

  it('is exempt from the proxy', () => {
    const exempt = proxyVariables({ HTTP_PROXY: 'http://proxy.test' }, inputs).NO_PROXY.split(',');
    expect(exempt).toEqual(expect.arrayContaining(['::1', 'fd00:10:213::/64', 'fd00:10:244::/56', 'fd00:10:96::/112']));
  });
});

it.each([
  [{ ipFamily: 'ipv6' }, 'fd00:10:213::a'],
  [{ ipFamily: 'dual' }, '10.213.0.10,fd00:10:213::a'],
  [{ ipFamily: 'dual', serviceSubnet: 'fd01::/112,10.96.0.0/16' }, 'fd00:10:213::a,10.213.0.10'],
])("with %j, the node's addresses are %s", async (networking, addresses) => {
  const inputs = await inputsFor({ networking });
  expect(kubeletFlags(inputs, inputs.topology.nodes[0])).toEqual([`--node-ip=${addresses}`]);
});

it('certificates hold IPv6 addresses, wherever their zeros are', async () => {
  const names = ['::1', 'fd00::', 'fd00:10:213::a', 'fd00:0:1:2:3:4:5:6', 'fd00:0:0:1::1'];
  const { certPem } = await issue({ commonName: 'api', usages: ['server'], names }, await makeAuthority('ca'));
  expect(names.filter((name) => !new X509Certificate(certPem).checkIP(name))).toEqual([]);
});

it('pods are masqueraded in each family', () => {
  expect(masqueradeRules('10.1.0.0/16,fd01::/56').match(/ip6? saddr .*/g)).toEqual([
    'ip saddr 10.1.0.0/16 ip daddr != 10.1.0.0/16 masquerade',
    'ip6 saddr fd01::/56 ip6 daddr != fd01::/56 masquerade',
  ]);
});

describe('embedded ports', () => {
  const port = { protocol: 'UDP', hostAddress: '::', hostPort: 0, machineAddress: '10.0.0.1', machinePort: 80 };

  it('take both families on ::', async () => {
    const bound = await bindPorts([port], []);
    const client = createSocket('udp4');
    onTestFinished(() => closePorts([...bound, { socket: client }]));
    client.send('hello', bound[0].port.hostPort, '127.0.0.1');
    expect(String((await once(bound[0].socket, 'message'))[0])).toBe('hello');
  });

  it('are refused for SCTP, with the cause', async () => {
    await expect(bindPorts([{ ...port, protocol: 'SCTP' }], [])).rejects.toThrow('has no SCTP');
  });
});

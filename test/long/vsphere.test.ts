// A cluster's life on vSphere, with real machines behind the VMs and only the generated roles in force.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decode } from '../support/cloud/controller.ts';
import { installFolder } from '../support/install-config.ts';
import { loginOf } from '../support/vsphere/configs.ts';
import { cloudForTests } from '../support/vsphere/for-tests.ts';
import { bootDataOf } from '../support/vsphere/guestinfo.ts';

const cloud = await cloudForTests();
const user = cloud.newUser();
const [apiAddress, fixedAddress] = ['192.0.2.200', '192.0.2.20'];
const topology = {
  datacenter: 'DC0',
  computeCluster: '/DC0/host/DC0_C1',
  resourcePool: '/DC0/host/DC0_C1/Resources/DC0_C1_RP1',
  datastore: '/DC0/datastore/LocalDS_1',
  networks: ['DC0_DVPG0'],
  template: cloud.template,
};
const vsphere = {
  vcenters: [{ server: cloud.host, user: cloud.user, password: cloud.password, datacenters: ['DC0'] }],
  failureDomains: [{ name: 'a', region: 'east', zone: 'east-a', server: cloud.host, topology }],
  apiVIPs: [apiAddress],
  ingressVIPs: ['192.0.2.201'],
  // The workers get theirs by DHCP.
  hosts: [{ role: 'control-plane', networkDevice: { ipAddrs: [`${fixedAddress}/24`], gateway: '192.0.2.1' } }],
};
const networking = { machineNetwork: [{ cidr: '192.0.2.0/24' }] };
const folder = installFolder(user, { vsphere }, 'example.com', { networking, additionalTrustBundle: cloud.ca });

// The API's name is the user's to publish.
cloud.addNames({ 'api.demo.example.com': apiAddress });

const before = await cloud.inventory();
const exposed = [];
let cluster;

async function slipway(args, { dir = folder, somebody = user } = {}) {
  const began = Date.now();
  const { code, stdout, stderr } = await somebody.attempt([...args, '--dir', dir]);
  console.log(`slipway ${args.join(' ')}: exit ${code} after ${Math.round((Date.now() - began) / 1000)} s`);
  if (code !== 0) throw new Error(`slipway ${args.join(' ')} exited ${code}:\n${stderr}${stdout}`);
  exposed.push(stdout, stderr);
  return stdout;
}

async function expectNodes(workers) {
  const vms = await cloud.records();
  const addressOf = ({ name, cards }) =>
    name === 'demo-control-plane' ? fixedAddress : cloud.dhcp.leases.get(cards[0].mac);
  const nodes = (await cluster.get('nodes')).items.map(({ metadata, spec, status }) => ({
    name: metadata.name,
    providerID: spec.providerID,
    address: status.addresses.find(({ type }) => type === 'InternalIP').address,
    ready: status.conditions.find(({ type }) => type === 'Ready').status,
  }));
  expect(nodes.map(({ name }) => name)).toEqual(['demo-control-plane', ...workers]);
  expect(vms).toHaveLength(nodes.length);
  for (const vm of vms) {
    const { name, uuid } = vm;
    expect(nodes).toContainEqual({ name, providerID: `vsphere://${uuid}`, address: addressOf(vm), ready: 'True' });
    // It held the first host key.
    expect(bootDataOf(vm).userData).toBe('');
  }
  expect(cloud.refusals()).toEqual([]);
  expect(await cloud.openSessions()).toBe(0);
}

test('an install-config gives a cluster with static and leased addresses', { timeout: 480_000 }, async () => {
  await cloud.grant(JSON.parse(await slipway(['create', 'permissions-policy'])).roles);
  cluster = user.cluster(JSON.parse(await slipway(['create', 'cluster', '--timeout', '4m', '-o', 'json'])));
  await expectNodes(['demo-worker']);
  expect(cloud.dhcp.leases.size).toBe(1);
  expect(await cloud.vm('demo-control-plane').addresses()).toContain(apiAddress);
  const { id } = cluster;
  const place = { pool: topology.resourcePool, datastore: topology.datastore, cards: [{ network: 'DC0_DVPG0' }] };
  expect(await cloud.byHand.find(`/DC0/vm/${id}/demo-worker`)).toMatchObject({
    ...place,
    tags: [`slipway-${id}/${id}`],
  });
  const { data } = await cluster.get('secret', 'cloud-provider', '-n', 'kube-system');
  expect(decode(data['vcenter-ca.pem']).trim()).toBe(cloud.ca.trim());
});

test('it passes its checks', () => slipway(['check']));

test('it scales up, and down to what there was', async () => {
  const whole = await cloud.inventory();
  await slipway(['scale', '--pool', 'worker', '--count', '2', '--yes', '--timeout', '3m']);
  await expectNodes(['demo-worker', 'demo-worker2']);
  await slipway(['scale', '--pool', 'worker', '--count', '1', '--yes', '--timeout', '3m']);
  await expectNodes(['demo-worker']);
  expect(await cloud.inventory()).toEqual(whole);
});

test("it is deleted from metadata.json alone, and nothing of others' is touched", async () => {
  const metadata = readFileSync(join(folder, 'metadata.json'), 'utf8');
  const logs = readdirSync(folder, { recursive: true }).filter((name) => /(journal[^/]*\.\w+|\.log)$/.test(name));
  expect(logs).not.toEqual([]);
  exposed.push(metadata, ...logs.map((name) => readFileSync(join(folder, name), 'utf8')));

  const dir = join(user.folder, 'remains');
  mkdirSync(dir);
  writeFileSync(join(dir, 'metadata.json'), metadata);
  const env = { ...loginOf(cloud), NODE_EXTRA_CA_CERTS: cloud.trust(cloud.ca), SLIPWAY_HOME: join(dir, 'home') };
  const somebody = { attempt: (args) => user.attempt(args, { env }) };
  await slipway(['destroy', 'cluster', '--yes'], { dir, somebody });
  expect(await cloud.inventory()).toEqual(before);
  await cloud.update();
  expect(cloud.vms()).toEqual([]);

  await slipway(['destroy', 'cluster', '--yes']);
  expect(await cloud.inventory()).toEqual(before);
  expect(cloud.refusals()).toEqual([]);
  const changed = cloud.calls.filter(({ isWrite, object }) => isWrite && object).map(({ object }) => object);
  const others = changed.filter((path) => !path.startsWith(`/DC0/vm/${cluster.id}`));
  // The folder is made in the one, and the clones are made of the other.
  expect(new Set(others)).toEqual(new Set(['/DC0/vm', cloud.template]));
});

test('the password was in no output, log or boot data', () => {
  const sent = cloud.calls.filter(({ method }) => method === 'ReconfigVM_Task').map(({ body }) => body);
  const bootData = sent.flatMap((body) => body.match(/[\w+/]{100,}/g) ?? []).map(decode);
  expect(bootData.join()).toContain('#cloud-config');
  // Its first word is the same however it is escaped.
  const [word] = cloud.password.split(' ');
  expect([...exposed, ...bootData].filter((text) => text.includes(word))).toEqual([]);
});

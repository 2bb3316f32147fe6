// A cluster's life on simulated public Azure, with a scale set that others resize.
import { describe, expect, it } from 'vitest';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { fetched } from '../support/cache.ts';
import { patiently, serve } from '../support/user.ts';

const [first, next] = await fetched('1.33', '1.34');
const cloud = await cloudForTests({ kind: 'public' });
const user = cloud.newUser(cloud.signInEnv);
const slipway = (...args) => user.run([...args, '--name', 'shop']);
const slowly = { timeout: 240_000, interval: 1000 };
let cluster;

const scaleSet = () => cloud.resources('virtualMachineScaleSets')[0];
const resize = (capacity) => cloud.arm('PATCH', scaleSet().id, { sku: { capacity } });
const isReady = ({ status }) => status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
const poolNodes = async () => (await cluster.get('nodes', '-l', 'tier=web')).items;

/** Raises the capacity by one, as the portal would, and gives the Node that comes of it. */
async function addInstance() {
  const before = cloud.vms();
  await resize(scaleSet().sku.capacity + 1);
  const { hostname } = cloud.vms().find((vm) => !before.includes(vm));
  const find = async () => (await poolNodes()).find((node) => node.metadata.name === hostname && isReady(node));
  await expect.poll(find, slowly).toBeDefined();
  return find();
}

describe('public Azure with a scale set', { timeout: 900_000 }, () => {
  it('makes a cluster that passes its checks', async () => {
    const machine = { size: 'Standard_D2s_v3', zones: [1, 2] };
    cluster = await user.create({
      name: 'shop',
      kubernetes: first,
      provider: { azure: { location: cloud.location, identity: { managed: true } } },
      controlPlane: { machine },
      pools: [{ name: 'web', count: 1, labels: { tier: 'web' }, machine: { ...machine, set: 'scaleSet' } }],
    });
    expect(await poolNodes()).toMatchObject([
      { spec: { providerID: expect.stringContaining('virtualMachineScaleSets') } },
    ]);
    await slipway('check');
  });

  it("puts neither a CA's key nor the client secret in user data", async () => {
    const keys = await cloud.vm('shop-control-plane').sh('cd /etc/kubernetes/pki; cat ca.key etcd/ca.key sa.key');
    const secrets = [
      ...keys.match(/^[\w+/]{64}$/gm).filter((line) => !line.startsWith('MI')),
      cloud.credentials.clientSecret,
    ];
    for (const { id } of [scaleSet(), ...cloud.resources('virtualMachines')]) {
      const text = cloud.customDataOf(id).toString();
      expect(text).toContain('#cloud-config');
      const decoded = (text.match(/[\w+/]{100,}/g) ?? []).map((part) => Buffer.from(part, 'base64').toString());
      for (const secret of secrets) expect([text, ...decoded].join()).not.toContain(secret);
    }
  });

  it('gains a Ready node when the capacity is raised elsewhere', async () => {
    await addInstance();
  });

  it('does so after the first join token has expired, and that node serves', async () => {
    const token = async () =>
      (await cluster.get('secrets', '-n', 'kube-system', '-l', 'slipway/pool-token=true')).items[0];
    const { metadata, data } = await token();
    const expired = JSON.stringify({ stringData: { expiration: '2020-01-01T00:00:00Z' } });
    await cluster.kubectl(['patch', 'secret', '-n', 'kube-system', metadata.name, '-p', expired]);
    const secretNow = async () => (await token())?.data['token-secret'] ?? data['token-secret'];
    await expect.poll(secretNow, patiently).not.toBe(data['token-secret']);

    const nodeName = (await addInstance()).metadata.name;
    await cluster.startPod('late', serve('late'), { nodeName });
    // Logs need the kubelet's serving certificate, and the page a route to its pods.
    await expect.poll(() => cluster.kubectl(['logs', 'late']).catch(String), patiently).toBe('serving\n');
    const { podIP } = (await cluster.get('pod', 'late')).status;
    expect(await cloud.vm('shop-control-plane').sh(`curl -sfm10 ${podIP}:8080`)).toBe('late\n');
    await cluster.kubectl(['delete', 'pod', 'late']);
  });

  it('scales the pool in, and removes the Nodes', async () => {
    await slipway('scale', '--pool', 'web', '--count', '2', '--yes');
    expect(scaleSet().sku.capacity).toBe(2);
    expect(cloud.vms()).toHaveLength(3);
    expect(await poolNodes()).toHaveLength(2);
  });

  it('upgrades the instances that there are, and those that come later', async () => {
    await slipway('upgrade', '--to', next);
    await addInstance();
    const { items } = await cluster.get('nodes');
    expect(items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(Array(4).fill(`v${next}`));
  });

  it('leaves nothing behind', async () => {
    await slipway('delete', 'cluster', '--yes');
    expect(cloud.resources()).toEqual([]);
    expect(cloud.vms()).toEqual([]);
    expect(cloud.writes().filter(({ status }) => status === 400)).toEqual([]);
  });
});

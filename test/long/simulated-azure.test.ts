// The simulator's VMs and network, without slipway: what they let through, and what they drop.
import { expect, test } from 'vitest';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { sampleGroup } from '../support/azure/samples.ts';
import { patiently } from '../support/user.ts';

const cloud = await cloudForTests({ kind: 'public' });
const { operator } = cloud;
const customData = `#cloud-config
runcmd:
  - hostname >/srv/index.html
  - systemd-run --unit page python3 -m http.server --directory /srv 80
`;
const fetchFrom = async (machine, url, ...flags) =>
  (await machine.attempt(['curl', '-sfm1', ...flags, url])).stdout.trim();
const name = 'sample.westus2.cloudapp.azure.com';
let group;
let guard;
let routes;

const allow = (port) => {
  const anyone = { sourceAddressPrefix: 'Internet', sourcePortRange: '*', destinationAddressPrefix: '*' };
  const rule = { ...anyone, destinationPortRange: String(port), protocol: 'Tcp', priority: 100 + port };
  return cloud.arm('PUT', `${guard.id}/securityRules/${port}`, {
    properties: { ...rule, access: 'Allow', direction: 'Inbound' },
  });
};

async function addBalancer(balancer, front) {
  const own = (path) => ({ id: group.idOf(`Network/loadBalancers/${balancer}/${path}`) });
  const rule = { protocol: 'Tcp', frontendIPConfiguration: own('frontendIPConfigurations/front') };
  const web = {
    frontendPort: 8080,
    backendPort: 80,
    backendAddressPool: own('backendAddressPools/all'),
    probe: own('probes/web'),
  };
  const properties = {
    frontendIPConfigurations: [{ name: 'front', properties: front }],
    backendAddressPools: [{ name: 'all' }],
    probes: [{ name: 'web', properties: { protocol: 'Http', port: 80, requestPath: '/', intervalInSeconds: 5 } }],
    loadBalancingRules: [{ name: 'web', properties: { ...rule, ...web } }],
    inboundNatRules: [{ name: 'ssh', properties: { ...rule, frontendPort: 2201, backendPort: 22 } }],
  };
  await group.put(`Network/loadBalancers/${balancer}`, properties, { sku: { name: 'Standard' } });
  return { pool: own('backendAddressPools/all'), ssh: own('inboundNatRules/ssh') };
}

test('VMs and instances run their customData', async () => {
  group = await sampleGroup(cloud);
  guard = await group.put('Network/networkSecurityGroups/guard', {});
  routes = await group.put('Network/routeTables/routes', {});
  await sampleGroup(cloud, 'sample', { networkSecurityGroup: { id: guard.id }, routeTable: { id: routes.id } });
  const labelled = { publicIPAllocationMethod: 'Static', dnsSettings: { domainNameLabel: 'sample' } };
  const { id } = await group.put('Network/publicIPAddresses/address', labelled, { sku: { name: 'Standard' } });
  const outer = await addBalancer('outer', { publicIPAddress: { id } });
  const inner = await addBalancer('inner', {
    ...group.inSubnet,
    privateIPAllocationMethod: 'Static',
    privateIPAddress: '10.0.0.100',
  });
  const keyData = await operator.run(['cat', '/root/.ssh/id_ed25519.pub']);
  const configuration = { loadBalancerBackendAddressPools: [outer.pool, inner.pool] };
  await group.addVm('one', {
    customData,
    keyData,
    configuration: { ...configuration, loadBalancerInboundNatRules: [outer.ssh] },
  });
  await group.addScaleSet('pool', 1, { customData, configuration });
  await group.addVm('apart', { customData, nic: { enableIPForwarding: true } });
  for (const { address, hostname } of cloud.vms()) {
    await expect.poll(() => fetchFrom(cloud.vm('apart'), address), patiently).toBe(hostname);
  }
});

test('the operator finds ARM by its name, and reaches no private address', async () => {
  const endpoints = await fetchFrom(
    operator,
    'https://management.azure.com/metadata/endpoints?api-version=1.0',
    '--cacert',
    cloud.caFile,
  );
  expect(JSON.parse(endpoints).authentication.loginEndpoint).toBe('https://login.microsoftonline.com/');
  expect(await fetchFrom(operator, cloud.vm('one').address)).toBe('');
  expect((await cloud.vm('one').attempt(['getent', 'hosts', 'elsewhere.test'])).code).toBe(2);
});

test("a NAT rule leads to the admin's login, once a security rule allows it", async () => {
  const options = ['-p2201', '-oStrictHostKeyChecking=accept-new', '-oConnectTimeout=2'];
  const logIn = () => operator.run(['ssh', ...options, `azureuser@${name}`, 'sudo', 'hostname']);
  await expect(logIn()).rejects.toThrow('timed out');
  await allow(22);
  expect(await logIn()).toBe('one\n');
});

test('a balancer spreads calls over the members that answer its probe', async () => {
  await allow(80);
  const answers = async (from, url) => [await fetchFrom(from, url), await fetchFrom(from, url)].sort();
  await expect.poll(() => answers(operator, `${name}:8080`), patiently).toEqual(['one', 'pool000000']);
  expect(await answers(cloud.vm('one'), `${name}:8080`)).toEqual(['one', 'pool000000']);
  expect(await answers(cloud.vm('apart'), '10.0.0.100:8080')).toEqual(['one', 'pool000000']);
  expect(await answers(cloud.vm('one'), '10.0.0.100:8080')).toEqual(['', '']);
  await cloud.vm('one').sh('systemctl stop page');
  await expect.poll(() => answers(operator, `${name}:8080`), patiently).toEqual(['pool000000', 'pool000000']);
});

test('a foreign address needs a route, and a NIC that forwards', async () => {
  const [one, apart] = [cloud.vm('one'), cloud.vm('apart')];
  await apart.sh('ip address add 10.244.1.2/32 dev lo');
  await one.sh('ip address add 10.244.0.2/32 dev lo');
  expect(await fetchFrom(one, '10.244.1.2')).toBe('');
  for (const [index, { address }] of [one, apart].entries()) {
    const properties = {
      addressPrefix: `10.244.${index}.0/24`,
      nextHopType: 'VirtualAppliance',
      nextHopIpAddress: address,
    };
    await cloud.arm('PUT', `${routes.id}/routes/${index}`, { properties });
  }
  expect(await fetchFrom(one, '10.244.1.2')).toBe('apart');
  expect(await fetchFrom(one, '10.244.1.2', '--interface', '10.244.0.2')).toBe('');
  const nic = await cloud.arm('GET', group.idOf('Network/networkInterfaces/one-nic'));
  await cloud.arm('PUT', nic.id, { ...nic, properties: { ...nic.properties, enableIPForwarding: true } });
  expect(await fetchFrom(one, '10.244.1.2', '--interface', '10.244.0.2')).toBe('apart');
});

test('machines follow power, capacity and deletion', async () => {
  const names = () =>
    cloud
      .vms()
      .map(({ hostname }) => hostname)
      .sort();
  const { id } = cloud.vm('apart');
  await cloud.arm('POST', `${id}/deallocate`);
  await cloud.arm('PATCH', group.idOf('Compute/virtualMachineScaleSets/pool'), { sku: { capacity: 2 } });
  expect(names()).toEqual(['one', 'pool000000', 'pool000001']);
  await cloud.arm('POST', `${id}/start`);
  expect(await cloud.vm('apart').sh('cat /srv/index.html')).toBe('apart\n');
  await expect.poll(() => fetchFrom(cloud.vm('apart'), cloud.vm('pool000001').address), patiently).toBe('pool000001');
  await cloud.arm('DELETE', group.id);
  expect(names()).toEqual([]);
});

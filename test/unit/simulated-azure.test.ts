// The simulator that the Azure provider is tested against, checked by Microsoft's own clients and schemas.
import { execFileSync } from 'node:child_process';
import { ComputeManagementClient } from '@azure/arm-compute';
import { NetworkManagementClient } from '@azure/arm-network-profile-2020-09-01-hybrid';
import { ResourceManagementClient } from '@azure/arm-resources-profile-2020-09-01-hybrid';
import { ClientCertificateCredential, ClientSecretCredential } from '@azure/identity';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startAzure } from '../support/azure/api.ts';
import { sampleGroup } from '../support/azure/samples.ts';
import { haveSchemas, schemaProblems, templateProblems } from '../support/azure/schemas.ts';

vi.stubEnv('NO_PROXY', '127.0.0.1');

async function open(options) {
  const cloud = await startAzure(options);
  onTestFinished(cloud.stop);
  const tlsOptions = { ca: cloud.ca };
  const signIn = { authorityHost: cloud.url, disableInstanceDiscovery: true, tlsOptions };
  const { tenantId, clientId, clientSecret } = cloud.credentials;
  const withSecret = (secret) => new ClientSecretCredential(tenantId, clientId, secret, signIn);
  const scope = `${cloud.audience}/.default`;
  const retryOptions = { retryDelayInMs: 1, maxRetryDelayInMs: 1 };
  const reach = { endpoint: cloud.url, $host: cloud.url, credentialScopes: [scope], tlsOptions, retryOptions };
  const [resources, network, compute] = [
    ResourceManagementClient,
    NetworkManagementClient,
    ComputeManagementClient,
  ].map((Client) => new Client(withSecret(clientSecret), cloud.subscriptionId, reach));
  return { cloud, group: await sampleGroup(cloud), resources, network, compute, withSecret, signIn, scope };
}

async function all(pages) {
  const items = [];
  for await (const item of pages) items.push(item);
  return items;
}
const quickly = { updateIntervalInMs: 1 };
const refused = (promise, code) => expect(promise).rejects.toMatchObject({ code });
const attached = ({ id }, more) => ({ lun: 0, createOption: 'Attach', managedDisk: { id }, ...more });
const withDisks = (dataDisks) => ({ properties: { storageProfile: { dataDisks } } });

describe("Microsoft's clients", () => {
  test.each(['entra', 'adfs'])('sign in to a Hub with %s, by secret and by certificate', async (identity) => {
    const { cloud, withSecret, signIn, scope, resources } = await open({ identity });
    await expect(withSecret('wrong').getToken(scope)).rejects.toThrow(/invalid_client/);
    const forEndpoint = withSecret(cloud.credentials.clientSecret).getToken(`${cloud.url}/.default`);
    await expect(forEndpoint).rejects.toThrow(/invalid_resource/);

    const request = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=test', '-keyout', '-'];
    const certificate = execFileSync('openssl', request, { stdio: 'pipe' }).toString();
    const { tenantId, clientId } = cloud.credentials;
    const byCertificate = () =>
      new ClientCertificateCredential(tenantId, clientId, { certificate }, signIn).getToken(scope);
    await expect(byCertificate()).rejects.toThrow(/invalid_client/);
    cloud.trustCertificate(certificate);
    const { token } = await byCertificate();
    expect(cloud.issuedTokens()).toEqual([token]);

    expect(await resources.resourceGroups.get('SAMPLE')).toMatchObject({ name: 'sample' });
    cloud.expireTokens();
    await refused(resources.resourceGroups.get('sample'), 'ExpiredAuthenticationToken');
  });

  test("make, list and delete a Hub's resources, through pages, late operations and faults", async () => {
    const { cloud, resources, network } = await open();
    cloud.fail({ method: 'PUT', status: 429 });
    cloud.fail({ method: 'GET', status: 500 });
    for (const name of ['a', 'b', 'c']) {
      const wanted = {
        location: 'local',
        publicIPAllocationMethod: 'Static',
        dnsSettings: { domainNameLabel: `ip-${name}` },
      };
      await network.publicIPAddresses.beginCreateOrUpdateAndWait('sample', name, wanted, quickly);
    }
    expect(await all(network.publicIPAddresses.list('sample'))).toMatchObject(
      ['a', 'b', 'c'].map((name, index) => ({
        ipAddress: `203.0.113.1${index}`,
        dnsSettings: { fqdn: `ip-${name}.local.cloudapp.stack.test` },
      })),
    );
    expect(cloud.requests.filter(({ injected }) => injected).map(({ status }) => status)).toEqual([429, 500]);
    expect(cloud.requests.some(({ url }) => url.includes('skiptoken'))).toBe(true);
    const { resourceTypes } = await resources.providers.get('Microsoft.Compute');
    expect(resourceTypes.find(({ resourceType }) => resourceType === 'disks').apiVersions).toEqual(['2019-07-01']);

    cloud.fail({ method: 'DELETE', when: 'late', message: 'It went wrong late.' });
    await expect(network.publicIPAddresses.beginDeleteAndWait('sample', 'a', quickly)).rejects.toThrow();
    expect(await all(resources.resources.listByResourceGroup('sample'))).toHaveLength(4);
    await resources.resourceGroups.beginDeleteAndWait('sample', quickly);
    expect(cloud.resources()).toEqual([]);
  });

  test("read and change Azure's machines", async () => {
    const { group, compute } = await open({ kind: 'public' });
    const disk = await group.addDisk('data');
    const vm = await group.addVm('one', { dataDisks: [attached(disk)], customData: 'hidden' });
    await group.addScaleSet('pool', 1);
    const read = await compute.virtualMachines.get('sample', 'one', { expand: 'instanceView' });
    expect(read.osProfile.customData).toBeUndefined();
    expect(read.instanceView.statuses[1].code).toBe('PowerState/running');
    expect(await compute.disks.get('sample', 'data')).toMatchObject({ managedBy: vm.id, diskState: 'Attached' });
    await refused(compute.disks.beginDeleteAndWait('sample', 'data', quickly), 'OperationNotAllowed');
    const storageProfile = { dataDisks: [attached(disk, { toBeDetached: true })] };
    await compute.virtualMachines.beginUpdateAndWait('sample', 'one', { storageProfile }, quickly);
    await compute.disks.beginDeleteAndWait('sample', 'data', quickly);

    await compute.virtualMachineScaleSets.beginUpdateAndWait('sample', 'pool', { sku: { capacity: 3 } }, quickly);
    await compute.virtualMachineScaleSets.beginDeleteInstancesAndWait(
      'sample',
      'pool',
      { instanceIds: ['1'] },
      quickly,
    );
    const instances = await all(compute.virtualMachineScaleSetVMs.list('sample', 'pool'));
    expect(instances.map(({ osProfile }) => osProfile.computerName)).toEqual(['pool000000', 'pool000002']);
    const usages = await all(compute.usageOperations.list('westus2'));
    expect(usages.find(({ name }) => name.value === 'cores').currentValue).toBe(6);
    expect(await all(compute.virtualMachineSizes.list('westus2'))).toContainEqual(
      expect.objectContaining({ name: 'Standard_D3_v2', numberOfCores: 4 }),
    );
    const images = await compute.virtualMachineImages.list('westus2', 'Debian', 'debian-12', '12');
    expect(images.map(({ name }) => name)).toEqual(['0.20250101.1']);
  });

  test('deploy a template, whose order is only what it says', async () => {
    const { cloud, resources } = await open();
    const common = { apiVersion: '2018-11-01', location: '[resourceGroup().location]' };
    const table = "[resourceId('Microsoft.Network/routeTables', parameters('name'))]";
    const subnets = [{ name: 'a', properties: { addressPrefix: '10.1.0.0/24', routeTable: { id: table } } }];
    const deploy = (dependsOn) => {
      const properties = { addressSpace: { addressPrefixes: ['10.1.0.0/16'] }, subnets };
      const template = {
        ...{ $schema: 'deploymentTemplate.json', contentVersion: '1.0.0.0', parameters: { name: { type: 'string' } } },
        resources: [
          { ...common, type: 'Microsoft.Network/virtualNetworks', name: 'second', dependsOn, properties },
          { ...common, type: 'Microsoft.Network/routeTables', name: "[parameters('name')]", properties: {} },
        ],
        outputs: { said: { type: 'string', value: "[concat('it''s ', parameters('name'))]" } },
      };
      const deployment = { properties: { mode: 'Incremental', template, parameters: { name: { value: 'routes' } } } };
      return resources.deployments.beginCreateOrUpdateAndWait('sample', 'first', deployment, quickly);
    };
    await expect(deploy([])).rejects.toThrow();
    expect(cloud.resources('virtualNetworks')).toHaveLength(1);
    expect((await deploy([table])).properties.outputs.said.value).toBe("it's routes");
    expect(cloud.resources('routeTables')[0].properties.subnets).toHaveLength(1);
  });
});

describe('the simulator refuses', () => {
  test('on Hub, toBeDetached, zones, and versions outside its profile', async () => {
    const { cloud, group, compute } = await open();
    const disk = await group.addDisk('data');
    const vm = await group.addVm('one', { dataDisks: [attached(disk)] });
    for (const toBeDetached of [true, false]) {
      const detach = cloud.arm('PATCH', vm.id, withDisks([attached(disk, { toBeDetached })]));
      await expect(detach).rejects.toThrow("Could not find member 'toBeDetached'");
    }
    expect((await cloud.arm('GET', disk.id)).managedBy).toBe(vm.id);
    await cloud.arm('PATCH', vm.id, withDisks([]));
    expect((await cloud.arm('GET', disk.id)).managedBy).toBeUndefined();
    await refused(group.addDisk('zonal', { zones: ['1'] }), 'LocationNotSupportAvailabilityZones');
    await refused(compute.virtualMachines.get('sample', 'one'), 'NoRegisteredProviderFound');
    await refused(cloud.arm('GET', `${disk.id}?api-version=2020-06-01`), 'NoRegisteredProviderFound');
    await refused(group.put('ManagedIdentity/userAssignedIdentities/id'), 'InvalidResourceNamespace');
  });

  test('what is missing, taken, fixed, too large or in use', async () => {
    const { cloud, group } = await open({ kind: 'public', quotas: { cores: 3 } });
    const vm = await group.addVm('one', { customData: 'first' });
    const at = (privateIPAddress) => group.addNic('static', { privateIPAllocationMethod: 'Static', privateIPAddress });
    await refused(at('10.0.0.4'), 'PrivateIPAddressInUse');
    await refused(at('10.0.0.3'), 'PrivateIPAddressInReservedRange');
    await refused(at('10.0.1.9'), 'PrivateIPAddressNotInSubnet');
    await refused(group.addNic('lost', { subnet: { id: `${group.inSubnet.subnet.id}2` } }), 'InvalidResourceReference');
    await refused(group.addVm('one', { customData: 'second' }), 'PropertyChangeNotAllowed');
    await refused(group.addVm('two', { customData: 'x'.repeat(65_536) }), 'InvalidParameter');
    await expect(group.addVm('two')).rejects.toThrow(/Total Regional Cores quota.*Current Limit: 3, Current Usage: 2/);
    await refused(cloud.arm('DELETE', group.idOf('Network/networkInterfaces/one-nic')), 'NicInUse');
    const addressSpace = { addressPrefixes: ['10.0.0.0/16'] };
    await refused(group.put('Network/virtualNetworks/net', { addressSpace }), 'InUseSubnetCannotBeDeleted');

    await cloud.arm('DELETE', vm.id);
    expect(cloud.resources('disks')).toMatchObject([{ properties: { osType: 'Linux', diskState: 'Unattached' } }]);
    expect(cloud.resources('networkInterfaces').map(({ name }) => name)).toContain('one-nic');
  });

  test('a write with a stale etag', async () => {
    const { cloud, group, network } = await open();
    const { id, etag } = await group.put('Network/routeTables/table', {});
    await cloud.arm('PUT', `${id}/routes/added`, { properties: { addressPrefix: '10.9.0.0/24', nextHopType: 'None' } });
    const options = { requestOptions: { customHeaders: { 'if-match': etag } } };
    await refused(
      network.routeTables.beginCreateOrUpdate('sample', 'table', { location: 'local' }, options),
      'PreconditionFailed',
    );
  });
});

test('what a GET adds does not hold anything when it is written back', async () => {
  const { cloud, group } = await open();
  const { id } = await group.put('Network/routeTables/table', {});
  await sampleGroup(cloud, 'sample', { routeTable: { id } });
  await cloud.arm('PUT', id, await cloud.arm('GET', id));
  await refused(cloud.arm('DELETE', id), 'InUseRouteTableCannotBeDeleted');
  await cloud.arm('DELETE', group.idOf('Network/virtualNetworks/net'));
  await cloud.arm('DELETE', id);
  expect(cloud.resources().map(({ name }) => name)).toEqual(['sample']);
});

describe.skipIf(!haveSchemas)('the closed schemas', () => {
  const vm = (properties) => ({
    type: 'Microsoft.Compute/virtualMachines',
    apiVersion: '2020-06-01',
    name: 'vm',
    properties,
  });

  test('catch misspelt, newer and mistyped fields, and let new sizes and expressions pass', () => {
    expect(schemaProblems(vm({ hardwareProfile: { vmSize: 'Standard_NC4as_T4_v3' } }))).toEqual([]);
    expect(schemaProblems(vm({ hardwareProfil: {} }))).toEqual([expect.stringContaining('hardwareProfil')]);
    const osDisk = { createOption: 'FromImage', deleteOption: 'Delete' };
    expect(schemaProblems(vm({ storageProfile: { osDisk } }))).toEqual([expect.stringContaining('deleteOption')]);
    const byExpression = vm({ storageProfile: "[variables('storage')]" });
    expect(schemaProblems(byExpression)).toEqual(['vm/properties/storageProfile must be object']);
    expect(templateProblems({ resources: [{ ...byExpression, dependsOn: [] }] })).toEqual([]);
  });

  test('judge what a client sends', async () => {
    const { network } = await open();
    const table = { location: 'local', routes: [{ name: 'r', addressPrefix: '10.9.0.0/24', nextHopType: 'Nowhere' }] };
    await expect(network.routeTables.beginCreateOrUpdate('sample', 'table', table)).rejects.toThrow(
      /schema.*nextHopType/,
    );
  });
});
